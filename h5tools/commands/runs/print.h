/* Runs as rows: one for each run, or one for each group. */
#ifndef H5TOOLS_COMMANDS_RUNS_PRINT_H
#define H5TOOLS_COMMANDS_RUNS_PRINT_H

#include "h5tools/commands/runs/run_set.h"
#include "h5tools/output/listing.h"

bool runs_print_each(const struct run_set *set, enum listing_format format, FILE *stream,
                     struct error *error);
bool runs_print_groups(const struct run_set *set, const struct config_keys *keys,
                       enum listing_format format, FILE *stream, struct error *error);

#endif
