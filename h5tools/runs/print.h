/*
 * Runs as rows. Without keys to group by, each run has a row of its measures. With them, each group
 * has a row of means and deviations, which also names the runs that stand out.
 */
#ifndef H5TOOLS_RUNS_PRINT_H
#define H5TOOLS_RUNS_PRINT_H

#include "h5tools/output/sink.h"
#include "h5tools/runs/run_set.h"

/* A row for each group if there are keys to group by. A table drops measures that no run has. */
bool runs_print(struct run_set *set, const struct config_keys *keys, enum sink_format format,
                const struct output *output, struct error *error);

#endif
