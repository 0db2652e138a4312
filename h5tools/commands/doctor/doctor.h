/* Explains why programs do or do not find the plugin. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_DOCTOR_H
#define H5TOOLS_COMMANDS_DOCTOR_DOCTOR_H

#include "h5tools/base/error.h"

#include <stdio.h>

/*
 * Writes the results of its checks and, unless all is well, the shell line that fixes the fault. It
 * tries that line out, which changes this process's environment. A fault clears `all_is_well`.
 */
bool doctor_examine(FILE *stream, bool *all_is_well, struct error *error);

#endif
