/*
 * Putting records into the database, where a job must stand once however often it is read.
 *
 * A record takes the place of a stored one with its id if their times overlap, as when a job has
 * gone on running, been merged or been moved; or if they are one user's and less than a week apart,
 * as after a requeue. Otherwise the id has come round again, and both stay. A record that shows
 * less than the stored one, such as that of a leftover file, changes nothing.
 */
#ifndef H5TOOLS_SITE_STORE_H
#define H5TOOLS_SITE_STORE_H

#include "h5tools/site/database.h"
#include "h5tools/site/reader.h"
#include "h5tools/slurm/accounting_source.h"

/* What was read, so that a later scan can tell whether it has changed. */
struct stamps {
    int64_t files;      /* With the logs and the settings. */
    int64_t accounting; /* 0 if there was none to hand. */
};

/* Call it within a transaction. It also marks the jobs as seen. */
bool store_reply(struct database *database, const struct catalog_entry *entry, struct stamps stamps,
                 const struct scan_reply *reply, int64_t settings_key, struct error *error);

/* `place` is as in `struct scanned_job`. */
bool store_seen(struct database *database, int64_t key, const struct catalog_entry *entry,
                size_t place, struct error *error);

/*
 * For stored jobs whose end accounting has not told of: takes their names, states and arrays from
 * it now. Their figures and flags stay, since only their files can judge them again.
 */
bool store_late_accounting(struct database *database, const struct scan_filter *filter,
                           struct accounting_source *sacct, struct error *error);

#endif
