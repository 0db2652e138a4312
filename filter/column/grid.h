/*
 * Bounded loss by rounding floats to a grid. The rounded values are then coded without further
 * loss, so a decoder knows nothing of the grid.
 *
 * The grid depends on the bound alone, and a value on it stays where it is. However often a chunk
 * is rewritten, each value is therefore either its original or that original rounded once.
 */
#ifndef FILTER_COLUMN_GRID_H
#define FILTER_COLUMN_GRID_H

#include "filter/column/mapping.h"

/* Fails for a bound that is too small for any grid. */
bool prof_grid_for(double bound, bool narrow, struct prof_mapping *grid);

/* Each value of `out` is on the grid, within the bound and clear of markers, or else unchanged.
 * `out` may be the input. */
void prof_round_to_grid(const struct prof_kernels *kernels, const struct prof_mapping *grid,
                        const struct prof_field *field, uint64_t *out, const uint64_t *patterns,
                        size_t count);

#endif
