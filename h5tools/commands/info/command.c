#include "h5tools/commands/info/info.h"
#include "h5tools/commands/input.h"

static const char help[] =
    "Usage: h5prof info INPUT [OPTION...]\n"
    "\n"
    "List a job's steps, nodes, series and items, their sizes, and the bound of each\n"
    "item that was stored with --tolerance. INPUT is a job file or a node-step file.\n"
    "\n"
    "Options:\n" INPUT_HELP "  -h, --help              show this help\n";

static enum exit_status run(int argc, char **argv)
{
    static const struct option options[] = {
        INPUT_LONG_OPTIONS, {"help", no_argument, NULL, 'h'}, {0}};
    struct input_options input = {0};
    for (int option; (option = cli_next_option(argc, argv, options)) != OPTIONS_END;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_DONE;
        }
        if (!input_take_option(&input, option))
            return EXIT_USAGE;
    }
    struct profile *profile = NULL;
    const enum exit_status status = input_open(&input, argc, argv, &profile);
    if (status != EXIT_DONE)
        return status;
    struct error error;
    struct output output;
    const bool written = output_open_text(&output, NULL, &error) &&
                         output_finish(&output, info_write(profile, output.stream, &error), &error);
    return input_finish(profile, written, &error);
}

const struct command command_info = {"info", "list a job's steps, nodes, series, items and sizes",
                                     run};
