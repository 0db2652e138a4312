/*
 * The CPU time that a job held and used, which is where a wrong figure blames a user. A profile
 * states no allocation, and has holes: time in which a CPU's use is unknown never counts as idle.
 */
#ifndef H5TOOLS_ANALYSIS_CPU_TIME_H
#define H5TOOLS_ANALYSIS_CPU_TIME_H

#include "h5tools/analysis/gaps.h"

/* In CPU-seconds, of the nodes that are not in doubt. NaN where too little is known. */
struct cpu_time {
    double held; /* As far as the profile shows the allocation: a lower bound. */
    double used;
    double sampled; /* The part of `used` that is no estimate. */
};

/* The outline's tasks must have been measured. */
bool cpu_time_count(const struct outline *outline, const struct gaps *gaps, struct cpu_time *time,
                    struct error *error);

#endif
