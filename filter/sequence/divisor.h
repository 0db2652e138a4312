/*
 * Finding a number that all or most values are multiples of, such as a page or a block size. Split
 * by 4096, the values 8192 20480 12289 become the quotients 2 5 3 and the remainders 0 0 1, which
 * together take 12 bits a value less.
 */
#ifndef FILTER_SEQUENCE_DIVISOR_H
#define FILTER_SEQUENCE_DIVISOR_H

#include "filter/kernels/kernels.h"

uint64_t prof_greatest_common_divisor(uint64_t a, uint64_t b);

/* The largest number by which all of the values, which are not all equal, leave one remainder. */
uint64_t prof_common_divisor(const uint64_t *values, size_t count,
                             const struct prof_survey *survey);

/* The divisor up to `most` that promises to save the most on values like the sample's, or 1. */
uint64_t prof_likely_divisor(const struct prof_kernels *kernels, const uint64_t *sample,
                             size_t sample_size, uint64_t most);

#endif
