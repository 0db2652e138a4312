#include "h5tools/analysis/outcome.h"

#include <string.h>
#include <sys/param.h>

static enum run_outcome outcome_of_state(const char *state)
{
    return !state_is_final(state)                ? OUTCOME_UNKNOWN
           : strcmp(state, "COMPLETED") == 0     ? OUTCOME_COMPLETED
           : strcmp(state, "FAILED") == 0        ? OUTCOME_FAILED
           : strcmp(state, "TIMEOUT") == 0       ? OUTCOME_TIMEOUT
           : strcmp(state, "OUT_OF_MEMORY") == 0 ? OUTCOME_OUT_OF_MEMORY
                                                 : OUTCOME_KILLED;
}

const char *worse_state(const char *one, const char *other)
{
    return outcome_of_state(other) > outcome_of_state(one) ? other : one;
}

enum run_outcome outcome_of(const struct job_facts *facts, bool ended_over_limit)
{
    const enum run_outcome job = outcome_of_state(facts->state);
    /* A step with a time limit of its own says nothing of the job's. */
    const enum run_outcome own = outcome_of_state(facts->step_state);
    const enum run_outcome step = own == OUTCOME_TIMEOUT ? OUTCOME_KILLED : own;
    const enum run_outcome outcome = MAX(job, step);
    /* Where Slurm itself enforces memory, with OverMemoryKill, it records an ordinary failure. */
    return ended_over_limit && (outcome == OUTCOME_FAILED || outcome == OUTCOME_KILLED)
               ? OUTCOME_PROBABLY_OUT_OF_MEMORY
               : outcome;
}
