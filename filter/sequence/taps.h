/*
 * Predicting each value as a weighted sum of the few before it (linear prediction). This follows a
 * level that drifts under noise, and the beat of a program's cycle against the sampling interval.
 * For 10 90 50 10 90 50, the weights 0 0 1 leave nothing after the first three values, where steps
 * would be as large as the values.
 */
#ifndef FILTER_SEQUENCE_TAPS_H
#define FILTER_SEQUENCE_TAPS_H

#include "filter/kernels/kernels.h"

#define PROF_MAX_TAPS PROF_LAGGED_SUMS

struct prof_taps {
    unsigned count;
    uint64_t centre;
    unsigned reach; /* A value counts as at most 2^reach from the centre, so a spike has no echo. */
    uint64_t weights[PROF_MAX_TAPS]; /* In 64ths, for the latest value first. Unused ones are 0. */
};

/* Fails unless the taps promise to beat both the values themselves and their steps. */
bool prof_fit_taps(const struct prof_kernels *kernels, const uint64_t *values, size_t count,
                   struct prof_taps *taps);

void prof_put_taps(struct prof_writer *writer, const struct prof_taps *taps);
void prof_get_taps(struct prof_reader *reader, struct prof_taps *taps);

void prof_subtract_taps(const struct prof_kernels *kernels, const struct prof_taps *taps,
                        uint64_t *out, const uint64_t *values, size_t count);
/* What that leaves of one value. */
uint64_t prof_left_by_taps(const struct prof_taps *taps, const uint64_t *values, size_t position);
void prof_add_taps(const struct prof_taps *taps, uint64_t *values, size_t count);

#endif
