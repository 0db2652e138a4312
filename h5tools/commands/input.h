/* The options by which extract, item, info and report name what they read. */
#ifndef H5TOOLS_COMMANDS_INPUT_H
#define H5TOOLS_COMMANDS_INPUT_H

#include "h5tools/commands/accounting.h"
#include "h5tools/job/table.h"

/* clang-format off */
#define INPUT_OPTIONS(input)                                                                    \
    {'j', "job", "JOB[.STEP]", "in place of INPUT: job_JOB.h5 and the job's unmerged files",    \
     AS_LIST(&(input)->job_list)},                                                                   \
    {'p', "profile-dir", "DIR", "where to look for them (default: Slurm's ProfileHDF5Dir)",     \
     AS_TEXT(&(input)->request.folder)},                                                        \
    {0, "user", "USER", "look in this user's folder only", AS_TEXT(&(input)->request.user)},    \
    {'N', "nodes", "NODES", "only these nodes, such as n[01-04],gpu7",                          \
     AS_LIST(&(input)->request.nodes)},                                                         \
    {0, "step", "STEP", "only these steps, such as 0 or batch,2", AS_LIST(&(input)->request.steps)},\
    ACCOUNTING_OPTIONS(&(input)->sacct)
/* clang-format on */

/* Start from {.sacct.say = cli_say}. */
struct input_options {
    const char *job_list;
    struct job_request request;
    bool tells_of_running; /* The command's own output says that a job is running. */
    /* Otherwise accounting serves only -j. With this, the command must free `sacct.known`. */
    bool keeps_accounting;
    struct accounting_source sacct;
};

/*
 * Takes INPUT from argv[optind] and opens it, warning of each unreadable file. Any status but
 * EXIT_DONE has been explained, and is the command's own.
 */
enum exit_status input_open(struct input_options *input, int argc, char **argv, struct job **job);

/* Warns of each node-step file that was left out, and says so if the job is running. */
void input_name_unread(const struct job *job);

/* Closes the job, prints the error unless `succeeded`, and gives the exit status. */
enum exit_status input_finish(struct job *job, bool succeeded, const struct error *error);

#endif
