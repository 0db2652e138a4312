/*
 * The CPU time that a job held and used. A wrong figure here blames a user, so this is cautious. A
 * profile does not state the allocation, and it has holes; time in which a CPU's use is unknown
 * never counts as idle. The job's facts supply both, where we have them.
 */
#ifndef H5TOOLS_ANALYSIS_CPU_TIME_H
#define H5TOOLS_ANALYSIS_CPU_TIME_H

#include "h5tools/analysis/basis.h"

/* In CPU-seconds, leaving out the `doubtful_nodes` of gaps.h. NaN where too little is known. */
struct cpu_time {
    double held;
    bool is_held_exact; /* Otherwise it is what the profile shows: a lower bound. */
    bool outran_steps;  /* `used` exceeds that lower bound, so the bound is useless. */
    double used;
    double sampled;  /* The part of `used` that was not estimated. */
    double profiled; /* What `used` would be by the samples alone. */
    enum basis basis;
    bool is_total_impossible;
};

/* The outline's tasks must have been measured. */
bool cpu_time_count(const struct outline *outline, const struct gaps *gaps,
                    const struct job_facts *facts, bool was_killed, struct cpu_time *time,
                    struct error *error);

#endif
