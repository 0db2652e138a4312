#include "h5tools/commands/extract/extract.h"
#include "h5tools/commands/input.h"

static const char help[] =
    "Usage: h5prof extract INPUT -s SERIES [OPTION...]\n"
    "\n"
    "Write one series as CSV, in the columns and number format of 'sh5util -E'.\n"
    "INPUT is a job file or a node-step file, compressed or not.\n"
    "\n"
    "Options:\n"
    "  -s, --series SERIES     Tasks, Task_3, Energy, Network or Filesystem\n"
    "      --totals            a row per table: each field's minimum, maximum, sum and mean\n"
    "      --exact             every digit of each double, in place of six decimals\n"
    "  -o, --output FILE       write to FILE (default: standard output)\n" INPUT_HELP
    "  -h, --help              show this help\n";

enum {
    OPTION_TOTALS = INPUT_OPTION_END,
    OPTION_EXACT,
};

static const struct option options[] = {
    INPUT_LONG_OPTIONS,
    {"series", required_argument, NULL, 's'},
    {"totals", no_argument, NULL, OPTION_TOTALS},
    {"exact", no_argument, NULL, OPTION_EXACT},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static enum exit_status run(int argc, char **argv)
{
    struct input_options input = {0};
    struct extract_options extract = {.warn = cli_say};
    for (int option; (option = cli_next_option(argc, argv, options)) != OPTIONS_END;) {
        switch (option) {
        case 's':
            extract.series = optarg;
            break;
        case OPTION_TOTALS:
            extract.totals = true;
            break;
        case OPTION_EXACT:
            extract.exact = true;
            break;
        case 'o':
            extract.output = optarg;
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_DONE;
        default:
            if (!input_take_option(&input, option))
                return EXIT_USAGE;
        }
    }
    if (!extract.series)
        return cli_wrong_usage("no series given: add -s SERIES; 'h5prof info' lists a job's");

    struct profile *profile = NULL;
    const enum exit_status status = input_open(&input, argc, argv, &profile);
    if (status != EXIT_DONE)
        return status;
    struct error error;
    return input_finish(profile, extract_series(profile, &extract, &error), &error);
}

const struct command command_extract = {"extract", "write one series as CSV", run};
