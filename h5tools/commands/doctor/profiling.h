/* What an ordinary user needs to know of a site: whether it profiles jobs, and how often. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_PROFILING_H
#define H5TOOLS_COMMANDS_DOCTOR_PROFILING_H

#include <stdio.h>

/* It reads Slurm's configuration. A site that does not profile has no fault. */
void profiling_describe(FILE *stream);

#endif
