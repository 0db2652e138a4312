#include "h5tools/base/output.h"
#include "h5tools/commands/doctor/doctor.h"
#include "h5tools/commands/options.h"

static const char help[] =
    "Usage: h5prof doctor\n"
    "\n"
    "List the folders that HDF5 searches for plugins, say whether the h5prof plugin is\n"
    "there and loads, and have the h5dump and h5py on PATH read a compressed file. If\n"
    "anything fails, print the line that fixes it and exit with status 1.\n"
    "\n"
    "Options:\n"
    "  -h, --help  show this help\n";

static enum exit_status run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    const int option = cli_next_option(argc, argv, options);
    if (option == OPTION_WRONG)
        return EXIT_USAGE;
    if (option == 'h') {
        fputs(help, stdout);
        return EXIT_DONE;
    }
    if (optind < argc)
        return cli_wrong_usage("unexpected argument '%s'; try 'h5prof doctor --help'",
                               argv[optind]);

    struct error error;
    struct output output;
    bool all_is_well = false;
    if (!output_open_text(&output, NULL, &error) ||
        !output_finish(&output, doctor_examine(output.stream, &all_is_well, &error), &error))
        return cli_failed(&error);
    return all_is_well ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_doctor = {"doctor",
                                       "say why a program does or does not find the plugin", run};
