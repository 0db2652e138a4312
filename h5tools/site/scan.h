/*
 * Bringing a database up to date with the files under some paths. The catalog's entries go by in
 * rounds. Each gets a stamp from its files' sizes and times, and one whose stamp is not in the
 * database goes to a worker. So a second scan opens only what is new or has changed.
 */
#ifndef H5TOOLS_SITE_SCAN_H
#define H5TOOLS_SITE_SCAN_H

#include "h5tools/site/database.h"
#include "h5tools/site/reader.h"
#include "h5tools/slurm/accounting_source.h"

struct scan_request {
    char *const *paths; /* Ends in NULL. NULL means the site's folders. */
    struct scan_filter filter;
    struct reader reader; /* The pool's context. */
    size_t workers;
    struct accounting_source *sacct;
    unreadable_callback *on_unreadable;
    void *context;
    struct progress *progress;
};

/* The pool's work is scan_read(). What is stored before a failure stays. */
bool scan_run(struct scan_request *request, struct pool *pool, struct database *database,
              struct error *error);

#endif
