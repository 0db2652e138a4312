/* Reading the records of several jobs that get one answer: an array, or a list of jobs or files. */
#ifndef H5TOOLS_COMMANDS_MEMBERS_H
#define H5TOOLS_COMMANDS_MEMBERS_H

#include "h5tools/analysis/job_record.h"
#include "h5tools/commands/input.h"

/* Start from {0}. */
struct members {
    ARRAY(struct job_record) jobs; /* Empty if the input is a single job. */
    size_t absent;
};

/*
 * Reads the jobs if `paths`, which ends in NULL, or else -j, names several. For any status but
 * EXIT_DONE, the error has been printed. Free the members either way.
 */
enum exit_status members_read(struct input_options *input, char *const *paths,
                              const struct thresholds *thresholds, struct members *members);
void members_free(struct members *members);

#endif
