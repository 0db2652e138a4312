/* What a job used, from one pass over its samples. Summaries, flags and charts all start here. */
#ifndef H5TOOLS_ANALYSIS_USAGE_H
#define H5TOOLS_ANALYSIS_USAGE_H

#include "h5tools/analysis/allocation.h"
#include "h5tools/analysis/commands.h"
#include "h5tools/analysis/cpu_time.h"
#include "h5tools/analysis/gpu.h"
#include "h5tools/analysis/outcome.h"
#include "h5tools/analysis/timeline.h"

/* A job in a few numbers, which docs/reference/report.md defines. A double is NaN where it is
 * unknown. */
struct job_summary {
    double start;    /* Seconds since 1970. */
    double duration; /* Seconds, less those in which it was suspended. */
    double elapsed;  /* The same as Slurm counted it, where that is known. */
    double suspended;
    double sampling_interval; /* Of the tasks. */
    bool is_profiled;         /* Otherwise all figures are accounting's. */
    enum run_outcome outcome;
    size_t nodes;
    size_t working_nodes;
    size_t tasks; /* Of the widest step. 0 if unknown. */
    double cpu_seconds_held;
    double cpu_seconds_used;
    double cpu_efficiency; /* Their ratio: 1 is all of it. */
    bool is_held_exact;    /* Otherwise the job held at least so much, and was at most so busy. */
    /* It used more CPUs than its steps show, as under mpirun, so its efficiency is unknown. */
    bool outran_steps;
    bool misses_work; /* Accounting has far more CPU time than the samples. */
    enum basis cpu_basis, memory_basis;
    double peak_memory;      /* Bytes resident at one moment, in all tasks together. */
    double peak_task_memory; /* The same in any one task. */
    double peak_node_memory; /* The same on any one node. */
    enum gpu_coverage gpu_coverage;
    double gpu_utilization; /* The mean of all tasks together: 1 is one GPU fully used. */
    double peak_gpu_utilization;
    double peak_gpu_memory; /* Bytes, likewise together. */
    double read_bytes;
    double write_bytes;
    double energy;                 /* Joules. */
    enum power_scope energy_scope; /* The narrowest of any node. */
};

/* Every figure is NaN or 0. */
struct job_summary job_summary_unknown(void);

enum {
    ACTIVITY_BINS = 256
};

/* The most that any one task did in each part of the time that has task samples. */
struct activity {
    struct bins bins;
    double cpu_seconds[ACTIVITY_BINS];
    double io_bytes[ACTIVITY_BINS];
    double gpu_seconds[ACTIVITY_BINS];
    double peak_load[ACTIVITY_BINS];       /* CPUs that it surely used between two samples. */
    double all_cpu_seconds[ACTIVITY_BINS]; /* Of all tasks together. */
};

struct usage {
    struct outline outline; /* In running time, as are the timelines. */
    struct pauses pauses;
    struct gaps gaps;
    /* For an excerpt, this lacks the facts that apply only to the whole job. */
    struct job_facts facts;
    struct allocation allocation;
    node_uses nodes;
    struct programs *programs; /* NULL unless the profile is from `h5prof record`. */
    struct job_summary summary;
    double cpu_seconds_sampled;   /* The part of `cpu_seconds_used` that was not estimated. */
    double cpu_seconds_profiled;  /* What `cpu_seconds_used` would be without accounting. */
    bool is_cpu_total_impossible; /* Accounting's total is, so the summary uses the samples. */
    /* Each second of a node counts once. Levels are multiplied by their seconds. NaN if unseen. */
    double totals[QUANTITY_COUNT];
    /* Whether the summary's bytes come from the Filesystem series, because the tasks show none. */
    bool bytes_are_the_nodes;
    double memory_spike; /* Bytes: the highest sample that dwarfs all others of its task, or 0. */
    uint64_t garbage;    /* Values that were left out. */
    struct activity activity;
    struct timeline timelines[QUANTITY_COUNT];
    struct timeline fullest_memory; /* Private: see usage_fullest_memory(). */
};

/* `task` is an index in the outline. A task's intervals come one after the other. */
typedef void task_interval_visitor(void *context, size_t task, const struct interval *interval);
/* The same for a node's own series. Steps that overlap on the node each give theirs. */
typedef void node_interval_visitor(void *context, const char *node,
                                   const struct interval *interval);

struct usage_options {
    bool keep_timelines;                 /* Otherwise there are only those of memory and GPUs. */
    const struct accounting *accounting; /* It may be NULL. */
    /* It is called before any interval, once the outline has its final times. */
    bool (*on_outline)(void *context, struct error *error);
    task_interval_visitor *on_task_interval;
    node_interval_visitor *on_node_interval;
    void *context;
    struct progress *progress;
};

/* Takes a zeroed `usage` whose outline has been read. Free it whether or not this succeeds. */
bool usage_measure(struct job *job, const struct usage_options *options, struct usage *usage,
                   struct error *error);
/* The same for a job without a profile. Its outline stays empty. */
bool usage_from_facts(const struct job_facts *facts, struct usage *usage, struct error *error);
void usage_free(struct usage *usage);

/* The memory of the node with the highest peak. In a very large job, its slots are wider. */
const struct timeline *usage_fullest_memory(const struct usage *usage);
bool usage_is_running(const struct usage *usage);
/* The figures are of the last run, which may have gone on from where an earlier one stopped. */
bool usage_was_requeued(const struct usage *usage);
/* Slurm gave it more than it asked for, as it does with whole cores or whole nodes. */
bool usage_got_more_cpus(const struct usage *usage);
/* The CPU efficiency, as if the job had held only the CPUs that it asked for. */
double usage_efficiency_of_request(const struct usage *usage);

#endif
