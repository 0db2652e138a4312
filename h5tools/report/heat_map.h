/*
 * Tasks or nodes by time, in a grid that fits a given number of bytes of a page.
 *
 * Each task or node has a row of its own, so the more rows there are, the fewer columns. Where the
 * rows are too many to see at once, a second grid of bands keeps the detail in time: a band holds
 * the highest value of its rows.
 */
#ifndef H5TOOLS_REPORT_HEAT_MAP_H
#define H5TOOLS_REPORT_HEAT_MAP_H

#include "h5tools/analysis/usage.h"

enum measure {
    MEASURE_CPU,
    MEASURE_MEMORY,
    MEASURE_IO, /* Both directions together, as are the network's and the file system's. */
    MEASURE_GPU,
    MEASURE_GPU_MEMORY,
    MEASURE_POWER,
    MEASURE_NETWORK,
    MEASURE_FILESYSTEM,
    MEASURE_COUNT,
};

enum statistic {
    STATISTIC_MEAN,
    STATISTIC_PEAK,
};

/* What a map can be coloured by. */
struct heat_layer {
    const char *name;
    enum measure measure;
    enum statistic statistic;
};

enum {
    HEAT_LAYERS = 9
};
extern const struct heat_layer heat_layers[HEAT_LAYERS];

/* The samples of one measure in some stretch of time. */
struct heat_cell {
    double sum; /* Of each value times its seconds. */
    float seconds, peak;
};

/* NaN without a sample. */
double heat_cell_value(const struct heat_cell *cell, enum statistic statistic);

/* A node, or one task id through the steps of one lane. */
struct heat_row {
    size_t lane;
    uint32_t task;
    const char *step, *node; /* NULL unless there is just one. */
};

struct heat_map {
    ARRAY(struct heat_row) rows;
    size_t rows_that_fit; /* In the page, which may be fewer than all. 0 without a sample. */
    bool is_sampled[MEASURE_COUNT]; /* Clear one before finishing to leave its layers out. */
    /* Row after row. NULL for a measure that this map cannot have. */
    struct bins columns;
    struct heat_cell *cells[MEASURE_COUNT];
    struct heat_cell *totals[MEASURE_COUNT]; /* One for each row. */

    size_t bands; /* 0 if the rows are few. */
    size_t rows_per_band;
    struct bins band_columns;
    float *band_values[HEAT_LAYERS];

    /* Private. */
    size_t bytes_for_rows;
    size_t row; /* The one whose samples are coming in, and its cells by the bands' columns. */
    struct heat_cell *pending[MEASURE_COUNT];
    struct bin_range pending_range;
};

/* Each takes a zeroed map. Free it whether or not they succeed. */
bool heat_map_of_tasks(struct heat_map *map, const struct outline *outline,
                       const size_t *lane_of_step, size_t bytes, struct error *error);
bool heat_map_of_nodes(struct heat_map *map, const struct outline *outline, size_t bytes,
                       struct error *error);
void heat_map_free(struct heat_map *map);

/* NULL if the map has no such row. */
const struct heat_row *heat_map_find_task(const struct heat_map *map, size_t lane, uint32_t task);
const struct heat_row *heat_map_find_node(const struct heat_map *map, const char *node);

/* Add all intervals, each table's one after the other, and then finish. */
void heat_map_add(struct heat_map *map, const struct heat_row *row,
                  const struct interval *interval);
void heat_map_finish(struct heat_map *map);

#endif
