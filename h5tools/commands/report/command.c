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

static bool is_excerpt(const struct input_options *input, const char *path)
{
    struct node_step_name name;
    return input->request.steps || input->request.nodes ||
           (input->job ? strchr(input->job, '.') != NULL : node_step_name_parse(path, &name));
}

static bool write_report(struct report *report, struct profile *profile, const char *path,
                         struct error *error)
{
    struct output output;
    if (!profile_open_output(profile, path, &output, error))
        return false;
    struct progress progress = progress_start(stderr, "Reading");
    const bool measured = report_measure(report, profile, &progress, error);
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
    struct profile *profile;
    status = input_open(&input, argc, argv, &profile);
    if (status != EXIT_DONE)
        return status;
    report.is_excerpt = is_excerpt(&input, argv[optind]);
    struct error error;
    char *const name =
        name_page(input.job ? job_file_name(profile_job(profile)).text : argv[optind], &error);
    const bool written = name && write_report(&report, profile, path ? path : name, &error);
    free(name);
    return input_finish(profile, written, &error);
}

const struct command command_report = {"report", "write an HTML page about one job", run_report};
