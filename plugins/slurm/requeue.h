/* Keeps the files of a requeued job's earlier run, which Slurm would overwrite. */
#ifndef PLUGINS_SLURM_REQUEUE_H
#define PLUGINS_SLURM_REQUEUE_H

/*
 * Call it from a job's prolog, whose environment names the job. If the job is starting again, this
 * node's files of it get new names. A failure goes to the node's log.
 */
void requeue_save_earlier_run(void);

#endif
