/* Quantities as findings and reports word them. Defined in findings.c. */
#ifndef H5TOOLS_ANALYSIS_FLAGS_WORDING_H
#define H5TOOLS_ANALYSIS_FLAGS_WORDING_H

#include "h5tools/base/human.h"

/* "step 0" or "the batch step" */
struct human human_step(const char *step);
/* "0.42%", "1.8%" or "64%" */
struct human human_share(double share);
/* Of CPUs or GPUs in use: "0.05", "1.9" or "128" */
struct human human_load(double count);
/* "0.40 s" or "38.8 s", and from 10 minutes on as human_duration() has it. */
struct human human_seconds(double seconds);
/* The same for CPU time, which is not counted in days: "256h 00m". */
struct human human_cpu_time(double seconds);

#endif
