/*
 * Removing the inputs of a finished merge, where removable.h allows it. h5prof-mpi postpones this
 * until all its merges are done, and then also checks that the job file has not changed since.
 */
#ifndef H5TOOLS_MERGE_REMOVAL_H
#define H5TOOLS_MERGE_REMOVAL_H

#include "h5tools/merge/budget.h"
#include "h5tools/merge/merge.h"

/* Removes the merged inputs now, or adds them to `options->postponed_removals`. */
bool removal_start(struct merge *merge, struct error *error);
/* Removes those that were postponed, and adds their size to `saved_bytes`. Failures are warned of.
 */
bool removal_finish(const struct merge_options *options, struct budget *budget,
                    double *saved_bytes);
/* For a journal that holds nothing, and so needs no job file. */
void removal_of_empty(const struct merge_options *options, const char *path,
                      const struct file_stamp *stamp, const struct removal_evidence *evidence);

#endif
