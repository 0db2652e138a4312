/*
 * Putting records into the database, where a job has one row however often it is read. If the job
 * has run on, or was merged, moved or requeued, its new record replaces its row, unless the row
 * shows more of the job. claims.h decides whether the two are one job, and which of them stays.
 */
#ifndef H5TOOLS_SITE_STORE_H
#define H5TOOLS_SITE_STORE_H

#include "h5tools/analysis/reading.h"
#include "h5tools/site/claims.h"
#include "h5tools/site/database.h"
#include "h5tools/slurm/accounting_source.h"

/* Fingerprints of what was read, by which a later scan can tell whether it has changed. */
struct stamps {
    int64_t files;      /* It also covers the Darshan logs and the settings. */
    int64_t accounting; /* 0 if there was none to hand. */
};

/* Call it within a transaction. It also marks the jobs as seen, and makes their paths absolute. */
bool store_reading(struct database *database, const struct catalog_entry *entry,
                   struct stamps stamps, struct reading *reading, int64_t settings_key,
                   struct error *error);

/* `place` is as in `struct read_job`. */
bool store_seen(struct database *database, int64_t key, const struct catalog_entry *entry,
                size_t place, struct error *error);

/* As the table `settings` has them. */
struct thresholds_text {
    char text[THRESHOLD_COUNT * 48];
};

struct thresholds_text thresholds_text(const struct thresholds *thresholds);
/* The key of these thresholds and this release in that table. Call it within a transaction. */
int64_t store_settings(struct database *database, const struct thresholds *thresholds);

struct stored_run {
    int64_t key; /* 0 if the run has no row. */
    bool stays;  /* It is a profile's, or accounting has nothing to add to it. */
};

/*
 * The row of a run that accounting lists. `may_be_shifted` says that the run is the only one of its
 * id, and that its times may be those of another zone.
 */
struct stored_run store_find_run(struct database *database, const struct claim *run,
                                 bool is_running, bool may_be_shifted, int64_t settings_key);

/*
 * Asks accounting about the stored jobs whose final state is unknown, and updates their names,
 * states and arrays. Their figures and flags stay, since those can be worked out only from the
 * files.
 */
bool store_late_accounting(struct database *database, const struct scan_filter *filter,
                           struct accounting_source *sacct, struct error *error);

#endif
