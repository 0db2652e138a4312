/* What a subcommand is, and the only place where the tools write to standard error. */
#ifndef H5TOOLS_COMMANDS_COMMAND_H
#define H5TOOLS_COMMANDS_COMMAND_H

#include "h5tools/base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SOME_UNREADABLE = 3,
};

struct command {
    const char *name;
    const char *summary; /* One line, for `h5prof --help`. */
    /* argv[0] is the command's name. */
    enum exit_status (*run)(int argc, char **argv);
};

/* A program's main(): runs the one of `commands` that argv[1] names. They end in NULL. */
enum exit_status cli_main(const char *program, const struct command *const *commands, int argc,
                          char **argv);
/* Starts HDF5, runs the command, and checks that its standard output was written. */
enum exit_status cli_run(const struct command *command, int argc, char **argv);

/* For a command that goes on past trouble: keeps the worse status of the two. */
void cli_worsen(enum exit_status *status, enum exit_status other);

/* Prints "PROGRAM: text" as one line. */
void cli_say(const char *format, ...) PRINTF_LIKE(1);
/* An `unreadable_callback` that needs no context. */
void cli_say_left_out(void *context, const struct error *cause);
/* Print the line and return EXIT_FAILED or EXIT_USAGE. */
enum exit_status cli_failed(const struct error *error);
enum exit_status cli_wrong_usage(const char *format, ...) PRINTF_LIKE(1);

#endif
