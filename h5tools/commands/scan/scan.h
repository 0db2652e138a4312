/* Judges every job under some paths, one at a time, and keeps a short record of each. */
#ifndef H5TOOLS_COMMANDS_SCAN_SCAN_H
#define H5TOOLS_COMMANDS_SCAN_SCAN_H

#include "h5tools/analysis/record.h"

struct scan_request {
    char *const *paths;               /* Ends in NULL. NULL means the site's folders. */
    const struct job_selection *jobs; /* NULL selects all. */
    const char *user;                 /* Likewise. */
    double since;                     /* Jobs that ended earlier are left out. */
    struct thresholds thresholds;
    unreadable_callback *on_unreadable;
    void *context;
    struct progress *progress;
};

struct scanned_job {
    struct job_record record;
    bool has_incomplete_log; /* Darshan's figures are then lower bounds. */

    enum job_origin {
        ORIGIN_PROFILE,
        ORIGIN_DARSHAN,
    } origin;
    struct darshan_log log; /* Until the job's logs are added up. */
};

struct scan {
    ARRAY(struct scanned_job) jobs; /* Worst first. */
};

/* Free the scan whether or not this succeeds. */
bool scan_run(const struct scan_request *request, struct scan *scan, struct error *error);
void scan_free(struct scan *scan);

/* Leaves one record for each job: judges each job's Darshan logs together. */
bool scan_combine(struct scan *scan, const struct scan_request *request, struct error *error);
void scanned_job_free(struct scanned_job *job);

#endif
