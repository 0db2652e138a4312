/*
 * The jobs that only accounting knows, since they were not profiled or their profile cannot be
 * read. Without them, the page would present a part of the cluster as the whole. Each of their runs
 * is a row of `jobs` with no path, which is replaced if a profile of that run turns up.
 */
#ifndef H5TOOLS_SITE_UNPROFILED_H
#define H5TOOLS_SITE_UNPROFILED_H

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/site/database.h"
#include "h5tools/slurm/accounting_source.h"

struct unprofiled_request {
    struct accounting_source *sacct;
    const struct thresholds *thresholds;
    /* Whether to run sacct, and for which time. All of a saved text is taken in any case. */
    bool may_ask;
    struct period period; /* With no start, it goes on from the last listing. */
    /* Then the job of each listed run is marked as seen, even if its files have gone. */
    bool is_for_page;
};

/* Call it once the profiles are stored. */
bool unprofiled_store(struct database *database, const struct unprofiled_request *request,
                      struct error *error);

/*
 * The first stretch of over a day within `span` for which accounting has not listed the jobs. It
 * is empty if there is none. With `only_seen`, earlier scans' listings do not count.
 */
struct period unprofiled_first_gap(struct database *database, struct period span, bool only_seen);

#endif
