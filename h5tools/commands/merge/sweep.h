/* `merge --all`: one job of a profile tree, merged into its user's folder. */
#ifndef H5TOOLS_COMMANDS_MERGE_SWEEP_H
#define H5TOOLS_COMMANDS_MERGE_SWEEP_H

#include "h5tools/commands/merge/merge.h"

/* One job's files from one user's folder. */
struct sweep_job {
    const struct node_step_file *files;
    size_t count;
};

/* A copy that does not depend on the original. Free it with node_step_files_free(). */
bool sweep_job_copy(struct sweep_job job, struct node_step_files *copy, struct error *error);

/* Whether none of the files has been written to for `seconds`. */
bool sweep_job_is_quiet(struct sweep_job job, uint64_t seconds);

/* Creates `folder` if it is missing. Its parent must exist. */
bool sweep_prepare(const char *folder, struct error *error);

/* Writes `folder`/<user>/job_<id>.h5. A new user's folder is like the one that holds the inputs. */
bool sweep_merge(struct sweep_job job, const char *folder, const struct merge_options *options,
                 struct merge_result *result, struct error *error);

#endif
