/*
 * The step that this process records. A slurmstepd serves one step, so there is one recording.
 *
 * The functions that take `slurm` pass the call on to that plugin and return its answer, whatever
 * becomes of the journal. Only the first failure in a step is logged.
 */
#ifndef PLUGINS_SLURM_RECORDING_H
#define PLUGINS_SLURM_RECORDING_H

#include "plugins/slurm/host.h"
#include "plugins/slurm/journal.h"

int recording_start(const struct slurm_plugin *slurm, void *step);
int64_t recording_add_group(const struct slurm_plugin *slurm, const char *name);
int recording_add_table(const struct slurm_plugin *slurm, const char *name, int64_t parent,
                        void *fields);
int recording_add_row(const struct slurm_plugin *slurm, int table, void *row, time_t time);
int recording_end(const struct slurm_plugin *slurm);
/* For a launch that failed, after which Slurm does not end the step itself. */
void recording_end_if_open(const struct slurm_plugin *slurm);

/*
 * These two may be called before recording_start(). A fact's name is not copied, but its text is.
 */
void recording_add_fact(const struct journal_attribute *fact);
void recording_set_interval(const char *seconds);

/* `status` is as from wait(). */
void recording_add_task_exit(int status);

/* The facts that Slurm tells only to a task, after its process has forked from ours. */
enum task_fact {
    FACT_JOB_START_TIME,
    FACT_JOB_END_TIME,
    FACT_RESTART_COUNT,
    TASK_FACT_COUNT
};

/* Call it in the task's process. A positive number reaches the journal with the step's next row. */
void recording_send_fact(enum task_fact fact, int64_t number);

/* Logs a failure, unless one has been logged. `cause` is an errno, or 0. */
void recording_complain(const char *what, int cause);

#endif
