/*
 * Finding where a job changes its behaviour, so that each phase can be coded in its own way. In 900
 * 130 720 410 5 5 6 5, one table of frequencies would suit neither the first four values nor the
 * last.
 */
#ifndef FILTER_SEQUENCE_PHASES_H
#define FILTER_SEQUENCE_PHASES_H

#include <stddef.h>
#include <stdint.h>

/* The length of the first phase, or 0 if the values are of one kind throughout. */
size_t prof_find_phase(const uint64_t *values, size_t count);

#endif
