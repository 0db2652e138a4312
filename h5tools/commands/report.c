/* h5prof report: opens one to six jobs, and writes their page. */
#include "h5tools/report/report.h"
#include "h5tools/commands/members.h"

#include <inttypes.h>
#include <string.h>

static const char usage[] =
    "Usage: h5prof report INPUT... [OPTION...]\n"
    "\n"
    "Write one HTML page about a job: what it held and used, what went wrong, and charts.\n"
    "The page needs no network. INPUT is a job file or a node-step file. Two to six\n"
    "inputs, or jobs as in -j 41,42, are shown side by side. An array gets one page.\n";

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

/* Each input is found as if it were the only one. With none, that explains what is lacking. */
static enum exit_status find_jobs(struct input_options *input, const struct inputs *inputs,
                                  struct found_input *found)
{
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; status == EXIT_DONE && (i == 0 || i < inputs->count); i++) {
        char *name = inputs->names[i];
        if (inputs->are_ids)
            input->job_list = name;
        status = input_find(input, !inputs->are_ids, &name, &found[i]);
    }
    return status;
}

/* "job_42.html" for job_42.h5, and "job_41-job_42.html" for two. */
static char *name_page(const struct inputs *inputs, const struct found_input *found,
                       struct error *error)
{
    char *page = copy_text("", error);
    for (size_t i = 0; page && i < inputs->count; i++) {
        const struct job_file_name of_id = job_file_name(found[i].selection.id);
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

/* sacct answers root about any user's job, so it is asked before root's ids are given up. */
static bool ask_accounting(struct input_options *input, const struct found_input *found,
                           size_t count, struct error *error)
{
    uint32_t ids[MOST_JOBS_COMPARED];
    for (size_t i = 0; i < count; i++)
        ids[i] = found_input_id(&found[i]);
    return accounting_load(&input->sacct, ids, count, error);
}

static bool write_page(struct reports *reports, const char *path, struct error *error)
{
    struct output output;
    if (!output_open_text(&output, path, error))
        return false;
    struct progress progress = progress_start(stderr, "Reading");
    const bool measured = reports_measure(reports, &progress, error);
    progress_clear(&progress);
    const bool written = measured && reports_write_page(reports, output.stream, error);
    reports_free(reports);
    return output_finish(&output, written, error);
}

static enum exit_status open_and_write(struct reports *reports, struct found_input *found,
                                       size_t count, const char *path)
{
    struct error error;
    enum exit_status status = input_act_for_owner(found, count, path);
    while (status == EXIT_DONE && reports->count < count) {
        struct report *const report = &reports->items[reports->count];
        struct found_input *const input = &found[reports->count];
        status = input_open_found(input, &report->job);
        if (status == EXIT_DONE) {
            report->found = &input->all.items[input->all.count - 1];
            reports->count++;
        }
    }
    if (status == EXIT_DONE && !write_page(reports, path, &error))
        status = cli_failed(&error);
    for (size_t i = 0; i < reports->count; i++) {
        const enum exit_status of_job = input_finish(reports->items[i].job, true, &error);
        status = status == EXIT_DONE ? of_job : status;
    }
    return status;
}

static enum exit_status report_on_jobs(struct input_options *input, const struct inputs *inputs,
                                       const struct thresholds *thresholds)
{
    struct error error;
    struct reports reports = {.thresholds = thresholds, .accounting = &input->sacct.known};
    struct found_input found[MOST_JOBS_COMPARED] = {0};
    enum exit_status status = find_jobs(input, inputs, found);
    if (status == EXIT_DONE) {
        char *const path =
            input->output ? copy_text(input->output, &error) : name_page(inputs, found, &error);
        status = path && ask_accounting(input, found, inputs->count, &error)
                     ? open_and_write(&reports, found, inputs->count, path)
                     : cli_failed(&error);
        free(path);
    }
    for (size_t i = 0; i < MOST_JOBS_COMPARED; i++)
        found_input_free(&found[i]);
    return status;
}

static bool write_array_page(struct members *members, const char *path, struct error *error)
{
    struct job_group group;
    struct output output;
    char usual[32];
    bool done =
        group_make(members->jobs.items, members->jobs.count, members->absent, &group, error);
    snprintf(usual, sizeof usual, "job_%" PRIu32 ".html", group.whole.id);
    if ((done = done && output_open_text(&output, path ? path : usual, error))) {
        array_write_page(&group, output.stream);
        done = output_commit(&output, error);
    }
    record_free(&group.whole);
    return done;
}

/* One id means what it does to `summary`: the whole array, if accounting says that it is one. */
static enum exit_status report_on(struct input_options *input, const struct inputs *inputs,
                                  const struct thresholds *thresholds)
{
    struct error error;
    struct members members = {0};
    enum exit_status status = inputs->are_ids && inputs->count == 1
                                  ? members_read(input, (char *[]){NULL}, thresholds, &members)
                                  : EXIT_DONE;
    if (status == EXIT_DONE && members.jobs.count == 0)
        status = report_on_jobs(input, inputs, thresholds);
    else if ((status == EXIT_DONE || status == EXIT_SOME_UNREADABLE) &&
             !write_array_page(&members, input->output, &error))
        status = cli_failed(&error);
    members_free(&members);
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
    const struct cli_option options[] = {
        {'o', "output", "FILE", "default: job_42.html here, for job_42.h5 or -j 42",
         AS_TEXT(&input.output)},
        INPUT_OPTIONS(&input),
        {0, "threshold", "FLAG=VALUE,...", "change a threshold; 'h5prof scan --help' lists them",
         AS_PARSED(parse_thresholds, &thresholds)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    input_choose_accounting(&input, argc - optind);
    struct inputs inputs = {0};
    status = list_inputs(input.job_list, argc - optind, argv + optind, &inputs, &error)
                 ? report_on(&input, &inputs, &thresholds)
                 : cli_wrong_usage("%s", error.message);
    for (size_t i = 0; i < inputs.count; i++)
        free(inputs.names[i]);
    accounting_free(&input.sacct.known);
    return status;
}

const struct command command_report = {"report", "write an HTML page about a job, or compare a few",
                                       run_report};
