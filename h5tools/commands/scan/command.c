#include "h5tools/base/parse.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/scan/print.h"
#include "h5tools/commands/warnings.h"

#include <inttypes.h>
#include <math.h>

static const char help[] =
    "Usage: h5prof scan PATH... [OPTION...]\n"
    "\n"
    "List the jobs and users to look at, worst first, with evidence and advice. A PATH\n"
    "is a job file, a node-step file, the text of 'darshan-parser --file --perf' (or -\n"
    "for standard input), or a folder with any of these below it.\n"
    "\n"
    "Options:\n"
    "  -j, --jobs JOB,...               only these jobs\n"
    "      --user USER                  only this user's jobs\n"
    "      --since DATE                 only jobs that ended then or later (2024-03-01)\n"
    "      --threshold FLAG=VALUE,...   change a threshold; FLAG=off turns a flag off\n"
    "      --format FORMAT              table (the default), csv or json\n"
    "  -h, --help                       show this help\n"
    "\n"
    "Thresholds, with their defaults:\n";

enum {
    OPTION_USER = OPTION_LONG_ONLY,
    OPTION_SINCE,
    OPTION_THRESHOLD,
    OPTION_FORMAT,
};

static const struct option options[] = {{"jobs", required_argument, NULL, 'j'},
                                        {"user", required_argument, NULL, OPTION_USER},
                                        {"since", required_argument, NULL, OPTION_SINCE},
                                        {"threshold", required_argument, NULL, OPTION_THRESHOLD},
                                        {"format", required_argument, NULL, OPTION_FORMAT},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

static void name_missing_jobs(const struct job_selection *jobs, const struct scan *scan)
{
    for (size_t choice = 0; jobs && choice < jobs->count; choice++) {
        bool is_found = false;
        for (size_t i = 0; i < scan->jobs.count; i++)
            is_found |= scan->jobs.items[i].id == jobs->choices[choice].job;
        if (!is_found && job_selection_is_first(jobs, choice))
            cli_say("found no job %" PRIu32, jobs->choices[choice].job);
    }
}

static enum exit_status scan_and_print(struct scan_request request, enum listing_format format)
{
    static scan_printer *const printers[] = {[LISTING_TABLE] = scan_print_table,
                                             [LISTING_CSV] = scan_print_csv,
                                             [LISTING_JSON] = scan_print_json};
    struct warnings warnings = {.progress = progress_start(stderr, "Scanning")};
    request.on_unreadable = warn_of_unreadable;
    request.context = &warnings;
    request.progress = &warnings.progress;
    struct scan scan;
    struct output output;
    struct error error;
    bool done = scan_run(&request, &scan, &error);
    progress_clear(&warnings.progress);
    if (done)
        name_missing_jobs(request.jobs, &scan);
    done = done && output_open_text(&output, NULL, &error) &&
           output_finish(&output, printers[format](&scan, output.stream, &error), &error);
    scan_free(&scan);
    if (!done)
        return cli_failed(&error);
    return warnings.any ? EXIT_SOME_UNREADABLE : EXIT_DONE;
}

static bool parse_whole_jobs(const char *text, struct job_selection *jobs, struct error *error)
{
    if (!job_selection_parse(text, jobs, error))
        return false;
    for (size_t i = 0; i < jobs->count; i++)
        if (*jobs->choices[i].step.text)
            return fail(error, "scan judges whole jobs, so -j takes no step: '%s'", text);
    return true;
}

static enum exit_status run_scan(int argc, char **argv)
{
    struct scan_request request = {.since = -(double)INFINITY, .thresholds = thresholds_default()};
    enum listing_format format = LISTING_TABLE;
    const char *job_list = NULL;
    struct error error;
    int64_t since;
    for (int option; (option = cli_next_option(argc, argv, options)) != OPTIONS_END;) {
        switch (option) {
        case 'j':
            if (!cli_take_list("-j", &job_list))
                return EXIT_USAGE;
            break;
        case OPTION_USER:
            request.user = optarg;
            break;
        case OPTION_SINCE:
            if (!parse_date(optarg, &since, &error))
                return cli_wrong_usage("--since: %s", error.message);
            request.since = (double)since;
            break;
        case OPTION_THRESHOLD:
            if (!thresholds_parse(optarg, &request.thresholds, &error))
                return cli_wrong_usage("--threshold: %s", error.message);
            break;
        case OPTION_FORMAT:
            if (!listing_parse_format(optarg, &format, &error))
                return cli_wrong_usage("--format: %s", error.message);
            break;
        case 'h':
            fputs(help, stdout);
            thresholds_describe(stdout);
            return EXIT_DONE;
        default:
            return EXIT_USAGE;
        }
    }
    if (optind == argc)
        return cli_wrong_usage("scan takes a file or folder to read; try 'h5prof scan --help'");
    struct job_selection jobs = {0};
    request.paths = argv + optind;
    request.jobs = job_list ? &jobs : NULL;
    const enum exit_status status = !job_list || parse_whole_jobs(job_list, &jobs, &error)
                                        ? scan_and_print(request, format)
                                        : cli_wrong_usage("%s", error.message);
    job_selection_free(&jobs);
    return status;
}

const struct command command_scan = {"scan", "list the jobs and users to look at", run_scan};
