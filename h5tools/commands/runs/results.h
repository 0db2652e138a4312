/* What the OSU and HPCG benchmarks print. A result is NaN where the text holds none. */
#ifndef H5TOOLS_COMMANDS_RUNS_RESULTS_H
#define H5TOOLS_COMMANDS_RUNS_RESULTS_H

#include "h5tools/base/lines.h"

#include <stdint.h>

/* The mean of the results for messages of at most `max_size` bytes. */
bool osu_read_mean(struct line_reader *lines, uint64_t max_size, double *mean, struct error *error);

/* The GFLOP/s of the last valid result. */
bool hpcg_read_rating(struct line_reader *lines, double *rating, struct error *error);

#endif
