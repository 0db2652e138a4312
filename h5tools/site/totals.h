/*
 * What the chosen jobs add up to: in all, for each user, account and partition, and over time. It
 * takes one pass over the database, and keeps up to 48 bytes of each job that has something to
 * show.
 */
#ifndef H5TOOLS_SITE_TOTALS_H
#define H5TOOLS_SITE_TOTALS_H

#include "h5tools/site/bars.h"

/* Each sum is NaN until a job has told it. */
struct resource_use {
    double held, used;
    /* Of only those jobs that tell both, so that a job without samples does not count as idle. */
    double measured_held, measured_used;
    double unused; /* Of those jobs too. One that used more than it held counts as 0. */
    /* Whether some job may have held more than it adds to `held`, and to `measured_held`. */
    bool may_hold_more, measured_may_hold_more;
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

struct kind_sums {
    size_t jobs;
    double held[RANKED_RESOURCES];
};

struct sums {
    size_t jobs_with[FLAG_COUNT];
    struct resource_use of[RESOURCE_COUNT];
    /* The rest is for the page. */
    struct kind_sums kinds[JOB_KIND_COUNT];
    /* The jobs with most CPU-hours at stake, and those with most unused GPU-hours. */
    struct leaders worst[RANKED_RESOURCES];
    /* Only a user has these. totals_flag_costs() adds up the last two. */
    struct users_bar *bars;
    double cost_of_lone_flags[FLAG_COUNT];
    ARRAY(struct counted_part {
        int64_t key;
        double share;
    })
    with_several_flags;
};

struct tally {
    char *name; /* NULL for the jobs whose account, say, is unknown. */
    uint32_t array_job;
    uint32_t flags;
    size_t jobs, flagged;
    double cpu_hours_at_stake;
    struct ranked worst; /* Its key is 0 if no job has a flag or a note. */
    struct sums *sums; /* NULL for an array, to save memory: there can be as many arrays as jobs. */
};

/* As --by and the columns spell it. */
const char *grouping_name(enum grouping by);

struct tallies {
    ARRAY(struct tally *) all; /* Worst first. */
    void *index;
};

struct totals {
    struct tally total;
    struct tallies by[BY_JOB];
    struct tallies arrays;
    ARRAY(struct ranked) ranking; /* Worst first: those with flags, then those with only notes. */
    /* The rest is for the page. */
    struct tallies clusters; /* Those that the jobs name. Only their jobs are counted. */
    struct period span;      /* Of the chart. It is empty if no job has a date. */
    struct bars bars;
};

/* Free the totals whether or not this succeeds. */
bool totals_add_up(struct database *database, const struct scan_filter *filter,
                   struct totals *totals, struct error *error);
/* The CPU-hours that each flag puts at stake in a user's jobs. A job's flags overlap. */
void totals_flag_costs(struct database *database, const struct tally *user,
                       double costs[FLAG_COUNT]);
void totals_free(struct totals *totals);

struct flag_names {
    char text[FLAG_COUNT * 24];
};

/* With spaces between them. */
struct flag_names flag_names(uint32_t flags);

#endif
