/* Which job a command means if it is given none: the user's last. */
#ifndef H5TOOLS_COMMANDS_LAST_JOB_H
#define H5TOOLS_COMMANDS_LAST_JOB_H

#include "h5tools/commands/input.h"

/* Gives it as -j takes it. Accounting decides, or else the newest of the user's profiles does. */
bool last_job_find(struct input_options *input, struct job_label *last, struct error *error);

#endif
