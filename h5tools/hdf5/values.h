/*
 * Compares values in memory with their originals. They must agree bit for bit, except that a float
 * with a bound may move within it, as long as that does not change whether it counts as missing.
 */
#ifndef H5TOOLS_HDF5_VALUES_H
#define H5TOOLS_HDF5_VALUES_H

#include "h5tools/hdf5/element.h"

enum allowance {
    ALLOW_NOTHING,
    ALLOW_PAST_BOUNDS,
    ALLOW_NEW_BOUNDS,
};

typedef bool reference_test(void *context, enum leaf_kind kind, const void *value,
                            const void *original);

struct value_comparison {
    const struct element *element;
    enum allowance allowance;
    double *largest_errors;      /* One for each leaf, which comparing raises; or NULL. */
    reference_test *same_target; /* Needed only if the element has references. */
    void *context;
    /* The first difference. */
    const struct leaf *leaf;
    size_t index;
    bool concerns_marker; /* A missing value has become data, or the reverse. */
};

/* The number at `value`, for a leaf of floats. */
double values_float_at(const struct leaf *leaf, const uint8_t *value);

/* Ignores a compound's padding. Looks at every value, so that the largest errors are complete. */
bool values_match(struct value_comparison *comparison, const void *values, const void *originals,
                  size_t count);

#endif
