/*
 * Finding the earlier column that predicts this one. The search looks only at a probe: a few rows
 * in which the column changes. It compares steps, not values, because any two counters rise
 * together, and only related ones rise by related amounts.
 */
#ifndef FILTER_COLUMN_RELATION_SEARCH_H
#define FILTER_COLUMN_RELATION_SEARCH_H

#include "filter/column/relation.h"

#define PROF_MAX_PROBE_ROWS 32U

/* Some of the rows, never the first, whose value differs from the one before. */
struct prof_probe {
    size_t count;
    uint32_t rows[PROF_MAX_PROBE_ROWS];
};

struct prof_finding {
    struct prof_relation relation;
    bool exact; /* It left nothing in most probed rows, so coding without it is not worth a try. */
};

/* The first looks at the column's values, and the second at its integers. */
struct prof_finding prof_find_rate(const struct prof_kernels *kernels,
                                   const struct prof_column *columns, size_t index,
                                   const struct prof_probe *probe);
struct prof_finding prof_find_linear(const struct prof_column *columns, size_t index,
                                     const struct prof_probe *probe);

#endif
