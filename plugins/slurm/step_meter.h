/*
 * Measures the step that this slurmstepd serves: its peak of memory, its CPU time, and how it
 * ended. It reads only the kernel's files about the step's cgroup, and nothing that a user can
 * write.
 */
#ifndef PLUGINS_SLURM_STEP_METER_H
#define PLUGINS_SLURM_STEP_METER_H

#include "plugins/slurm/measurements.h"

/* A number is -1 where it could not be measured. */
struct step_measurements {
    int64_t peak_memory, cpu_microseconds;
    enum end_state state;
};

/* Starts a thread that follows the cgroup. */
void step_meter_start(void);
/* Call it as each task ends. Slurm removes the cgroup before it ends the step's profile. */
void step_meter_look(void);
/* `status` is as from wait(), and `limit` as in struct task_end. */
void step_meter_add_task(int status, int64_t limit);
struct step_measurements step_meter_finish(void);

#endif
