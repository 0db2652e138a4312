/*
 * Puts one table's samples on a grid of times that all tables of a step share. Row r stands at
 * origin + r * interval, and covers the interval that ends there.
 */
#ifndef H5TOOLS_ANALYSIS_ITEM_GRID_H
#define H5TOOLS_ANALYSIS_ITEM_GRID_H

#include "h5tools/job/samples.h"

struct time_grid {
    uint64_t origin;
    uint64_t interval;
};

/* The row that covers a time, which must not lie before the origin. */
uint64_t grid_row(const struct time_grid *grid, uint64_t time);

/* Some rows of one column. A cell that is NaN is empty; tables that share a column add up. */
struct grid_window {
    struct time_grid grid;
    uint64_t first_row, end_row;
    double *cells;
};

/*
 * Each adds a sample's value to the rows that it stands for, as far as the window reaches. False
 * means that the sample reaches past the window, and must be offered to the next one too. NaN adds
 * nothing.
 */

/* A level fills the rows during which it holds. A table's last level fills only its own row. */
bool grid_place_level(const struct grid_window *window, const struct sample *sample, double value);
/*
 * An amount is spread evenly over the time in which it accrued. The first goes whole into its row.
 */
bool grid_place_amount(const struct grid_window *window, const struct sample *sample, double value);

#endif
