/*
 * The CPU time that a job held and used, which is where a wrong figure blames a user. A profile
 * states no allocation, and has holes: time in which a CPU's use is unknown never counts as idle.
 * Slurm's facts fill both in, where we have them.
 */
#ifndef H5TOOLS_ANALYSIS_CPU_TIME_H
#define H5TOOLS_ANALYSIS_CPU_TIME_H

#include "h5tools/analysis/basis.h"

/* In CPU-seconds, of the nodes that are not in doubt. NaN where too little is known. */
struct cpu_time {
    double held;
    bool is_held_exact; /* Otherwise it is what the profile shows: a lower bound. */
    bool outran_steps;  /* That bound is below `used`, and so says nothing. */
    double used;
    double sampled;  /* The part of `used` that is no estimate. */
    double profiled; /* What `used` would be by the samples alone. */
    enum basis basis;
    bool is_total_impossible;
};

/* The outline's tasks must have been measured. */
bool cpu_time_count(const struct outline *outline, const struct gaps *gaps,
                    const struct job_facts *facts, bool was_killed, struct cpu_time *time,
                    struct error *error);

#endif
