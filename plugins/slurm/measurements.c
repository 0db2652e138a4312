#include "plugins/slurm/measurements.h"

#include <sys/wait.h>

/* The clocks of a node and of the controller may differ. */
#define TIME_LIMIT_SLACK_SECONDS 5

enum end_state end_state_of(struct task_end end)
{
    if (end.ran_out_of_memory)
        return END_OUT_OF_MEMORY;
    if (end.was_terminated || WIFSIGNALED(end.status))
        return end.limit > 0 && end.time + TIME_LIMIT_SLACK_SECONDS >= end.limit ? END_TIMEOUT
                                                                                 : END_CANCELLED;
    return WEXITSTATUS(end.status) == 0 ? END_COMPLETED : END_FAILED;
}

const char *end_state_name(enum end_state state)
{
    static const char *const names[] = {
        [END_UNKNOWN] = "",        [END_COMPLETED] = "COMPLETED",
        [END_FAILED] = "FAILED",   [END_CANCELLED] = "CANCELLED",
        [END_TIMEOUT] = "TIMEOUT", [END_OUT_OF_MEMORY] = "OUT_OF_MEMORY",
    };
    return names[state];
}
