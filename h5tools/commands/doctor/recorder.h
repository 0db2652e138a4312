/* Checks Slurm's configuration for the recorder, before a restart puts it to the test. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_RECORDER_H
#define H5TOOLS_COMMANDS_DOCTOR_RECORDER_H

#include <stdbool.h>
#include <stdio.h>

/* Whether slurm.conf can be read, and switches the recorder on. */
bool recorder_is_configured(void);

/* Writes a line for each check, and returns whether all of them passed. */
bool recorder_examine(FILE *stream);

#endif
