/*
 * A worker's share of a scan. A task holds all that bears one job id: its files, its Darshan logs
 * and its accounting. The reply holds a record for each job that those turn out to be.
 */
#ifndef H5TOOLS_SITE_READER_H
#define H5TOOLS_SITE_READER_H

#include "h5tools/analysis/record.h"
#include "h5tools/base/pool.h"
#include "h5tools/job/catalog.h"

/* The same for every task. Each worker has its own copy. */
struct reader_options {
    struct thresholds thresholds;
    double since; /* A job that ended long before need not be measured. */
    /* Slurm's own folder always holds running steps, whose files cannot be read yet. */
    bool expects_running_steps;
    struct progress *progress; /* Within a job. It may be NULL. */
};

struct stored_log {
    struct darshan_log log;
    char *user, *path;
};

typedef ARRAY(struct stored_log) stored_logs;

void stored_logs_free(stored_logs *logs);

struct scan_task {
    struct catalog_entry entry; /* It has no files if only Darshan knows the id. */
    stored_logs logs;
    struct accounting accounting;
};

void scan_task_put(struct packet *packet, const struct scan_task *task);
void scan_task_free(struct scan_task *task);

struct scanned_job {
    struct job_record record; /* Its path is absolute. */
    size_t node_steps;        /* 0 if only Darshan knows it. */
    size_t place;             /* Its first file's index in the entry, or NO_PLACE. */
};

#define NO_PLACE SIZE_MAX

/* Start from {0}. */
struct scan_reply {
    ARRAY(struct scanned_job) jobs;
    char *complaints; /* A line for each file that was left out, or NULL. */
};

/* A `pool_work` whose context is the options. */
bool scan_read(void *options, struct packet *task, struct pool_reply *reply, struct error *error);
/* Free the reply whether or not this succeeds. */
bool scan_reply_take(struct packet *packet, struct scan_reply *reply, struct error *error);
void scan_reply_free(struct scan_reply *reply);

/* By the samples, or for a job that has none, by accounting. NaN if neither tells. */
static inline double record_start(const struct job_record *record)
{
    return isnan(record->summary.start) && record->facts.start ? (double)record->facts.start
                                                               : record->summary.start;
}

static inline double record_end(const struct job_record *record)
{
    const double end =
        record->summary.start + record->summary.duration + or_zero(record->summary.suspended);
    return isnan(end) && record->facts.end ? (double)record->facts.end : end;
}

/* A job's path: as the user gave it, or else the absolute one. The caller frees it. */
char *place_path(const struct catalog_entry *entry, size_t place, bool as_given,
                 struct error *error);

#endif
