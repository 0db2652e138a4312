/* A job in a few numbers. docs/report.md defines each. */
#ifndef H5TOOLS_ANALYSIS_SUMMARY_H
#define H5TOOLS_ANALYSIS_SUMMARY_H

#include "h5tools/job/profile.h"

/* A double is NaN where the profile does not tell. */
struct job_summary {
    double start;    /* Seconds since 1970. */
    double duration; /* Seconds. */
    size_t nodes;
    size_t tasks; /* Of the widest step. */
    double cpu_seconds_held;
    double cpu_efficiency;   /* CPU time used over CPU time held: 1 is all of it. */
    double peak_memory;      /* Bytes resident at one moment, in all tasks together. */
    double peak_task_memory; /* The same in any one task. */
    double read_bytes;
    double write_bytes;
    double energy; /* Joules. */
};

/* Streams every table of the profile. */
bool job_summarize(struct profile *profile, struct job_summary *summary, struct error *error);

#endif
