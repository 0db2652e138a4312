/* Tasks by time, in a grid whose size does not depend on the job's. */
#ifndef H5TOOLS_COMMANDS_REPORT_HEAT_MAP_H
#define H5TOOLS_COMMANDS_REPORT_HEAT_MAP_H

#include "h5tools/analysis/usage.h"

enum heat_layer {
    HEAT_CPU,      /* CPUs in use, on average. */
    HEAT_CPU_PEAK, /* The same in the busiest sample. */
    HEAT_MEMORY,   /* The most bytes resident. */
    HEAT_IO,       /* Bytes read and written a second, on average. */
    HEAT_LAYERS,
};

/* A cell is 0 without a sample. Otherwise heat_decode() gives its value, to within 0.4%. */
enum {
    HEAT_CODES = 4096,
    HEAT_CODES_PER_DOUBLING = 100,
};

/* One task id, through the steps of one lane. */
struct heat_row {
    size_t lane;
    uint32_t task;
    const char *node; /* NULL if it changes from step to step. */
};

struct heat_map {
    struct bins columns;
    /* Steps that follow each other share a lane, and so their rows. Numbered steps come first. */
    size_t *lane_of_step;
    size_t lanes;
    ARRAY(struct heat_row) rows;
    /* Where rows are too many, each line of cells holds the highest values of several. */
    size_t rows_per_line;
    size_t lines;
    uint16_t *cells[HEAT_LAYERS];

    /* Private: the task whose samples are coming in. */
    const struct outline *outline;
    size_t task;
    struct heat_column *sums;
};

/* Free the map whether or not this succeeds. */
bool heat_map_create(struct heat_map *map, const struct outline *outline, struct error *error);
void heat_map_free(struct heat_map *map);

task_interval_visitor heat_map_add;
void heat_map_finish(struct heat_map *map);

/* The smallest value above 0 that a layer can hold. */
double heat_unit(enum heat_layer layer);
double heat_decode(enum heat_layer layer, uint16_t code);

#endif
