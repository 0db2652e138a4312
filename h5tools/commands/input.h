/* The options by which extract, item, info and report name what they read. */
#ifndef H5TOOLS_COMMANDS_INPUT_H
#define H5TOOLS_COMMANDS_INPUT_H

#include "h5tools/commands/accounting.h"
#include "h5tools/job/finder.h"

/* clang-format off */
#define INPUT_OPTIONS(input)                                                                    \
    {'j', "job", "JOB[.STEP]", "in place of INPUT: job_JOB.h5 and the job's unmerged files",    \
     AS_LIST(&(input)->job_list)},                                                                   \
    {'p', "profile-dir", "DIR", "where to look for them (default: Slurm's ProfileHDF5Dir)",     \
     AS_TEXT(&(input)->search.folder)},                                                        \
    {0, "user", "USER", "look in this user's folder only", AS_TEXT(&(input)->search.user)},    \
    {'N', "nodes", "NODES", "only these nodes, such as n[01-04],gpu7",                          \
     AS_LIST(&(input)->search.request.nodes)},                                                         \
    {0, "step", "STEP", "only these steps, such as 0 or batch,2", AS_LIST(&(input)->search.request.steps)},\
    ACCOUNTING_OPTIONS(&(input)->sacct)
/* clang-format on */

/* Start from {.sacct.say = cli_say}. */
struct input_options {
    const char *job_list;
    struct job_search search;
    const char *output; /* The file that the command will write, if it has one. */
    /*
     * If set, accounting is loaded for the command's own use and not only for -j, and the command
     * must free `sacct.known`.
     */
    bool keeps_accounting;
    bool needs_no_profile; /* The command can answer for a whole job from accounting alone. */
    struct accounting_source sacct;
};

/*
 * Takes INPUT from argv[optind] and opens it, warning of each unreadable file. For any status but
 * EXIT_DONE, the error has been printed, and the command should end with that status.
 */
enum exit_status input_open(struct input_options *input, int argc, char **argv, struct job **job);

/* The same in steps, for a command that reads several inputs, or leaves the reading to a deputy. */

/* Start from {0}. It must not move once it is found. */
struct found_input {
    struct job_selection jobs;
    struct job_request selection;
    struct catalog_entry entry;
    catalog_jobs all; /* Filled in when it is opened. The last is the job to read. */
    bool is_absent;   /* It has no profile, which only `needs_no_profile` allows. */
    struct error why_absent;
};

/* It opens no profile. Free the result either way. */
enum exit_status input_find(struct input_options *input, int count, char **operands,
                            struct found_input *found);
/* The job's id, for asking accounting. That of a file may show only inside it. 0 if unknown. */
uint32_t found_input_id(const struct found_input *found);
/*
 * If root is about to read users' files, this returns in a process that has their owner's ids. With
 * an `output`, that is a child, and root stays behind to put the output in place.
 */
enum exit_status input_act_for_owner(const struct found_input *found, size_t count,
                                     const char *output);
enum exit_status input_open_found(struct found_input *found, struct job **job);
void found_input_free(struct found_input *found);

/* Warns of each node-step file that was left out, and says so if the job is running. */
void input_name_unread(const struct job *job);

/* Closes the job, prints the error unless `succeeded`, and gives the exit status. */
enum exit_status input_finish(struct job *job, bool succeeded, const struct error *error);

/*
 * For a command that gives advice, which needs to know how the job ended. With no path and no -p,
 * the job is one of this cluster's, so its accounting is asked even without --sacct.
 */
void input_choose_accounting(struct input_options *input, int path_count);

#endif
