/*
 * Removing the inputs of a finished merge. An input goes only while the job file's lock is held,
 * and only if it is still the file that was read. h5prof-mpi postpones this to the end of its run,
 * so the job file too must then be as the merge left it.
 */
#ifndef H5TOOLS_MERGE_REMOVAL_H
#define H5TOOLS_MERGE_REMOVAL_H

#include "h5tools/merge/merge.h"

/* Removes the merged inputs now, or adds them to `options->postponed_removals`. */
bool removal_start(const struct merge *merge, struct error *error);
/* Removes those that were postponed. Failures are warned of. */
bool removal_finish(const struct merge_options *options);

#endif
