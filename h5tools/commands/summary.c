/* h5prof summary: a job or an array on one screen, or as one object of JSON. */
#include "h5tools/output/summary.h"
#include "h5tools/commands/summary_array.h"
#include "h5tools/job/catalog.h"
#include "h5tools/output/record_rows.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[J"
/* The recorder's default, between its writes. */
#define WATCH_SECONDS 2U

static const char usage[] =
    "Usage: h5prof summary INPUT... [OPTION...]\n"
    "\n"
    "Show on one screen what a job held, what it used, and what to ask for next time.\n"
    "INPUT is a job file or a node-step file. An array, a folder, or several files or\n"
    "jobs get one summary, with advice that fits them all.\n";

struct order {
    struct input_options input;
    struct thresholds thresholds;
    bool is_json, watches;
};

static bool parse_thresholds(const char *text, void *thresholds, struct error *error)
{
    return thresholds_parse(text, thresholds, error);
}

static bool parse_format(const char *text, void *is_json, struct error *error)
{
    *(bool *)is_json = strcmp(text, "json") == 0;
    return *(bool *)is_json || strcmp(text, "text") == 0 ||
           fail(error, "'%s' is neither text nor json", text);
}

static struct summary_style style_for(const struct output *output)
{
    const locale_t locale = output->is_terminal ? newlocale(LC_CTYPE_MASK, "", NULL) : NULL;
    const bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    if (locale)
        freelocale(locale);
    return (struct summary_style){.draws_blocks = is_utf8};
}

static bool write_json(json_t *object, FILE *stream, struct error *error)
{
    if (!object)
        return fail_memory(error);
    json_dumpf(object, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', stream);
    json_decref(object);
    return true;
}

static bool is_running(const struct job_record *record)
{
    for (size_t i = 0; i < record->notes.count; i++)
        if (record->notes.items[i].kind == NOTE_RUNNING)
            return true;
    return false;
}

/* Its user and path, as a scan would give them. A job that has been read lacks them at worst. */
static void name_record(const struct input_options *input, char *const *paths,
                        struct job_record *record)
{
    struct error ignored;
    struct job_request request = input->request;
    request.id = record->id;
    struct catalog_job by_id = {0};
    const struct catalog_job *found = &by_id;
    struct catalog *const catalog =
        paths[0] ? catalog_open(&(struct catalog_request){.paths = paths}, &ignored) : NULL;
    if (paths[0] ? catalog && catalog_next(catalog, &found, &ignored) == READ_OK
                 : catalog_find(&request, &by_id, &ignored))
        record_name(record, found, &ignored);
    catalog_close(catalog);
    catalog_job_free(&by_id);
}

/* `watches` is cleared once there is nothing more to wait for. */
static enum exit_status show(struct order *order, char *const *paths, struct job *job)
{
    struct error error;
    struct job_record record = {0};
    struct output output;
    struct accounting_source *const sacct = &order->input.sacct;
    bool done = accounting_load(sacct, &(uint32_t){job_id(job)}, 1, &error) &&
                record_from_job(job, &sacct->known, &order->thresholds, &record, &error) &&
                output_open_text(&output, NULL, &error);
    if (done && (sacct->asks || sacct->file) && !sacct->has_failed &&
        facts_are_empty(&record.facts))
        cli_say("%s: accounting lists no run that fits this profile's id, start and nodes",
                job_name(job));
    if (done)
        name_record(&order->input, paths, &record);
    if (done && order->watches && output.is_terminal)
        fputs(CLEAR_SCREEN, stdout);
    done = done &&
           output_finish(&output,
                         order->is_json
                             ? write_json(json_from_record(&record), output.stream, &error)
                             : summary_write(&record, style_for(&output), output.stream, &error),
                         &error);
    order->watches &= done && job_is_running(job) && is_running(&record);
    record_free(&record);
    return input_finish(job, done, &error);
}

static enum exit_status show_one(struct order *order, int argc, char **argv)
{
    for (bool is_first = true;; is_first = false) {
        const time_t began = time(NULL);
        struct job *job;
        enum exit_status status = input_open(&order->input, argc, argv, &job);
        if (status != EXIT_DONE)
            return status;
        /* Accounting has news only once the job has ended. */
        if (!is_first && !job_is_running(job))
            accounting_forget(&order->input.sacct);
        status = show(order, argv + optind, job);
        if (!order->watches)
            return status;
        /* A large job takes long to read, and the host has other users. */
        sleep(WATCH_SECONDS + 4 * (unsigned)MAX(time(NULL) - began - 1, 0));
    }
}

static json_t *json_from_group(const struct job_group *group)
{
    json_t *whole = json_from_record(&group->whole), *elements = json_array();
    for (size_t i = 0; i < group->count; i++)
        json_push(&elements, json_from_record(&group->jobs[i]));
    json_put(&whole, "elements", elements);
    return whole;
}

static bool show_group(const struct order *order, struct members *members, struct error *error)
{
    struct job_group group;
    struct output output;
    const bool done =
        group_make(members->jobs.items, members->jobs.count, members->absent, &group, error) &&
        output_open_text(&output, NULL, error) &&
        output_finish(&output,
                      order->is_json
                          ? write_json(json_from_group(&group), output.stream, error)
                          : summary_write_group(&group, style_for(&output), output.stream, error),
                      error);
    record_free(&group.whole);
    return done;
}

static enum exit_status summarize(struct order *order, int argc, char **argv)
{
    struct error error;
    struct members members = {0};
    enum exit_status status =
        members_read(&order->input, argv + optind, &order->thresholds, &members);
    if (status == EXIT_DONE && members.jobs.count == 0)
        status = show_one(order, argc, argv);
    else if ((status == EXIT_DONE || status == EXIT_SOME_UNREADABLE) &&
             !show_group(order, &members, &error))
        status = cli_failed(&error);
    members_free(&members);
    accounting_free(&order->input.sacct.known);
    return status;
}

static enum exit_status run_summary(int argc, char **argv)
{
    struct error error;
    struct site site;
    struct order order = {
        .input = {.tells_of_running = true, .keeps_accounting = true, .sacct.say = cli_say}};
    if (!site_read(&site, &error) || !thresholds_of_site(&site, &order.thresholds, &error))
        return cli_failed(&error);
    const struct cli_option options[] = {
        INPUT_OPTIONS(&order.input),
        {0, "threshold", "FLAG=VALUE,...", "as for scan: see 'h5prof scan --help'",
         AS_PARSED(parse_thresholds, &order.thresholds)},
        {0, "format", "text|json", "the default is text", AS_PARSED(parse_format, &order.is_json)},
        {0, "watch", NULL, "show a running job again and again, until it ends",
         AS_FLAG(&order.watches)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    return summarize(&order, argc, argv);
}

const struct command command_summary = {
    "summary", "show what a job held and used, and what to ask for", run_summary};
