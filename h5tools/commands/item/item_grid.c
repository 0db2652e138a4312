#include "h5tools/commands/item/item_grid.h"

#include <math.h>

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

uint64_t grid_row(const struct time_grid *grid, uint64_t time)
{
    const uint64_t elapsed = time - grid->origin;
    return elapsed / grid->interval + (elapsed % grid->interval != 0);
}

static void add(const struct grid_window *window, uint64_t row, double value)
{
    if (row < window->first_row || row >= window->end_row || isnan(value))
        return;
    double *const cell = &window->cells[row - window->first_row];
    *cell = isnan(*cell) ? value : *cell + value;
}

static struct grid_cursor next_sample(const struct time_grid *grid,
                                      const struct grid_cursor *cursor, uint64_t time, double value)
{
    time = larger(time, larger(cursor->time, grid->origin));
    return (struct grid_cursor){cursor->samples + 1, time, grid_row(grid, time), value};
}

static bool advance(const struct grid_window *window, struct grid_cursor *cursor,
                    const struct grid_cursor *next)
{
    if (next->row >= window->end_row)
        return false;
    *cursor = *next;
    return true;
}

bool grid_place_level(const struct grid_window *window, struct grid_cursor *cursor, uint64_t time,
                      double value, bool is_last)
{
    const struct grid_cursor next = next_sample(&window->grid, cursor, time, value);
    if (cursor->samples > 0)
        for (uint64_t row = larger(cursor->row, window->first_row);
             row < smaller(next.row, window->end_row); row++)
            add(window, row, cursor->value);
    if (is_last)
        add(window, next.row, value);
    return advance(window, cursor, &next);
}

static void share_out(const struct grid_window *window, const struct grid_cursor *from,
                      const struct grid_cursor *to)
{
    const struct time_grid *const grid = &window->grid;
    const uint64_t span = to->time - from->time;
    for (uint64_t row = larger(from->row, window->first_row);
         row <= to->row && row < window->end_row; row++) {
        const uint64_t row_time = grid->origin + row * grid->interval;
        const uint64_t start = row == from->row ? from->time : row_time - grid->interval;
        const uint64_t overlap = smaller(row_time, to->time) - start;
        if (overlap > 0)
            add(window, row,
                overlap == span ? to->value : to->value * (double)overlap / (double)span);
    }
}

bool grid_place_amount(const struct grid_window *window, struct grid_cursor *cursor, uint64_t time,
                       double value)
{
    const struct grid_cursor next = next_sample(&window->grid, cursor, time, value);
    if (cursor->samples == 0 || next.time == cursor->time)
        add(window, next.row, value);
    else
        share_out(window, cursor, &next);
    return advance(window, cursor, &next);
}
