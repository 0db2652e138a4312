/* The options by which extract, item, info and report name what they read. */
#ifndef H5TOOLS_COMMANDS_INPUT_H
#define H5TOOLS_COMMANDS_INPUT_H

#include "h5tools/commands/options.h"
#include "h5tools/job/profile.h"

/* A command numbers its own long options from INPUT_OPTION_END. */
enum {
    INPUT_OPTION_USER = OPTION_LONG_ONLY,
    INPUT_OPTION_STEP,
    INPUT_OPTION_END,
};

/* clang-format off */
#define INPUT_LONG_OPTIONS                                \
    {"job", required_argument, NULL, 'j'},                \
    {"profile-dir", required_argument, NULL, 'p'},        \
    {"user", required_argument, NULL, INPUT_OPTION_USER}, \
    {"nodes", required_argument, NULL, 'N'},              \
    {"step", required_argument, NULL, INPUT_OPTION_STEP}
/* clang-format on */

#define INPUT_HELP                                                                           \
    "  -j, --job JOB[.STEP]    in place of INPUT: job_JOB.h5 and the job's unmerged files\n" \
    "  -p, --profile-dir DIR   where to look for them (default: Slurm's ProfileHDF5Dir)\n"   \
    "      --user USER         look in this user's folder only\n"                            \
    "  -N, --nodes NODES       only these nodes, such as n[01-04],gpu7\n"                    \
    "      --step STEP         only these steps, such as 0 or batch,2\n"

/* Start from {0}. */
struct input_options {
    const char *job;
    struct profile_request request;
};

/* For the `default:` of a switch on cli_next_option(). False is wrong usage, and explained. */
bool input_take_option(struct input_options *input, int option);

/*
 * Takes INPUT from argv[optind] and opens it, warning of each unreadable file. Any status but
 * EXIT_DONE has been explained, and is the command's own.
 */
enum exit_status input_open(struct input_options *input, int argc, char **argv,
                            struct profile **profile);

/* Closes the profile, prints the error unless `succeeded`, and gives the exit status. */
enum exit_status input_finish(struct profile *profile, bool succeeded, const struct error *error);

#endif
