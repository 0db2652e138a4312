/* getopt_long, with its failures turned into one line. */
#ifndef H5TOOLS_COMMANDS_OPTIONS_H
#define H5TOOLS_COMMANDS_OPTIONS_H

#include "h5tools/commands/command.h"

#include <getopt.h>

enum {
    OPTIONS_END = -1,
    OPTION_WRONG = '?',     /* Has been reported: return EXIT_USAGE. */
    OPTION_LONG_ONLY = 256, /* The first value for options that have no letter. */
};

/*
 * Returns the `val` of the next option, with its value in `optarg`. A `val` below OPTION_LONG_ONLY
 * is also the option's letter. After OPTIONS_END, the operands start at argv[optind].
 */
int cli_next_option(int argc, char **argv, const struct option *options);

/*
 * Keeps `optarg` for an option that takes a list. A second list would silently replace the first,
 * so it is wrong usage: false, and reported.
 */
bool cli_take_list(const char *option_name, const char **list);

#endif
