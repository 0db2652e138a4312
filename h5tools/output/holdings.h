/*
 * What a job held beside what it used, in words. The summary and the report both show these rows,
 * so they agree on every figure, and on which are only bounds.
 */
#ifndef H5TOOLS_OUTPUT_HOLDINGS_H
#define H5TOOLS_OUTPUT_HOLDINGS_H

#include "h5tools/analysis/job_record.h"

enum resource {
    RESOURCE_NODES,
    RESOURCE_CPUS,
    RESOURCE_MEMORY, /* Of the fullest node. */
    RESOURCE_GPUS,
    RESOURCE_GPU_MEMORY,
    RESOURCE_TIME,
    RESOURCE_COUNT,
};

/* A short text for one cell. It never holds text from a file. */
struct holding_text {
    char text[64];
};

struct holding {
    const char *label; /* NULL if the job has nothing to do with the resource. */
    struct holding_text held, used;
    double amount; /* What was held. 0 if unknown. */
    bool is_lower_bound;
    double share;        /* Of that, what was used. NaN unless both are known. */
    const float *sketch; /* It points into the record, or is NULL. */
};

struct holding holding_of(const struct job_record *record, enum resource resource);

struct sentence {
    char text[224];
};

/* Says what "seen" means in the rows, and how to measure instead. Empty if no figure is sampled. */
struct sentence basis_sentence(const struct job_record *record);

/* "64%", "at most 64%", "64% seen" or "64% where seen". Empty if it is unknown. */
struct holding_text cpu_efficiency_text(const struct job_record *record);

#endif
