/*
 * Putting records into the database, where a job must stand once however often it is read. A record
 * takes the place of the stored row of the same job, as when the job has gone on running, been
 * merged, moved or requeued, unless that row shows more. claims.h decides both.
 */
#ifndef H5TOOLS_SITE_STORE_H
#define H5TOOLS_SITE_STORE_H

#include "h5tools/analysis/reading.h"
#include "h5tools/site/database.h"
#include "h5tools/slurm/accounting_source.h"

/* What was read, so that a later scan can tell whether it has changed. */
struct stamps {
    int64_t files;      /* With the logs and the settings. */
    int64_t accounting; /* 0 if there was none to hand. */
};

/* Call it within a transaction. It also marks the jobs as seen, and makes their paths absolute. */
bool store_reading(struct database *database, const struct catalog_entry *entry,
                   struct stamps stamps, struct reading *reading, int64_t settings_key,
                   struct error *error);

/* `place` is as in `struct read_job`. */
bool store_seen(struct database *database, int64_t key, const struct catalog_entry *entry,
                size_t place, struct error *error);

/*
 * For stored jobs whose end accounting has not told of: takes their names, states and arrays from
 * it now. Their figures and flags stay, since only their files can judge them again.
 */
bool store_late_accounting(struct database *database, const struct scan_filter *filter,
                           struct accounting_source *sacct, struct error *error);

#endif
