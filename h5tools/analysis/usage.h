/* What a job used, from one pass over its samples. Summaries, flags and charts all start here. */
#ifndef H5TOOLS_ANALYSIS_USAGE_H
#define H5TOOLS_ANALYSIS_USAGE_H

#include "h5tools/analysis/outline.h"
#include "h5tools/analysis/summary.h"
#include "h5tools/analysis/timeline.h"

enum {
    ACTIVITY_BINS = 256
};

/* The most that any one task did in each part of the time that has task samples. */
struct activity {
    struct bins bins;
    double cpu_seconds[ACTIVITY_BINS];
    double io_bytes[ACTIVITY_BINS];
};

struct usage {
    struct outline outline;
    struct job_summary summary;
    /* Each second of a node counts once. Levels are multiplied by their seconds. NaN if unseen. */
    double totals[QUANTITY_COUNT];
    /* Whether the summary's bytes are the Filesystem series', for want of any from the tasks. */
    bool bytes_are_the_nodes;
    struct activity activity;
    struct timeline timelines[QUANTITY_COUNT];
};

/* `task` is an index in the outline. A task's samples come one after the other. */
typedef void task_sample_visitor(void *context, size_t task, const struct sample *sample);

struct usage_options {
    bool keep_timelines; /* Otherwise there is only that of memory. */
    task_sample_visitor *on_task_sample;
    void *context;
    struct progress *progress;
};

/* Takes a zeroed `usage` whose outline has been read. Free it whether or not this succeeds. */
bool usage_measure(struct profile *profile, const struct usage_options *options,
                   struct usage *usage, struct error *error);
void usage_free(struct usage *usage);

#endif
