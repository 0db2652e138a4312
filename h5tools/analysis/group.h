/*
 * Many jobs that share one script, as an array's elements do: how their use is spread, which of
 * them stand out, and one request that fits them all.
 */
#ifndef H5TOOLS_ANALYSIS_GROUP_H
#define H5TOOLS_ANALYSIS_GROUP_H

#include "h5tools/analysis/job_record.h"
#include "h5tools/base/human.h"

enum group_measure {
    GROUP_CPUS,   /* The mean number in use. */
    GROUP_MEMORY, /* The peak of the fullest node. */
    GROUP_GPUS,   /* The mean number in use. */
    GROUP_TIME,
    GROUP_MEASURE_COUNT,
};

/* Over the jobs for which the measure is known. All NaN if there is none. */
struct spread {
    double least, median, most;
    float sketch[SKETCH_POINTS]; /* The most in each equal part of the list of jobs. */
};

struct job_group {
    const struct job_record *jobs;
    size_t count;
    size_t absent; /* Elements that accounting lists, and of which there is no profile. */
    struct spread spreads[GROUP_MEASURE_COUNT];
    /*
     * All the jobs as one record. Amounts are added up; peaks and the allocation are the largest
     * job's, and a text is known if all agree. Each finding counts the jobs that raised its flag,
     * and outliers become notes.
     */
    struct job_record whole;
};

struct human group_value(enum group_measure measure, double value);

/* Sorts `jobs`, of which there must be one or more. Free `whole` whether or not this succeeds. */
bool group_make(struct job_record *jobs, size_t count, size_t absent, struct job_group *group,
                struct error *error);

#endif
