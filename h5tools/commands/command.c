#include "h5tools/commands/command.h"

#include "h5tools/hdf5/error.h"

#include <errno.h>
#include <h5prof.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    struct error line;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    error_set(&line, "%s", line.message);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line.message);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_say_left_out(void *context, const struct error *cause)
{
    (void)context;
    cli_say("%s; left out", cause->message);
}

enum exit_status cli_failed(const struct error *error)
{
    cli_say("%s", error->message);
    return EXIT_FAILED;
}

enum exit_status cli_wrong_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

void cli_worsen(enum exit_status *status, enum exit_status other)
{
    if (*status != EXIT_FAILED && other != EXIT_DONE)
        *status = other;
}

/*
 * Help and a dry run's list are printed without checking each write, so check once at the end. A
 * command that failed has already printed its error.
 */
static enum exit_status check_output(enum exit_status status)
{
    if (status == EXIT_FAILED || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    struct error error;
    error_set_errno(&error, "cannot write standard output");
    return cli_failed(&error);
}

enum exit_status cli_run(const struct command *command, int argc, char **argv)
{
    /* After a close has failed, as on a full disk, HDF5 1.10 crashes in its exit handler. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (h5prof_register() >= 0)
        return check_output(command->run(argc, argv));
    struct error error;
    error_set_hdf5(&error, "cannot start HDF5");
    return cli_failed(&error);
}

static void print_help(const char *program, const struct command *const *commands)
{
    printf("Usage: %s COMMAND [OPTION...]\n\nCompress, merge and explain Slurm job profiles.\n\n",
           program);
    for (; *commands; commands++)
        printf("  %-9s %s\n", (*commands)->name, (*commands)->summary);
    printf(
        "\n'%s COMMAND --help' lists a command's options.\n"
        "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some inputs were unreadable.\n",
        program);
}

enum exit_status cli_main(const char *program, const struct command *const *commands, int argc,
                          char **argv)
{
    if (argc < 2)
        return cli_wrong_usage("no command given; try '%s --help'", program);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help(program, commands);
        return check_output(EXIT_DONE);
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        printf("%s " H5PROF_VERSION "\n", program);
        return check_output(EXIT_DONE);
    }
    for (; *commands; commands++)
        if (strcmp((*commands)->name, argv[1]) == 0)
            return cli_run(*commands, argc - 1, argv + 1);
    return cli_wrong_usage("unknown command '%s'; try '%s --help'", argv[1], program);
}
