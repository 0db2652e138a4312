/*
 * Puts one table's samples on a grid of times that all tables of a step share. Row r stands at
 * origin + r * interval, and covers the interval that ends there.
 */
#ifndef H5TOOLS_COMMANDS_ITEM_ITEM_GRID_H
#define H5TOOLS_COMMANDS_ITEM_ITEM_GRID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* How far a table has been placed. Start from {0}. */
struct grid_cursor {
    uint64_t samples;
    uint64_t time, row; /* Of the last of them. */
    double value;
};

/*
 * Each places the table's next sample, as far as the window reaches. False means that the sample
 * lies past it and must be offered to the next window too. A NaN value adds nothing, and a time
 * that runs backwards stands still.
 */

/* A level holds until the next sample; the last one, for its own row. */
bool grid_place_level(const struct grid_window *window, struct grid_cursor *cursor, uint64_t time,
                      double value, bool is_last);
/* An amount is shared evenly over the time since the sample before, if there is any. */
bool grid_place_amount(const struct grid_window *window, struct grid_cursor *cursor, uint64_t time,
                       double value);

#endif
