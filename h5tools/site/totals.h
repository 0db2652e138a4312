/*
 * What the chosen jobs add up to: in all, for each user, account and partition, and over time. It
 * takes one pass over the database, and keeps 32 bytes of each job that has something to show.
 */
#ifndef H5TOOLS_SITE_TOTALS_H
#define H5TOOLS_SITE_TOTALS_H

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/site/database.h"

#include <math.h>

enum resource {
    RESOURCE_CPU,    /* In CPU-hours. */
    RESOURCE_GPU,    /* In GPU-hours. */
    RESOURCE_MEMORY, /* In GiB-hours. */
    RESOURCE_COUNT,
};

/* Each sum is NaN until a job has told it. */
struct resource_use {
    double held, used;
    /* Of only those jobs that tell both, so that a job without samples does not count as idle. */
    double measured_held, measured_used;
};

static inline double resource_efficiency(const struct resource_use *use)
{
    return use->measured_held > 0 ? use->measured_used / use->measured_held : (double)NAN;
}

/* A job, or the jobs of an array. */
struct ranked {
    int64_t key; /* The database's, of the worst job. */
    double cpu_hours_at_stake;
    const struct tally *array; /* NULL for a single job. */
    uint32_t id;
    uint32_t flags; /* A bit for each. */
};

struct sums {
    size_t jobs_with[FLAG_COUNT];
    struct resource_use of[RESOURCE_COUNT];
};

struct tally {
    char *name; /* NULL for the jobs whose account, say, is unknown. */
    uint32_t array_job;
    uint32_t flags;
    size_t jobs, flagged;
    double cpu_hours_at_stake;
    struct ranked worst; /* Its key is 0 if no job has a flag or a note. */
    struct sums *sums;   /* An array has none, since there can be as many arrays as jobs. */
};

enum grouping {
    BY_USER,
    BY_ACCOUNT,
    BY_PARTITION,
    BY_JOB,
};

/* As --by and the columns spell it. */
const char *grouping_name(enum grouping by);

struct tallies {
    ARRAY(struct tally *) all; /* Worst first. */
    void *index;
};

/* What was going on during one hour. */
struct hour {
    double cpu_hours_used;
    double cpu_hours_unused;
    double cpu_hours_unmeasured; /* Held by jobs whose use is unknown. */
};

void hour_add(struct hour *hour, const struct hour *rates, double share);

struct totals {
    struct tally total;
    struct tallies by[BY_JOB];
    struct tallies arrays;
    ARRAY(struct ranked) ranking; /* Worst first: those with flags, then those with only notes. */
    size_t incomplete;
    size_t without_allocation; /* These held at least what their steps show. */
    /* Counted from 1970. `hours[0]` is `first_hour`. Jobs are spread evenly over their runs. */
    int64_t first_hour;
    ARRAY(struct hour) hours;
};

/* Only a page needs `over_time`. Free the totals whether or not this succeeds. */
bool totals_add_up(struct database *database, bool over_time, struct totals *totals,
                   struct error *error);
void totals_free(struct totals *totals);

struct flag_names {
    char text[FLAG_COUNT * 24];
};

/* With spaces between them. */
struct flag_names flag_names(uint32_t flags);

#endif
