/*
 * Finding a column that is the product, quotient, sum or difference of two others, as power is
 * energy over an interval. Trying every pair on every probed row would be slow, so pairs are
 * screened by how they change: if z = s x / y, then z changes by the factor of x over that of y,
 * whatever the scale s is. Only a pair that passes is fitted and priced.
 */
#ifndef FILTER_COLUMN_FORMULA_SEARCH_H
#define FILTER_COLUMN_FORMULA_SEARCH_H

#include "filter/column/relation_search.h"

/*
 * Replaces `best` by a formula, if that leaves clearly less. Its operands are among the `count`
 * candidates, and its sources are indices into them.
 */
void prof_find_formula(const struct prof_kernels *kernels, struct prof_column *const *candidates,
                       size_t count, const struct prof_probe *probe, struct prof_finding *best);

#endif
