#include "h5tools/base/parse.h"
#include "h5tools/commands/options.h"
#include "h5tools/commands/scan/print.h"
#include "h5tools/commands/warnings.h"

#include <inttypes.h>
#include <math.h>

static const char usage[] =
    "Usage: h5prof scan PATH... [OPTION...]\n"
    "\n"
    "List the jobs and users to look at, worst first, with evidence and advice. A PATH\n"
    "is a job file, a node-step file, the text of 'darshan-parser --file --perf' (or -\n"
    "for standard input), or a folder with any of these below it.\n";

static bool parse_thresholds(const char *text, void *thresholds, struct error *error)
{
    return thresholds_parse(text, thresholds, error);
}

static bool parse_since(const char *text, void *since, struct error *error)
{
    int64_t epoch;
    if (!parse_date(text, &epoch, error))
        return false;
    *(double *)since = (double)epoch;
    return true;
}

static void name_missing_jobs(const struct job_selection *jobs, const struct scan *scan)
{
    for (size_t choice = 0; jobs && choice < jobs->count; choice++) {
        bool is_found = false;
        for (size_t i = 0; i < scan->jobs.count; i++)
            is_found |= scan->jobs.items[i].record.id == jobs->choices[choice].job;
        if (!is_found && job_selection_is_first(jobs, choice))
            cli_say("found no job %" PRIu32, jobs->choices[choice].job);
    }
}

static enum exit_status scan_and_print(struct scan_request request, enum sink_format format)
{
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
    for (size_t i = 0; done && i < scan.jobs.count; i++)
        if (scan.jobs.items[i].has_incomplete_log)
            cli_say("job %u: its Darshan log is incomplete, so its bytes, files and I/O time are "
                    "lower bounds",
                    (unsigned)scan.jobs.items[i].record.id);
    done = done && output_open_text(&output, NULL, &error) &&
           output_finish(&output,
                         format == SINK_TABLE ? scan_print_table(&scan, &output, &error)
                                              : scan_print_data(&scan, format, &output, &error),
                         &error);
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
    struct scan_request request = {
        .since = -(double)INFINITY,
    };
    struct site site;
    struct error error;
    /* Help comes before any complaint about the site's file. */
    const bool has_site =
        site_read(&site, &error) && thresholds_of_site(&site, &request.thresholds, &error);
    enum sink_format format = SINK_TABLE;
    const char *job_list = NULL;
    const struct cli_option options[] = {
        {'j', "jobs", "JOB,...", "only these jobs", AS_LIST(&job_list)},
        {0, "user", "USER", "only this user's jobs", AS_TEXT(&request.user)},
        {0, "since", "DATE", "only jobs that ended then or later (2024-03-01)",
         AS_PARSED(parse_since, &request.since)},
        {0, "threshold", "FLAG=VALUE,...", "change a threshold; FLAG=off turns a flag off",
         AS_PARSED(parse_thresholds, &request.thresholds)},
        {0, "format", "table|csv|json", "the default is table",
         AS_PARSED(sink_parse_format, &format)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status)) {
        if (status == EXIT_DONE) {
            puts("\nThresholds, with their defaults:");
            thresholds_describe(stdout);
        }
        return status;
    }
    if (!has_site)
        return cli_failed(&error);
    if (optind == argc && !*site.archive)
        return cli_wrong_usage("scan takes a file or folder to read; try 'h5prof scan --help'");
    struct job_selection jobs = {0};
    request.paths = optind < argc ? argv + optind : NULL;
    request.jobs = job_list ? &jobs : NULL;
    status = !job_list || parse_whole_jobs(job_list, &jobs, &error)
                 ? scan_and_print(request, format)
                 : cli_wrong_usage("%s", error.message);
    job_selection_free(&jobs);
    return status;
}

const struct command command_scan = {"scan", "list the jobs and users to look at", run_scan};
