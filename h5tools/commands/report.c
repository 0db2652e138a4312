/* h5prof report: opens one to six jobs, and writes their page. */
#include "h5tools/report/report.h"
#include "h5tools/commands/input.h"

#include <string.h>

static const char usage[] =
    "Usage: h5prof report INPUT... [OPTION...]\n"
    "\n"
    "Write one HTML page about a job: what it held and used, what went wrong, and charts.\n"
    "The page needs no network. INPUT is a job file or a node-step file. Two to six\n"
    "inputs, or jobs as in -j 41,42, are shown side by side.\n";

/* The paths given, or else the parts of -j that name one job each. */
struct inputs {
    char *names[MOST_JOBS_COMPARED];
    size_t count;
    bool are_ids;
};

static bool parse_thresholds(const char *text, void *thresholds, struct error *error)
{
    return thresholds_parse(text, thresholds, error);
}

static bool add_input(struct inputs *inputs, const char *name, size_t length, struct error *error)
{
    if (inputs->count == MOST_JOBS_COMPARED)
        return fail(error, "takes at most %u jobs; 'h5prof scan' compares any number",
                    MOST_JOBS_COMPARED);
    inputs->names[inputs->count] = format_text(error, "%.*s", (int)length, name);
    return inputs->names[inputs->count++] != NULL;
}

/* `choice` is "JOB" or "JOB.STEP", up to a comma. Those of one job stay together. */
static bool add_choice(struct inputs *inputs, const char *choice, struct error *error)
{
    const size_t length = strcspn(choice, ","), id_length = strcspn(choice, ".,");
    for (char **name = inputs->names; name < inputs->names + inputs->count; name++) {
        if (strcspn(*name, ".,") != id_length || strncmp(*name, choice, id_length) != 0)
            continue;
        char *const joined = format_text(error, "%s,%.*s", *name, (int)length, choice);
        free(*name);
        *name = joined;
        return joined != NULL;
    }
    return add_input(inputs, choice, length, error);
}

static bool list_inputs(const char *job_list, int count, char **operands, struct inputs *inputs,
                        struct error *error)
{
    for (int i = 0; i < count; i++)
        if (!add_input(inputs, operands[i], strlen(operands[i]), error))
            return false;
    inputs->are_ids = count == 0;
    for (const char *choice = inputs->are_ids ? job_list : NULL; choice;) {
        if (!add_choice(inputs, choice, error))
            return false;
        const char *const comma = strchr(choice, ',');
        choice = comma ? comma + 1 : NULL;
    }
    return true;
}

/* Each input is opened as if it were the only one. With none, that explains what is lacking. */
static enum exit_status open_jobs(struct input_options *input, const struct inputs *inputs,
                                  char **argv, struct reports *reports)
{
    do {
        const size_t index = reports->count;
        if (inputs->are_ids)
            input->job_list = inputs->names[index];
        const enum exit_status status =
            input_open(input, optind + !inputs->are_ids, argv + index, &reports->items[index].job);
        if (status != EXIT_DONE)
            return status;
    } while (++reports->count < inputs->count);
    uint32_t ids[MOST_JOBS_COMPARED];
    for (size_t i = 0; i < reports->count; i++)
        ids[i] = job_id(reports->items[i].job);
    struct error error;
    return accounting_load(&input->sacct, ids, reports->count, &error) ? EXIT_DONE
                                                                       : cli_failed(&error);
}

/* "job_42.html" for job_42.h5, and "job_41-job_42.html" for two. */
static char *name_page(const struct inputs *inputs, const struct reports *reports,
                       struct error *error)
{
    char *page = copy_text("", error);
    for (size_t i = 0; page && i < inputs->count; i++) {
        const struct job_file_name of_id = job_file_name(job_id(reports->items[i].job));
        const char *const name = inputs->are_ids ? of_id.text : basename(inputs->names[i]);
        const char *const dot = strrchr(name, '.');
        const bool is_hdf5 = dot && (strcasecmp(dot, ".h5") == 0 || strcasecmp(dot, ".hdf5") == 0);
        char *const longer = format_text(error, "%s%.*s%s", page,
                                         (int)(is_hdf5 ? (size_t)(dot - name) : strlen(name)), name,
                                         i + 1 < inputs->count ? "-" : ".html");
        free(page);
        page = longer;
    }
    return page;
}

static bool write_page(struct reports *reports, const char *path, struct error *error)
{
    for (size_t i = 1; i < reports->count; i++)
        if (!job_spares_inputs(reports->items[i].job, path, error))
            return false;
    struct output output;
    if (!job_open_output(reports->items[0].job, path, &output, error))
        return false;
    struct progress progress = progress_start(stderr, "Reading");
    const bool measured = reports_measure(reports, &progress, error);
    progress_clear(&progress);
    const bool written = measured && reports_write_page(reports, output.stream, error);
    reports_free(reports);
    return output_finish(&output, written, error);
}

static enum exit_status report_on(struct input_options *input, const struct inputs *inputs,
                                  char **argv, const struct thresholds *thresholds,
                                  const char *path)
{
    struct reports reports = {.thresholds = thresholds, .accounting = &input->sacct.known};
    enum exit_status status = open_jobs(input, inputs, argv, &reports);
    struct error error;
    if (status == EXIT_DONE) {
        char *const name = path ? copy_text(path, &error) : name_page(inputs, &reports, &error);
        if (!name || !write_page(&reports, name, &error))
            status = cli_failed(&error);
        free(name);
    }
    for (size_t i = 0; i < reports.count; i++) {
        const enum exit_status of_job = input_finish(reports.items[i].job, true, &error);
        status = status == EXIT_DONE ? of_job : status;
    }
    return status;
}

static enum exit_status run_report(int argc, char **argv)
{
    struct error error;
    struct site site;
    struct thresholds thresholds;
    if (!site_read(&site, &error) || !thresholds_of_site(&site, &thresholds, &error))
        return cli_failed(&error);
    struct input_options input = {.keeps_accounting = true,
                                  .sacct = {.say = cli_say, .in_rounds = true}};
    const char *path = NULL;
    const struct cli_option options[] = {
        {'o', "output", "FILE", "default: job_42.html here, for job_42.h5 or -j 42",
         AS_TEXT(&path)},
        INPUT_OPTIONS(&input),
        {0, "threshold", "FLAG=VALUE,...", "as for scan: see 'h5prof scan --help'",
         AS_PARSED(parse_thresholds, &thresholds)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct inputs inputs = {0};
    status = list_inputs(input.job_list, argc - optind, argv + optind, &inputs, &error)
                 ? report_on(&input, &inputs, argv, &thresholds, path)
                 : cli_wrong_usage("%s", error.message);
    for (size_t i = 0; i < inputs.count; i++)
        free(inputs.names[i]);
    accounting_free(&input.sacct.known);
    return status;
}

const struct command command_report = {"report", "write an HTML page about a job, or compare a few",
                                       run_report};
