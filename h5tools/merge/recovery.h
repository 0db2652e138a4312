/*
 * What a merge makes of the recorder's journals. While a step may be running, its journal is left
 * alone. Once it is known to be over, the fuller of the journal and Slurm's file is the node's
 * input, and the other goes when that does. The journal of an earlier run goes into a backup of the
 * job file, where a requeue's other data goes. docs/reference/recorder.md states the rules.
 */
#ifndef H5TOOLS_MERGE_RECOVERY_H
#define H5TOOLS_MERGE_RECOVERY_H

#include "h5tools/merge/merge.h"

/* Before any node is read: settles the input of each node that has a journal. */
bool recovery_choose_inputs(struct merge *merge, struct error *error);

/* Once the job file is in place and unlocked. It starts merges of its own, so it may fork. */
bool recovery_keep_earlier_runs(struct merge *merge, struct error *error);

#endif
