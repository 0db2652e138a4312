#include "h5tools/commands/input.h"
#include "h5tools/commands/report/report.h"

#include <string.h>

static const char usage[] =
    "Usage: h5prof report INPUT [OPTION...]\n"
    "\n"
    "Write one HTML page about a job: its totals, what went wrong, and charts over time.\n"
    "The page needs no network. INPUT is a job file or a node-step file.\n";

static bool parse_thresholds(const char *text, void *thresholds, struct error *error)
{
    return thresholds_parse(text, thresholds, error);
}

static char *name_page(const char *input, struct error *error)
{
    const char *const name = basename(input), *const dot = strrchr(name, '.');
    const bool is_hdf5 = dot && (strcasecmp(dot, ".h5") == 0 || strcasecmp(dot, ".hdf5") == 0);
    return format_text(error, "%.*s.html", (int)(is_hdf5 ? (size_t)(dot - name) : strlen(name)),
                       name);
}

static bool write_report(struct report *report, struct job *job, const char *path,
                         struct error *error)
{
    struct output output;
    if (!job_open_output(job, path, &output, error))
        return false;
    struct progress progress = progress_start(stderr, "Reading");
    const bool measured = report_measure(report, job, &progress, error);
    progress_clear(&progress);
    const bool written = measured && report_write_page(report, output.stream, error);
    report_free(report);
    return output_finish(&output, written, error);
}

static enum exit_status run_report(int argc, char **argv)
{
    struct report report = {.thresholds = thresholds_default()};
    struct input_options input = {0};
    const char *path = NULL;
    const struct cli_option options[] = {
        {'o', "output", "FILE", "default: job_42.html here, for job_42.h5 or -j 42",
         AS_TEXT(&path)},
        INPUT_OPTIONS(&input),
        {0, "threshold", "FLAG=VALUE,...", "as for scan: see 'h5prof scan --help'",
         AS_PARSED(parse_thresholds, &report.thresholds)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct job *job;
    status = input_open(&input, argc, argv, &job);
    if (status != EXIT_DONE)
        return status;
    struct error error;
    char *const name =
        name_page(input.job_list ? job_file_name(job_id(job)).text : argv[optind], &error);
    const bool written = name && write_report(&report, job, path ? path : name, &error);
    free(name);
    return input_finish(job, written, &error);
}

const struct command command_report = {"report", "write an HTML page about one job", run_report};
