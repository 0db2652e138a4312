/*
 * A worker's side of a scan. An errand holds everything that carries one job id: its files, its
 * Darshan logs and its accounting. The reply is a `struct reading`, with a record for each job that
 * those turn out to be.
 */
#ifndef H5TOOLS_SITE_READER_H
#define H5TOOLS_SITE_READER_H

#include "h5tools/base/pool.h"
#include "h5tools/site/logs.h"

/* The pool's context. Each worker has its own copy. */
struct reader {
    struct reading_options options;
    struct deputy deputy;
};

struct scan_errand {
    struct catalog_entry entry; /* It has no places if only Darshan knows the id. */
    stored_logs logs;
    struct accounting accounting;
    /* What earlier scans were told: an accounting for each part of the entry, and one for the logs.
     */
    struct packet stored_accounting;
};

void scan_errand_put(struct packet *packet, const struct scan_errand *errand);
void scan_errand_free(struct scan_errand *errand);
/* The other kind of errand: file_examine() of an entry's one file. */
void scan_examination_put(struct packet *packet, const struct catalog_entry *file);

pool_work scan_read;

#endif
