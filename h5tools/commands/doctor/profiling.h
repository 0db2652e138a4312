/* What an ordinary user needs to know of a site: whether it profiles jobs, and how often. */
#ifndef H5TOOLS_COMMANDS_DOCTOR_PROFILING_H
#define H5TOOLS_COMMANDS_DOCTOR_PROFILING_H

#include <stdio.h>

/* It reads Slurm's configuration. It is no fault if the site does not profile jobs. */
void profiling_describe(FILE *stream);

#endif
