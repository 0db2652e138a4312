#include "h5tools/base/output.h"
#include "h5tools/base/parse.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/runs/print.h"
#include "h5tools/commands/warnings.h"

static const char help[] =
    "Usage: h5prof runs DIR [OPTION...]\n"
    "\n"
    "Compare benchmark runs: the folders under DIR that hold a job.cfg, with the\n"
    "osu_*.out files, HPCG result and job_ID.h5 beside it.\n"
    "\n"
    "Options:\n"
    "      --group-by KEY,...   a row for each group of runs that agree in these keys\n"
    "                           of job.cfg, with means, deviations and outliers\n"
    "      --max-size BYTES     average OSU results up to this message size (4096, 4K)\n"
    "      --format FORMAT      table (the default), csv or json\n"
    "  -h, --help               show this help\n";

enum {
    OPTION_GROUP_BY = OPTION_LONG_ONLY,
    OPTION_MAX_SIZE,
    OPTION_FORMAT,
};

static const struct option options[] = {{"group-by", required_argument, NULL, OPTION_GROUP_BY},
                                        {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                        {"format", required_argument, NULL, OPTION_FORMAT},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

static bool print_runs(struct run_set *set, const struct config_keys *keys,
                       enum listing_format format, struct error *error)
{
    /* A table is for the eye. Programs get the same columns whatever the runs hold. */
    if (format == LISTING_TABLE)
        run_set_drop_empty_measures(set);
    struct output output;
    if (!output_open_text(&output, NULL, error))
        return false;
    const bool printed = keys->count > KEY_FIRST_GROUP
                             ? runs_print_groups(set, keys, format, output.stream, error)
                             : runs_print_each(set, format, output.stream, error);
    return output_finish(&output, printed, error);
}

static enum exit_status compare(const char *tree, struct run_request request,
                                enum listing_format format)
{
    struct warnings warnings = {.progress = progress_start(stderr, "Reading runs")};
    request.on_unreadable = warn_of_unreadable;
    request.context = &warnings;
    struct run_set set;
    struct error error;
    bool ok = run_set_read(tree, &request, &warnings.progress, &set, &error);
    progress_clear(&warnings.progress);
    ok = ok && print_runs(&set, &request.keys, format, &error);
    run_set_free(&set);
    if (!ok)
        return cli_failed(&error);
    return warnings.any ? EXIT_SOME_UNREADABLE : EXIT_DONE;
}

static enum exit_status run_runs(int argc, char **argv)
{
    struct run_request request = {.max_message_size = UINT64_MAX};
    enum listing_format format = LISTING_TABLE;
    char *group_by = NULL;
    struct error error;
    for (int option; (option = cli_next_option(argc, argv, options)) != OPTIONS_END;) {
        switch (option) {
        case OPTION_GROUP_BY:
            if (group_by)
                return cli_wrong_usage(
                    "--group-by is given twice; give it once, with commas between the keys");
            group_by = optarg;
            break;
        case OPTION_MAX_SIZE:
            if (!parse_byte_size(optarg, &request.max_message_size, &error))
                return cli_wrong_usage("--max-size: %s", error.message);
            break;
        case OPTION_FORMAT:
            if (!listing_parse_format(optarg, &format, &error))
                return cli_wrong_usage("--format: %s", error.message);
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_DONE;
        default:
            return EXIT_USAGE;
        }
    }
    if (!config_choose_keys(group_by, &request.keys, &error))
        return cli_wrong_usage("--group-by: %s", error.message);
    if (argc - optind != 1)
        return cli_wrong_usage("runs takes one folder; try 'h5prof runs --help'");
    return compare(argv[optind], request, format);
}

const struct command command_runs = {"runs", "compare repeated benchmark runs", run_runs};
