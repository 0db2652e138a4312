/*
 * What is particular to a profile from `h5prof record`. It holds the commands that were recorded,
 * each as a numbered step, and the job may have done more than those.
 */
#ifndef H5TOOLS_ANALYSIS_COMMANDS_H
#define H5TOOLS_ANALYSIS_COMMANDS_H

#include "h5tools/analysis/gaps.h"
#include "h5tools/job/programs.h"

/* Sets `*programs` to NULL for any other profile. Otherwise the caller frees it. */
bool commands_read_programs(struct job *job, const struct outline *outline,
                            struct programs **programs, struct error *error);

/*
 * Whether the job has used nodes, processes, time or memory that the recorded commands do not
 * explain. Only accounting knows what followed the last of them. `programs` may be NULL.
 */
bool commands_leave_work_out(const struct outline *outline, const struct job_facts *facts,
                             const struct programs *programs);

/* Whether the script ran for so long outside them that it may have needed more CPUs there. */
bool commands_may_hide_load(const struct outline *outline, const struct job_facts *facts);

/* The most bytes that the job may have held on one node before one of them. Otherwise 0. */
double commands_earlier_memory(const struct outline *outline);

/* Whether they ran in a job of Slurm's, whose script may hold more than they do. */
bool commands_are_in_script(const struct outline *outline, const struct job_facts *facts);

/* The length of a profile of one command, which its rows give only in whole seconds. Or NaN. */
double commands_exact_seconds(const struct outline *outline);

#endif
