/*
 * What to do about a node that gave no samples, because its file is empty or unreadable. Its step
 * may still be running, so this decides whether the input may be removed, whether the job file
 * lists the node as missing, and what the user is told. slurm/ending.h says whether the step is
 * over.
 */
#ifndef H5TOOLS_MERGE_UNFINISHED_H
#define H5TOOLS_MERGE_UNFINISHED_H

#include "h5tools/merge/merge.h"
#include "h5tools/slurm/ending.h"

/*
 * For a merge whose nodes have been read. Warns of the inputs that failed and counts them, adds
 * to the evidence for removing the empty ones, and fills in the plan's `missing`.
 */
bool unfinished_classify(struct merge *merge, struct error *error);

/* Before any node is read: what the job's files show of its end. */
bool unfinished_gather_evidence(struct merge *merge, struct ending_evidence *evidence,
                                struct error *error);

/* Before any node is read: whether all that the old file lists as unfinished is so still. */
bool unfinished_are_unchanged(struct merge *merge, bool *are_unchanged, struct error *error);

#endif
