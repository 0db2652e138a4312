/*
 * The times for which a job was suspended. Slurm takes no samples then, and counts no time against
 * the job. The analysis cuts them out of the time axis, so that every figure and chart is as it
 * would be without them. Times on that axis are called running times.
 */
#ifndef H5TOOLS_ANALYSIS_PAUSES_H
#define H5TOOLS_ANALYSIS_PAUSES_H

#include "h5tools/base/memory.h"
#include "h5tools/job/samples.h"

struct pause {
    struct span span;   /* By the clock. */
    int64_t all_so_far; /* Seconds in this pause and the earlier ones. */
};

/* Start from {0}. */
struct pauses {
    ARRAY(struct pause) all; /* In order of time. */
};

struct outline;

/*
 * Finds the pauses from the holes that all tables share, and turns the outline's times into running
 * times. `suspended` is accounting's figure in seconds, or NaN.
 */
bool pauses_cut_out(struct job *job, double suspended, struct outline *outline,
                    struct pauses *pauses, struct error *error);

double pauses_seconds(const struct pauses *pauses);
int64_t running_time(const struct pauses *pauses, int64_t time);
int64_t clock_time(const struct pauses *pauses, int64_t time);

#endif
