/* IEEE 754 values as bit patterns. A binary32 pattern is held with its sign extended to 64 bits. */
#ifndef FILTER_COLUMN_FLOATS_H
#define FILTER_COLUMN_FLOATS_H

#include "filter/entropy/bits.h"

#include <float.h>
#include <math.h>

#if (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16) || defined(__FAST_MATH__)
#error "The format needs each operation rounded to its type (on 32-bit x86: -msse2 -mfpmath=sse)"
#endif

/*
 * AVX2 cannot convert between doubles and 64-bit integers. Adding this number to an integer below
 * PROF_INTEGER_LIMIT in magnitude puts it in the low bits of the sum's pattern, on any processor.
 */
#define PROF_CONVERSION_BIAS 0x1.8p52
#define PROF_INTEGER_LIMIT 0x1p51

static inline uint64_t prof_bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double prof_double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The pattern of `value` rounded to binary32 if `narrow`, else to binary64. */
static inline uint64_t prof_pattern(double value, bool narrow)
{
    if (!narrow)
        return prof_bits_of(value);
    const float rounded = (float)value;
    int32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return (uint64_t)(int64_t)bits;
}

static inline double prof_value(uint64_t pattern, bool narrow)
{
    if (!narrow)
        return prof_double_of(pattern);
    const uint32_t bits = (uint32_t)pattern;
    float value;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

/* Turns a pattern into its rank among all floats, so that near values differ little, and back. */
static inline uint64_t prof_reorder(uint64_t pattern, bool narrow)
{
    return pattern ^ (prof_sign_mask(pattern) & (narrow ? INT32_MAX : INT64_MAX));
}

/* How many binary places after the point a non-zero, finite double uses. It may be negative. */
static inline int prof_binary_places(uint64_t bits)
{
    const int exponent = (int)(bits >> 52 & 0x7ff);
    return 1075 - PROF_MAX(exponent, 1) - __builtin_ctzll(bits | UINT64_C(1) << 52);
}

static inline uint64_t prof_unbias(double biased)
{
    return prof_bits_of(biased) - prof_bits_of(PROF_CONVERSION_BIAS);
}

/* The nearest integer, ties to even, or 0 for a value that does not fit. */
static inline uint64_t prof_nearest(double value)
{
    return prof_unbias((fabs(value) < PROF_INTEGER_LIMIT - 1 ? value : 0.0) + PROF_CONVERSION_BIAS);
}

/* The low 52 bits of `integer`, as a signed number. */
static inline double prof_real(uint64_t integer)
{
    const uint64_t mantissa = prof_low_bits(integer + (UINT64_C(1) << 51), 52);
    return prof_double_of(mantissa | prof_bits_of(0x1p52)) - PROF_CONVERSION_BIAS;
}

#endif
