/*
 * A batch is several whole jobs in one errand, which a worker merges by itself. If root is merging
 * a user's files, the worker hands the errand to a deputy with that user's ids, and archive.c
 * believes the reply only about that batch's own jobs.
 */
#ifndef H5TOOLS_MERGE_BATCH_H
#define H5TOOLS_MERGE_BATCH_H

#include "h5tools/base/deputy.h"
#include "h5tools/merge/merge.h"

/* Each job holds two descriptors and a lock until its batch is synced. */
#define MOST_BATCH_JOBS 64U

/*
 * A worker on another machine may have another site file, so our settings travel with the errand.
 */
struct batch_settings {
    enum storage_codec codec;
    uint64_t max_job_seconds;
    struct cluster cluster;
    bool postpones_removals;
    /*
     * Set only in archive.c's second pass, where a batch is one job: how many workers that job
     * gets, and what is left of its user's reserve (budget.h).
     */
    size_t workers;
    uint64_t reserve;
};

/* Put the start of an errand once, and then each of its jobs. `number` comes back in the reply. */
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
    BATCH_REFUSED,     /* A line saying that the user's files have used up their time. */
};

/* The context of a merge's pool. Each worker has its own copy. */
struct merge_worker {
    const struct merge_options *options;
    struct deputy deputy;
};

/* It takes a batch, or any other errand of a merge. */
pool_work batch_work;

#endif
