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

/* Whether the job is known to have done work that was not recorded. `programs` may be NULL. */
bool commands_leave_work_out(const struct outline *outline, const struct job_facts *facts,
                             const struct programs *programs);

/* Whether they ran in a job of Slurm's, whose script may hold more than they do. */
bool commands_are_in_script(const struct outline *outline, const struct job_facts *facts);

/*
 * Where Slurm kills a job by its own samples, they count mapped files, and may count shared pages
 * once for each process. This is the most bytes by which that passed the true peak on one node.
 */
double commands_polled_excess(const struct outline *outline);

/* The length of a profile of one command, which its rows give only in whole seconds. Or NaN. */
double commands_exact_seconds(const struct outline *outline);

#endif
