/* The options by which merge and repack say how to store values. */
#ifndef H5TOOLS_COMMANDS_STORAGE_OPTIONS_H
#define H5TOOLS_COMMANDS_STORAGE_OPTIONS_H

#include "h5tools/commands/options.h"

/* A command numbers its own long options from STORAGE_OPTION_END. */
enum {
    STORAGE_OPTION_CODEC = OPTION_LONG_ONLY,
    STORAGE_OPTION_TOLERANCE,
    STORAGE_OPTION_END,
};

/* clang-format off */
#define STORAGE_LONG_OPTIONS                                  \
    {"codec", required_argument, NULL, STORAGE_OPTION_CODEC}, \
    {"tolerance", required_argument, NULL, STORAGE_OPTION_TOLERANCE}
/* clang-format on */

#define STORAGE_HELP                                                                             \
    "      --codec prof|gzip   gzip is larger, but needs no plugin (default: $H5PROF_CODEC, or " \
    "prof)\n"                                                                                    \
    "      --tolerance FIELD=BOUND,...  let these floats change by up to BOUND, to save space\n"

struct storage_options {
    const char *codec, *tolerance;
};

/* For the `default:` of a switch on cli_next_option(). False is wrong usage, and explained. */
static inline bool storage_take_option(struct storage_options *storage, int option)
{
    if (option == STORAGE_OPTION_TOLERANCE)
        return cli_take_list("--tolerance", &storage->tolerance);
    if (option == STORAGE_OPTION_CODEC)
        storage->codec = optarg;
    return option != OPTION_WRONG;
}

#endif
