/*
 * Reading what the OSU and HPCG benchmarks print. People save that output just as their launcher
 * gave it, so lines may carry the launcher's labels, and stand among its messages. Whatever would
 * leave a run without a result that can be trusted is an error, which the caller turns to a
 * warning.
 */
#ifndef H5TOOLS_RUNS_RESULTS_H
#define H5TOOLS_RUNS_RESULTS_H

#include "h5tools/base/lines.h"

#include <stdint.h>

/* The mean of the results for messages of at most `max_size` bytes. NaN if all are larger. */
bool osu_read_mean(struct line_reader *lines, uint64_t max_size, double *mean, struct error *error);

/* A report's first line, and the start of its file's name. */
#define HPCG_REPORT_TITLE "HPCG-Benchmark"

/*
 * The GFLOP/s of the last result, or NaN for text that is not HPCG's. Sets `is_report` if it is,
 * even on failure; the caller may have set it already. A report must end in a valid result.
 */
bool hpcg_read_rating(struct line_reader *lines, double *rating, bool *is_report,
                      struct error *error);

#endif
