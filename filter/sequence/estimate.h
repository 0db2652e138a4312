/* Cheap guesses at what values will cost. They steer the encoder, and are no part of the format. */
#ifndef FILTER_SEQUENCE_ESTIMATE_H
#define FILTER_SEQUENCE_ESTIMATE_H

#include "filter/column/floats.h"
#include "filter/workspace.h"

#define PROF_MAX_SAMPLE 1024U
/* A sample fits its own histogram too well, by 1 / (2 ln 2) bits a bin (Miller and Madow). */
#define PROF_OVERFIT_BITS 0.72

/* Within 0.001, for a positive `value`. Unlike libm's, it is fast and the same everywhere. */
static inline double prof_log2(double value)
{
    const uint64_t bits = prof_bits_of(value);
    const double fraction = prof_double_of(prof_low_bits(bits, 52) | prof_bits_of(1.0)) - 1;
    return prof_double_of(bits >> 52 | prof_bits_of(0x1p52)) - (0x1p52 + 1023) + fraction +
           fraction * (1 - fraction) * (0.4229 - 0.1564 * fraction);
}

/* The entropy of a histogram, in bits, is this of its total less this of each count. */
static inline double prof_entropy_term(size_t count)
{
    const double value = (double)(int64_t)count;
    return value * prof_log2(value);
}

/* The bits that say which `some` of `all` are meant. */
static inline double prof_choice_bits(size_t some, size_t all)
{
    return prof_entropy_term(all) - prof_entropy_term(some) - prof_entropy_term(all - some);
}

/* The i-th of a series of positions below `count` that is even but falls in step with no period. */
static inline size_t prof_sample_position(size_t i, size_t count)
{
    const uint32_t golden_fraction = 0x9e3779b9U;
    return (size_t)((uint64_t)(uint32_t)(i * golden_fraction) * count >> 32);
}

#define PROF_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* A value's slot among 2^log, for a log of 1 or more. */
static inline size_t prof_hash(uint64_t value, unsigned log)
{
    return (size_t)(value * PROF_HASH_FACTOR >> (64 - log));
}

/* For a count that is a multiple of 4. Four sums of their own keep the processor busy. */
static inline double prof_dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    for (size_t i = 0; i < count; i += 4)
        for (size_t j = 0; j < 4; j++)
            sums[j] += a[i + j] * b[i + j];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* One of the values, from near their middle in signed order. */
uint64_t prof_rough_median(const uint64_t *values, size_t count);

/* The bits that `count` values like the sample's take when coded one by one, table included. */
double prof_estimate_bits(const struct prof_codec *codec, const uint64_t *sample,
                          size_t sample_size, size_t count);

/* In signed order, for up to PROF_MAX_SAMPLE values. The C library's qsort calls malloc. */
void prof_sort(uint64_t *values, size_t count);

#endif
