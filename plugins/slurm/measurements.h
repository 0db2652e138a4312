/*
 * The attributes in which the recorder and `h5prof record` leave what they measured of one step on
 * one node. docs/formats/attributes.md defines them.
 */
#ifndef PLUGINS_SLURM_MEASUREMENTS_H
#define PLUGINS_SLURM_MEASUREMENTS_H

#include <stdbool.h>
#include <stdint.h>

#define PEAK_MEMORY_ATTRIBUTE "Peak Memory Bytes"
#define CPU_TIME_ATTRIBUTE "CPU Microseconds"
#define END_STATE_ATTRIBUTE "End State"

/* Only `h5prof record` writes these. */
#define COMMAND_ATTRIBUTE "Command Name"
#define WALL_TIME_ATTRIBUTE "Wall Microseconds"
#define SCRIPT_START_ATTRIBUTE "Script Start Time"
#define NEEDED_MEMORY_ATTRIBUTE "Needed Memory Bytes"
#define COUNTED_MEMORY_ATTRIBUTE "Counted Memory Bytes"
#define EARLIER_PEAK_ATTRIBUTE "Earlier Peak Bytes"
#define TOUCHED_BEFORE_ATTRIBUTE "Bytes Touched Before"
#define TOUCHED_AFTER_ATTRIBUTE "Bytes Touched After"
#define LEFT_RUNNING_ATTRIBUTE "Left Running"
#define PROGRAMS_ATTRIBUTE "Programs"

/* A step's is the latest value that fits any of its tasks. */
enum end_state {
    END_UNKNOWN,
    END_COMPLETED,
    END_FAILED,
    END_CANCELLED,
    END_TIMEOUT,
    END_OUT_OF_MEMORY,
};

struct task_end {
    int status;          /* As from wait(). */
    bool was_terminated; /* It was told to end, so even a status of 0 is no success. */
    bool ran_out_of_memory;
    int64_t time, limit; /* Seconds since 1970: its end, and the job's time limit or 0. */
};

enum end_state end_state_of(struct task_end end);
/* Slurm's word for it. */
const char *end_state_name(enum end_state state);

#endif
