/*
 * What a merge stores of Slurm's accounting. It dates the job's latest run by its batch step, finds
 * that run among sacct's, and has its facts take the place of those in the old job file.
 */
#ifndef H5TOOLS_MERGE_FACTS_H
#define H5TOOLS_MERGE_FACTS_H

#include "h5tools/merge/merge.h"

/* Before any node is read. It changes the plan's annotations, and says so in `learns_facts`. */
bool facts_annotate(struct merge *merge, struct error *error);

#endif
