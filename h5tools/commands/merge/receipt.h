/* The proof that lets inputs be removed: which files, as they were, went into which job file. */
#ifndef H5TOOLS_COMMANDS_MERGE_RECEIPT_H
#define H5TOOLS_COMMANDS_MERGE_RECEIPT_H

#include "h5tools/commands/merge/plan.h"

/* Removes the plan's merged inputs now, under the caller's lock, or adds to `options->receipts`. */
bool remove_merged_inputs(const struct plan *plan, const struct destination *destination,
                          const struct merge_options *options, struct error *error);

#endif
