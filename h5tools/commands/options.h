/*
 * The option table. A command lists its options once, each with the place that its value goes to:
 *
 *     const struct cli_option options[] = {
 *         {'o', "output", "FILE", "write to FILE", AS_TEXT(&path)},
 *         {0, "exact", NULL, "every digit of each double", AS_FLAG(&exact)},
 *         {0},
 *     };
 *
 * Parsing and --help come from the table, and the man page and bash completion come from the help.
 * Completion goes by the value's name: it offers the words of "a|b|c", and knows DIR, USER and
 * SERIES.
 */
#ifndef H5TOOLS_COMMANDS_OPTIONS_H
#define H5TOOLS_COMMANDS_OPTIONS_H

#include "h5tools/commands/command.h"

#include <getopt.h>

/* Converts an option's value. The option's name is put before its error. */
typedef bool option_parser(const char *text, void *target, struct error *error);

struct cli_option {
    char letter; /* 0 if it has only a long name. */
    const char *name;
    const char *value_name; /* NULL if it takes no value. */
    const char *help;

    /* What it does. The macros below set these. An option with none of them shows the help. */
    bool *flag;
    const char **text;
    const char *list_of;
    option_parser *parse;
    void *target;
    const char *reply;
};

#define AS_FLAG(address) .flag = (address)
#define AS_TEXT(address) .text = (address)
/* Like text, but it may be given only once, since a second list would silently replace the first.
 */
#define AS_LIST(address) .text = (address), .list_of = "values"
#define AS_PARSED(parser, address) .parse = (parser), .target = (address)
/* Prints this line, and ends the command. */
#define AS_REPLY(line) .reply = (line)

/* Sets a size_t, for pool_create(). The help says what the workers do. */
option_parser cli_parse_workers;
/* clang-format off */
#define WORKERS_OPTION(address, work)                                                  \
    {0, "workers", "N", "processes that " work " (default: one a core, up to 16)",     \
     AS_PARSED(cli_parse_workers, address)}
/* clang-format on */

/*
 * `options` ends with {0}, and gains -h and --help, which print `usage` and then the table.
 *
 * True means go on: the operands start at argv[optind]. False means that the command should end
 * with `status`; the help or the error has been printed.
 */
bool cli_parse(int argc, char **argv, const char *usage, const struct cli_option *options,
               enum exit_status *status);
/* The same, but all that follows the first operand is left alone, as another program's options. */
bool cli_parse_until_operand(int argc, char **argv, const char *usage,
                             const struct cli_option *options, enum exit_status *status);

#endif
