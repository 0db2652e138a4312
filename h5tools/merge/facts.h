/*
 * What a merge stores of Slurm's accounting. It dates the job's latest run by its batch step, finds
 * that run among sacct's, and replaces the facts in the old job file with that run's.
 */
#ifndef H5TOOLS_MERGE_FACTS_H
#define H5TOOLS_MERGE_FACTS_H

#include "h5tools/merge/merge.h"

/* Call it before any node is read. If it changes the plan's annotations, it sets `learns_facts`. */
bool facts_annotate(struct merge *merge, struct error *error);

#endif
