/*
 * How a column's floats stand for integers. Most measured floats began as integers: 0.07, 0.12 and
 * 1.5 are 7, 12 and 150 hundredths. As doubles they differ in some 50 bits, and as integers in 8. A
 * mapping need not hit every value, because the column corrects what it misses.
 */
#ifndef FILTER_COLUMN_MAPPING_H
#define FILTER_COLUMN_MAPPING_H

#include "filter/kernels/kernels.h"

/* The last power of ten that a double holds exactly. */
#define PROF_MAX_DECIMALS 22
#define PROF_MIN_STEP_EXPONENT (-1074)
/* With a 32-bit multiplier and a 52-bit integer, the product stays finite. */
#define PROF_MAX_STEP_EXPONENT 940

enum prof_mapping_kind {
    PROF_MAPPING_RANK,    /* The float's rank among all floats. It misses nothing. */
    PROF_MAPPING_DECIMAL, /* k / 10^exponent. */
    PROF_MAPPING_STEP,    /* k * (multiplier * 2^exponent). */
    PROF_MAPPING_TOTAL,   /* What k adds to a running total, if each total is made DECIMAL first. */
    PROF_MAPPING_FRACTION, /* k * multiplier / denominator. */
};

/* The order of a fraction's operations, which decides its last bit. */
enum prof_fraction_form {
    PROF_FRACTION_DIVIDED, /* (k * multiplier) / denominator, as a mean is. */
    PROF_FRACTION_SCALED,  /* k * (multiplier / denominator), as k * 0.1 is. */
    PROF_FRACTION_ROUNDED, /* Divided, and then rounded to `exponent` decimals. */
};

struct prof_mapping {
    enum prof_mapping_kind kind;
    bool narrow; /* binary32. */
    int exponent;
    uint32_t multiplier;
    uint64_t first_total;
    uint32_t denominator;
    enum prof_fraction_form form;
    bool widened; /* It is narrow, and its floats are then stored as doubles. */
};

/* What a column that is not of floats makes of a predicted double. */
extern const struct prof_mapping prof_whole_numbers;

static inline bool prof_is_of_version_2(const struct prof_mapping *mapping)
{
    return mapping->widened || mapping->kind == PROF_MAPPING_FRACTION;
}

double prof_power_of_ten(int exponent);

/* `out` may be the input. A float that is out of range gives 0. */
void prof_map_to_integers(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                          uint64_t *out, const uint64_t *patterns, size_t count);
void prof_map_to_floats(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                        uint64_t *out, const uint64_t *integers, size_t count);

/* As prof_map_to_integers, but from doubles even if the mapping is narrow. */
void prof_invert(const struct prof_kernels *kernels, const struct prof_mapping *mapping,
                 uint64_t *out, const uint64_t *doubles, size_t count);

/* Between the patterns of floats and of doubles. A double that no float equals becomes a NaN. */
void prof_widen(uint64_t *patterns, size_t count);
void prof_narrow(uint64_t *out, const uint64_t *patterns, size_t count);

/* Copies the positions of floats that have no integer, in order, and returns their count. */
size_t prof_find_holes(const struct prof_mapping *mapping, const uint64_t *patterns,
                       const uint32_t *candidates, size_t count, uint32_t *holes);

void prof_put_mapping(struct prof_writer *writer, const struct prof_mapping *mapping);
bool prof_get_mapping(struct prof_reader *reader, bool narrow, struct prof_mapping *mapping);

#endif
