/* Tells whether the process that recorded a journal still exists, where that can be known. */
#ifndef PLUGINS_SLURM_PROCESS_H
#define PLUGINS_SLURM_PROCESS_H

#include "plugins/slurm/journal.h"

/* A process id means something only within one boot of one kernel, and one namespace. */
struct pid_scope {
    char boot_id[37];       /* "" if unknown. */
    uint64_t pid_namespace; /* 0 if unknown. */
};

struct pid_scope own_pid_scope(void);

/* False for a process that lives, and for one of another scope. */
bool recorder_is_gone(const struct journal_step *step);

#endif
