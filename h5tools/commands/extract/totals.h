/* A table's minimum, maximum and sum in each field, by the arithmetic of sh5util's Node:Totals. */
#ifndef H5TOOLS_COMMANDS_EXTRACT_TOTALS_H
#define H5TOOLS_COMMANDS_EXTRACT_TOTALS_H

#include "h5tools/job/table.h"

/*
 * All are in the field's own type, and zero for a table without rows. Sums are taken in row order,
 * and those of integers wrap. A NaN counts in `least` and `most` only if it comes first.
 */
struct totals {
    union cell least;
    union cell most;
    union cell sum;
    union cell last;
};

/*
 * Fills one for each field. sh5util's maximum starts at zero, so it is never negative or NaN;
 * `true_maximum` starts it at the first sample.
 */
bool totals_of_table(struct table *table, bool true_maximum, struct totals *totals,
                     struct error *error);

#endif
