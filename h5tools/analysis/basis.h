/*
 * What a figure rests on. Slurm's samples miss short peaks and short processes, and count shared
 * pages once for each process, so a sampled figure is only what was seen. Advice to ask for less
 * needs a measured one.
 *
 * Each basis is decided by one function here. A new source of measurements joins that function, and
 * the flags, the advice and the wording then follow.
 */
#ifndef H5TOOLS_ANALYSIS_BASIS_H
#define H5TOOLS_ANALYSIS_BASIS_H

#include "h5tools/analysis/gaps.h"
#include "h5tools/slurm/facts.h"

/* In order of strength. */
enum basis {
    BASIS_NONE, /* There is no figure. */
    BASIS_SAMPLED,
    BASIS_MEASURED,
};

/*
 * Accounting's MaxRSS never counts as a measured peak. At some sites it is the kernel's mark, but
 * nothing tells that from a sample which the profile lacks, such as one that sstat asked for.
 */

/* Whether the recorder or `h5prof record` has measured the peak of every node-step of the run. */
bool has_recorded_peaks(const struct outline *outline, const struct gaps *gaps);
/* The same for the CPU time: the sum in seconds, or NaN. */
double recorded_cpu_seconds(const struct outline *outline, const struct gaps *gaps);

/* A figure in bytes of one node-step. The tasks must have been measured. */
typedef double node_step_bytes(const struct outline *outline,
                               const struct node_step_outline *node_step);
/* Its measured peak of memory, or else the sum of its tasks' highest samples. */
node_step_bytes recorded_peak;
/* The highest such figure on any node. Those of node-steps that ran side by side add up. */
double most_on_one_node(const struct outline *outline, node_step_bytes *bytes_of);

/*
 * The bytes that a node's limit must allow beyond the measured peak: for mapped files, for what the
 * job held beside a recorded command, and for shared pages where Slurm counts them in each process.
 */
double memory_beyond_peak(const struct outline *outline);

struct cpu_total {
    enum basis basis;
    double seconds;     /* NaN where the samples' figure stands. */
    bool is_impossible; /* Accounting has more than the job's CPUs could have done. */
};

struct cpu_samples {
    double seconds;   /* As sampled. NaN if too little was. */
    double estimated; /* The same with the intervals that Slurm does not measure. */
    bool lacks_step;  /* A step's daemon may have died. */
    bool was_killed;  /* The job or a step of it was. */
};

/* `recorded` is from recorded_cpu_seconds(). */
struct cpu_total measured_cpu_time(const struct job_facts *facts, double recorded,
                                   struct cpu_samples samples);

#endif
