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

/* Gathers what the job's files show about its end. Call it before any node is read. */
bool unfinished_gather_evidence(struct merge *merge, struct ending_evidence *evidence,
                                struct error *error);

/* Whether each node that the old file lists as unfinished still is. Call it before any is read. */
bool unfinished_are_unchanged(struct merge *merge, bool *are_unchanged, struct error *error);

#endif
