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

/* The sum of those tasks' highest samples of memory. */
double sampled_peaks(const struct outline *outline, size_t first_task, size_t count);

/* Whether the recorder or `h5prof record` has measured the peak of every share of the run. */
bool has_recorded_peaks(const struct outline *outline, const struct gaps *gaps);
/* The same for the CPU time: the sum in seconds, or NaN. */
double recorded_cpu_seconds(const struct outline *outline, const struct gaps *gaps);

/*
 * Sets `peaks[i]` to the high-water mark of memory, in bytes, of the outline's share `i`. Returns
 * false unless every share has a measured one. The tasks must have been measured.
 */
bool measured_memory(const struct outline *outline, const struct gaps *gaps,
                     const struct job_facts *facts, double *peaks);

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
