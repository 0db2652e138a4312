/* Runs a command as if nothing stood between it and the caller, and has it recorded. */
#ifndef H5TOOLS_RECORD_WRAPPER_H
#define H5TOOLS_RECORD_WRAPPER_H

#include "h5tools/record/order.h"

/*
 * Returns the command's status as wait() gives it, whatever became of the recording. By then all
 * signals are blocked, and all descriptors but standard error are closed.
 */
int wrapper_run(const struct record_order *order);
/* Becomes the command, unrecorded. If that fails, it returns a status of the same kind. */
int wrapper_step_aside(const struct record_order *order);

#endif
