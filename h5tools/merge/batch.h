/*
 * Whole jobs as one errand of a worker, which merges them by itself. If root is merging a user's
 * files, the worker hands the errand to a deputy with that user's ids, and archive.c trusts none of
 * the reply beyond that batch's own jobs.
 */
#ifndef H5TOOLS_MERGE_BATCH_H
#define H5TOOLS_MERGE_BATCH_H

#include "h5tools/base/deputy.h"
#include "h5tools/merge/merge.h"

/* Each job holds two descriptors and a lock until its batch is synced. */
#define MOST_BATCH_JOBS 64U

/* Another machine's site file may differ, so what came from ours travels with the errand. */
struct batch_settings {
    enum storage_codec codec;
    uint64_t max_job_seconds;
    struct cluster cluster;
    bool postpones_removals;
    /* Above 0 for the one job of a second pass, which gets so many workers of its own, and this
     * reserve. */
    size_t workers;
    uint64_t reserve;
};

/* An errand is a start, and then its jobs. `number` comes back in the reply. */
void batch_put_start(struct packet *errand, const struct mandate *mandate,
                     const struct batch_settings *settings);
void batch_put_job(struct packet *errand, uint64_t number, const struct merge_job *job,
                   const struct accounting *accounting);

/* The reply is a list of these, each with the values named here. */
enum batch_message {
    BATCH_WARNING,     /* A line. */
    BATCH_WOULD_MERGE, /* An input, its output, and whether it would be removed. */
    BATCH_JOB_DONE,    /* The job's number, its `struct merge_result`, and its failure or NULL. */
    BATCH_REMOVALS,    /* Those that are postponed. A deputy postpones none. */
    BATCH_REFUSED,     /* A line: the user has had all the time that one run allows. */
};

/* The context of a merge's pool. Each worker has its own copy. */
struct merge_worker {
    const struct merge_options *options;
    struct deputy deputy;
};

/* It takes a batch, or any other errand of a merge. */
pool_work batch_work;

#endif
