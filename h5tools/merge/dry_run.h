/*
 * Looking inside inputs without reading their rows or writing anything: for --dry-run, and to check
 * the names in --tolerance before a merge starts.
 */
#ifndef H5TOOLS_MERGE_DRY_RUN_H
#define H5TOOLS_MERGE_DRY_RUN_H

#include "h5tools/merge/merge.h"

/* Tells the listener what would be merged, left out and backed up. */
bool dry_run_list(struct merge *merge, struct error *error);

/* Fails unless each name in the tolerance means a float in some input. It may fork. */
bool dry_run_check_tolerance(const struct node_step_files *inputs,
                             const struct merge_options *options, struct error *error);

#endif
