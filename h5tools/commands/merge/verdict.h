/*
 * The verdict on each node that gave no samples: whether its input may be removed, whether the job
 * file lists it as missing, and what the user is told. slurm/ending.h decides if its step is over.
 */
#ifndef H5TOOLS_COMMANDS_MERGE_VERDICT_H
#define H5TOOLS_COMMANDS_MERGE_VERDICT_H

#include "h5tools/commands/merge/crew.h"
#include "h5tools/commands/merge/plan.h"
#include "h5tools/commands/merge/task.h"

struct hearing {
    struct plan *plan;
    const struct merge_job *job;
    const struct merge_options *options;
    struct crew *crew;
    struct task old_file; /* A task that names the old job file. */
};

/*
 * For a plan whose nodes have been read. Warns of the inputs that failed and counts them, marks
 * those that must stay, and fills in `plan->missing`.
 */
bool verdicts_reach(const struct hearing *hearing, struct merge_result *result,
                    struct error *error);

/* Before any node is read: whether all that the old file lists as unfinished is so still. */
bool verdicts_stand(const struct hearing *hearing, bool *stand, struct error *error);

#endif
