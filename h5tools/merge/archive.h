/*
 * Merging jobs into an archive, as DIR/USER/job_JOB.h5 and on behalf of their users: the nightly
 * --all, and -j with --output-dir from an epilog.
 */
#ifndef H5TOOLS_MERGE_ARCHIVE_H
#define H5TOOLS_MERGE_ARCHIVE_H

#include "h5tools/merge/budget.h"
#include "h5tools/merge/merge.h"

struct archive {
    const char *folder; /* It is created if it is missing. Its parent must exist. */
    uint64_t min_age;   /* In seconds. A job with a younger file is left for a later run. */
    const struct job_selection *selection; /* NULL if every job and step was searched for. */
    const struct merge_options *options;   /* Its pool must run batch_work(). */
    struct budget *budget;
    /* Told how each job went, with the listener's context. `failure` is NULL if it succeeded. */
    void (*job_done)(void *context, const struct merge_result *result, const char *failure);
};

/* Goes on past a job that fails. */
bool archive_merge(const struct archive *archive, const struct node_step_files *found,
                   struct error *error);

#endif
