/* What a job used, from one pass over its samples. Summaries, flags and charts all start here. */
#ifndef H5TOOLS_ANALYSIS_USAGE_H
#define H5TOOLS_ANALYSIS_USAGE_H

#include "h5tools/analysis/cpu_time.h"
#include "h5tools/analysis/timeline.h"

/* A job in a few numbers, which docs/report.md defines. A double is NaN where it is unknown. */
struct job_summary {
    double start;    /* Seconds since 1970. */
    double duration; /* Seconds. */
    size_t nodes;
    size_t tasks; /* Of the widest step. */
    double cpu_seconds_held;
    double cpu_seconds_used;
    double cpu_efficiency;   /* Their ratio: 1 is all of it. */
    double peak_memory;      /* Bytes resident at one moment, in all tasks together. */
    double peak_task_memory; /* The same in any one task. */
    double read_bytes;
    double write_bytes;
    double energy;                 /* Joules. */
    enum power_scope energy_scope; /* The narrowest of any node. */
};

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
    struct gaps gaps;
    struct job_summary summary;
    double cpu_seconds_sampled; /* The part of the summary's that is no estimate. */
    /* Each second of a node counts once. Levels are multiplied by their seconds. NaN if unseen. */
    double totals[QUANTITY_COUNT];
    /* Whether the summary's bytes are the Filesystem series', for want of any from the tasks. */
    bool bytes_are_the_nodes;
    uint64_t garbage; /* Values that were left out. */
    struct activity activity;
    struct timeline timelines[QUANTITY_COUNT];
};

/* `task` is an index in the outline. A task's intervals come one after the other. */
typedef void task_interval_visitor(void *context, size_t task, const struct interval *interval);

struct usage_options {
    bool keep_timelines; /* Otherwise there is only that of memory. */
    task_interval_visitor *on_task_interval;
    void *context;
    struct progress *progress;
};

/* Takes a zeroed `usage` whose outline has been read. Free it whether or not this succeeds. */
bool usage_measure(struct job *job, const struct usage_options *options, struct usage *usage,
                   struct error *error);
void usage_free(struct usage *usage);

#endif
