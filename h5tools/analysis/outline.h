/*
 * Which steps and tasks a job ran, where and when. Only the ends of each table are read for it.
 *
 * A requeued job rewrites the files of the steps that it reaches again, and the others stay. They
 * ended before the new batch step began, and the outline leaves them out: it is of the latest run.
 */
#ifndef H5TOOLS_ANALYSIS_OUTLINE_H
#define H5TOOLS_ANALYSIS_OUTLINE_H

#include "h5tools/analysis/memory_trend.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/progress.h"

/* Names point into the job, so an outline must not outlive it. */
struct task {
    uint32_t id;
    uint32_t cpus;
    size_t step; /* Index in the outline. */
    const char *node;
    struct table_times times;
    uint64_t rows;

    /* Filled in by usage_measure(). */
    double cpu_seconds; /* As sampled. */
    /* Estimated for its unmeasured intervals. NaN if none was measured. */
    double cpu_seconds_added;
    double io_bytes;
    double peak_memory;
    double gpu_seconds; /* Of one GPU fully used. NaN if its GPU fields are absent or garbage. */
    double peak_gpu_memory;
    struct memory_rise rise;
    /* With cgroup v2, Slurm 23.11 and later count the page cache as memory, and record no VMSize.
     */
    bool counts_page_cache;
    bool records_virtual_memory;
};

/* One node's part of one step. */
struct node_step_outline {
    const struct node_step *node;
    struct node_attributes attributes;
    size_t step; /* Index in the outline. */
    bool is_numbered;
    bool has_tables;
    double cpus;
    int64_t began;    /* 0 if unknown. It is known even without samples. */
    struct span span; /* Of its samples. */
    struct table_times node_series[SERIES_KIND_COUNT];
    size_t first_task, task_count;
};

struct step {
    const char *name;
    bool is_numbered;
    struct span span;
    size_t tasks_launched;
    double cpus;
    size_t first_node_step, node_step_count;
    size_t first_task, task_count; /* Those with a table. */
};

/*
 * Whether the step is a command that the script ran under `h5prof record`, not through srun or
 * mpirun.
 */
static inline bool step_is_plain_command(const struct step *step)
{
    return step_is_made_up(step->name) && step->tasks_launched == 1;
}

struct outline {
    ARRAY(struct step) steps;
    ARRAY(struct node_step_outline) node_steps; /* By step, then by node. */
    ARRAY(struct task) tasks;
    /* The same node-steps, sorted by node and then by start. */
    const struct node_step_outline **by_node;
    size_t nodes;
    struct span span;
    uint64_t decoded_bytes; /* Of all its tables. */
    bool has_series[SERIES_KIND_COUNT];
    const struct node_step_outline *batch; /* NULL if there is none. */
    bool is_of_commands;                   /* All its node-steps are from `h5prof record`. */

    /* What is left of earlier runs. */
    bool has_earlier_run;   /* Other copies of its node-steps show one, or its job file says so. */
    char *earlier_run_file; /* A backup that holds one, or NULL. */
    struct name_list earlier_steps;
    struct span earlier_span;
    /*
     * Node-steps that the job file holds, but for which there is a newer file that cannot be read.
     */
    ARRAY(const struct node_step *) overtaken;
};

/* Free the outline whether or not this succeeds. It takes the first tenth of `progress`. */
bool outline_read(struct job *job, struct outline *outline, struct progress *progress,
                  struct error *error);
/* The same, but far quicker for a wide job, since it reads only each node-step's first task. */
bool outline_glance(struct job *job, struct outline *outline, struct error *error);
void outline_free(struct outline *outline);

/* The batch step, or else the first recorded command if the script ran each by itself. Or NULL. */
const struct node_step_outline *outline_script(const struct outline *outline);
/* Whether something that ended then belongs to an earlier run. */
bool outline_is_before_run(const struct outline *outline, int64_t time);
/* How many of `count` node-steps, which are sorted by node, are on the first one's node. */
size_t node_steps_on_node(const struct node_step_outline *const *node_steps, size_t count);
/* Sorts by node, and then by start. */
void node_steps_sort_by_node(const struct node_step_outline **node_steps, size_t count);

#endif
