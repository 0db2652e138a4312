/* How a run ended. Samples cannot tell, so it takes accounting, or the recorded end of a step. */
#ifndef H5TOOLS_ANALYSIS_OUTCOME_H
#define H5TOOLS_ANALYSIS_OUTCOME_H

#include "h5tools/slurm/facts.h"

/* For the job and its steps together: the last value in this list that fits any of them. */
enum run_outcome {
    OUTCOME_UNKNOWN, /* Or it has not ended. */
    OUTCOME_COMPLETED,
    OUTCOME_FAILED, /* It exited by itself. Those below were killed. */
    OUTCOME_KILLED,
    OUTCOME_TIMEOUT,
    OUTCOME_PROBABLY_OUT_OF_MEMORY,
    OUTCOME_OUT_OF_MEMORY,
};

/* `ended_over_limit` says that a step ended just as a node's memory had passed its limit. */
enum run_outcome outcome_of(const struct job_facts *facts, bool ended_over_limit);

/* Of two of Slurm's states, the one whose outcome is later in that list. Either may be empty. */
const char *worse_state(const char *one, const char *other);

static inline bool outcome_is_lack_of_memory(enum run_outcome outcome)
{
    return outcome >= OUTCOME_PROBABLY_OUT_OF_MEMORY;
}

#endif
