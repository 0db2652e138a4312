/*
 * What one stored job adds to the totals. A table counts the whole job. The page counts only the
 * part that ran within the page's period, so that twelve monthly pages count each hour just once.
 */
#ifndef H5TOOLS_SITE_CONTRIBUTION_H
#define H5TOOLS_SITE_CONTRIBUTION_H

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/site/database.h"

#include <math.h>

enum resource {
    RESOURCE_CPU,    /* In CPU-hours. */
    RESOURCE_GPU,    /* In GPU-hours. */
    RESOURCE_MEMORY, /* In GiB-hours. */
    RESOURCE_COUNT,
};

/* Only CPUs and GPUs are drawn and ranked. A job's memory is known by its peak, not over time. */
#define RANKED_RESOURCES RESOURCE_MEMORY

enum grouping {
    BY_USER,
    BY_ACCOUNT,
    BY_PARTITION,
    BY_JOB,
};

/* The page tells how many jobs and hours are of each of these kinds. A job may be of several. */
enum job_kind {
    JOBS_FAILED,
    JOBS_TIMED_OUT,
    JOBS_WITHOUT_STATE,
    JOBS_WITHOUT_PROFILE,
    JOBS_WITHOUT_ALLOCATION,
    JOBS_INCOMPLETE,
    JOBS_PARTLY_OUTSIDE, /* Of the period. */
    JOB_KIND_COUNT,
};

/* Its texts last until the query's next row. What is unknown is NULL or NaN. */
struct contribution {
    int64_t key;
    uint32_t id, array_job;
    const char *groups[BY_JOB], *cluster;
    uint32_t flags, kinds; /* A bit for each. */
    bool is_shown;         /* It has a flag, or a note that is worth a line. */
    double start, end;     /* Of the part that counts. */
    double share; /* That part as a fraction of the run. The figures below cover only that part. */
    double cpu_hours_at_stake;
    double held[RESOURCE_COUNT], used[RESOURCE_COUNT];
    bool may_hold_more[RESOURCE_COUNT];
};

/* The queries whose rows contribution_read() takes: of all chosen jobs, and of one. */
sqlite3_stmt *contributions_query(struct database *database);
sqlite3_stmt *contribution_query(struct database *database, int64_t key);

struct contribution contribution_read(sqlite3_stmt *row);
/*
 * For the page: keeps the part that ran within the period, and makes the hours held and the hours
 * used those of the same jobs.
 */
void contribution_fit(struct contribution *job, struct period period);

/* NaN unless both its hours held and its hours used are known. */
static inline double contribution_unused(const struct contribution *job, enum resource resource)
{
    const double unused = job->held[resource] - job->used[resource];
    return unused < 0 ? 0 : unused;
}

#endif
