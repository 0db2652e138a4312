#include "h5tools/commands/command.h"
#include "h5tools/hdf5/error.h"

#include <errno.h>
#include <h5prof.h>
#include <stdio.h>
#include <string.h>

extern const struct command command_merge, command_extract, command_item, command_info,
    command_repack, command_verify, command_report, command_scan, command_runs, command_doctor,
    command_sh5util;

static const struct command *const commands[] = {&command_merge,  &command_extract, &command_item,
                                                 &command_info,   &command_repack,  &command_verify,
                                                 &command_report, &command_scan,    &command_runs,
                                                 &command_doctor, &command_sh5util, NULL};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static void print_help(void)
{
    puts("Usage: h5prof COMMAND [OPTION...]\n\nCompress, merge and explain Slurm job profiles.\n");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-9s %s\n", (*command)->name, (*command)->summary);
    puts("\n'h5prof COMMAND --help' lists a command's options.\n"
         "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some inputs were unreadable.");
}

static enum exit_status dispatch(int argc, char **argv)
{
    if (strcmp(program_invocation_short_name, "sh5util") == 0)
        return command_sh5util.run(argc, argv);
    if (argc < 2)
        return cli_wrong_usage("no command given; try 'h5prof --help'");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help();
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("h5prof " H5PROF_VERSION);
        return EXIT_DONE;
    }
    const struct command *const command = find_command(argv[1]);
    if (!command)
        return cli_wrong_usage("unknown command '%s'; try 'h5prof --help'", argv[1]);
    return command->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    /* After a close has failed, as on a full disk, HDF5 1.10 crashes in its exit handler. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    struct error error;
    if (h5prof_register() < 0) {
        error_set_hdf5(&error, "cannot start HDF5");
        return (int)cli_failed(&error);
    }
    const enum exit_status status = dispatch(argc, argv);
    /* Help and a dry run's list are printed unchecked. A command that failed has had its line. */
    if (status != EXIT_FAILED && (fflush(stdout) != 0 || ferror(stdout))) {
        error_set_errno(&error, "cannot write standard output");
        return (int)cli_failed(&error);
    }
    return (int)status;
}
