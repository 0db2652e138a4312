#include "h5tools/analysis/item/grid.h"

#include <math.h>
#include <sys/param.h>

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

bool grid_place_level(const struct grid_window *window, const struct sample *sample, double value)
{
    const uint64_t first = grid_row(&window->grid, (uint64_t)sample->time);
    const uint64_t end =
        sample->is_last ? first + 1 : grid_row(&window->grid, (uint64_t)sample->until);
    for (uint64_t row = MAX(first, window->first_row); row < MIN(end, window->end_row); row++)
        add(window, row, value);
    return end <= window->end_row;
}

bool grid_place_amount(const struct grid_window *window, const struct sample *sample, double value)
{
    const struct time_grid *const grid = &window->grid;
    const uint64_t since = (uint64_t)sample->since, time = (uint64_t)sample->time;
    const uint64_t last = grid_row(grid, time);
    if (sample->is_first || since == time) {
        add(window, last, value);
        return last < window->end_row;
    }
    const uint64_t first = grid_row(grid, since);
    for (uint64_t row = MAX(first, window->first_row); row <= last && row < window->end_row;
         row++) {
        const uint64_t row_time = grid->origin + row * grid->interval;
        const uint64_t overlap =
            MIN(row_time, time) - (row == first ? since : row_time - grid->interval);
        if (overlap > 0)
            add(window, row,
                overlap == time - since ? value : value * (double)overlap / (double)(time - since));
    }
    return last < window->end_row;
}
