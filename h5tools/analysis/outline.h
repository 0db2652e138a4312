/* Which steps and tasks a job ran, where and when. Only the ends of each table are read for it. */
#ifndef H5TOOLS_ANALYSIS_OUTLINE_H
#define H5TOOLS_ANALYSIS_OUTLINE_H

#include "h5tools/analysis/memory_trend.h"
#include "h5tools/analysis/samples.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/progress.h"

/* Names point into the profile, so an outline must not outlive it. */
struct task {
    uint32_t id;
    uint32_t cpus;
    size_t step; /* Index in the outline. */
    const char *node;
    struct span span;
    uint64_t rows;

    /* Filled in by usage_measure(). */
    double cpu_seconds;
    double io_bytes;
    double peak_memory;
    struct memory_rise rise;
};

/* One node's share of one step. */
struct share {
    const struct profile_node *node;
    bool is_numbered;
    double cpus;
    struct span span;
    struct span node_series[SOURCE_COUNT];
    size_t first_task, task_count;
};

struct step {
    const char *name;
    bool is_numbered;
    struct span span;
    size_t nodes;
    size_t nodes_implied; /* By the highest node index. */
    size_t tasks_launched;
    double cpus;
    size_t first_task, task_count; /* Those with samples. */
};

struct outline {
    ARRAY(struct step) steps;
    ARRAY(struct share) shares; /* By node, then by start. */
    ARRAY(struct task) tasks;
    struct span span;
    size_t nodes;
    bool has_source[SOURCE_COUNT];
    /* Some of the job's work is not in the profile, so a quiet CPU proves nothing. */
    bool is_incomplete;
};

/* Free the outline whether or not this succeeds. It takes the first tenth of `progress`. */
bool outline_read(struct profile *profile, struct outline *outline, struct progress *progress,
                  struct error *error);
void outline_free(struct outline *outline);

/* CPU-seconds in the job's allocation, as far as the profile shows it. */
bool outline_cpu_seconds_held(const struct outline *outline, double *held, struct error *error);

#endif
