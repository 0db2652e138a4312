/* h5prof summary: a job or an array on one screen, or as one object of JSON. */
#include "h5tools/output/summary.h"
#include "h5tools/analysis/reading.h"
#include "h5tools/commands/last_job.h"
#include "h5tools/commands/members.h"
#include "h5tools/commands/summary.h"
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
    "Usage: h5prof summary [INPUT...] [OPTION...]\n"
    "\n"
    "Show on one screen what a job held, what it used, and what to ask for next time.\n"
    "INPUT is a job file or a node-step file. An array, a folder, or several files or\n"
    "jobs get one summary, with advice that fits them all. With neither INPUT nor -j,\n"
    "it shows your last job. A job with no profile is shown from accounting alone.\n";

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

static bool read_accounting_alone(const struct order *order, const struct found_input *found,
                                  struct reading *reading, struct error *error)
{
    if (!array_push(&reading->jobs, (struct read_job){.place = NO_PLACE}, error))
        return false;
    const enum read_status status = record_from_accounting(
        &order->input.sacct.known, found->selection.id, order->input.search.user,
        &order->thresholds, &reading->jobs.items->record, error);
    if (status == READ_END)
        *error = found->why_absent;
    return status == READ_OK;
}

static bool read_one(struct order *order, const struct found_input *found, struct reading *reading,
                     struct error *error)
{
    const struct reading_options options = {order->thresholds, found->selection, .wants_one = true};
    struct deputy deputy = {0};
    struct accounting runs = {0};
    const uint32_t id = found_input_id(found);
    if (!accounting_load(&order->input.sacct, &(uint32_t){id}, 1, error))
        return false;
    if (found->is_absent)
        return read_accounting_alone(order, found, reading, error);
    const bool read = accounting_copy(&order->input.sacct.known, id, &runs, error) &&
                      reading_add_part(reading, &found->entry, 0, &runs, &options, &deputy, error);
    accounting_free(&runs);
    deputy_free(&deputy);
    return read;
}

static enum exit_status show(const struct order *order, const struct reading *reading)
{
    const struct accounting_source *const sacct = &order->input.sacct;
    const bool is_read = reading->jobs.count > 0;
    for (size_t i = 0; i + !is_read < reading->complaints.count; i++)
        cli_say("%s; left out", reading->complaints.items[i]);
    if (!is_read) {
        cli_say("%s", reading_last_complaint(reading));
        return EXIT_FAILED;
    }
    const struct job_record *const record = &reading->jobs.items->record;
    if ((sacct->asks || sacct->file) && !sacct->has_failed && record->path &&
        facts_are_empty(&record->facts))
        cli_say("%s: accounting lists no run that fits this profile's id, user, start and nodes",
                record->path);
    struct error error;
    struct output output;
    if (!output_open_text(&output, NULL, &error))
        return cli_failed(&error);
    if (order->watches && output.is_terminal)
        fputs(CLEAR_SCREEN, stdout);
    const bool written = order->is_json
                             ? write_json(json_from_record(record), output.stream, &error)
                             : summary_write(record, style_for(&output), output.stream, &error);
    if (!output_finish(&output, written, &error))
        return cli_failed(&error);
    return reading->complaints.count > 0 ? EXIT_SOME_UNREADABLE : EXIT_DONE;
}

static enum exit_status show_one(struct order *order, int argc, char **argv)
{
    for (bool was_live = false;;) {
        /* A journal goes once its step has ended, and its rows are in another file. */
        if (was_live && optind < argc && access(argv[optind], F_OK) != 0)
            return EXIT_DONE;
        const time_t began = time(NULL);
        struct error error;
        struct found_input found = {0};
        struct reading reading = {0};
        enum exit_status status = input_find(&order->input, argc - optind, argv + optind, &found);
        if (status == EXIT_DONE && !read_one(order, &found, &reading, &error))
            status = cli_failed(&error);
        const bool is_live = reading.jobs.count > 0 && reading.jobs.items->has_live_journal;
        /* Accounting has news only once the job has ended, so it is then read once more. */
        const bool has_news = status == EXIT_DONE && was_live && !is_live;
        if (status == EXIT_DONE && !has_news)
            status = show(order, &reading);
        const bool goes_on = order->watches && is_live && status != EXIT_FAILED &&
                             notes_have(&reading.jobs.items->record.notes, NOTE_RUNNING);
        reading_free(&reading);
        found_input_free(&found);
        was_live = is_live;
        if (has_news)
            accounting_forget(&order->input.sacct);
        else if (goes_on) /* A large job takes long to read, and the host has other users. */
            sleep(WATCH_SECONDS + 4 * (unsigned)MAX(time(NULL) - began - 1, 0));
        else
            return status;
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
    struct input_options *const input = &order->input;
    struct members members = {0};
    struct job_label last;
    input_choose_accounting(input, argc - optind);
    enum exit_status status = EXIT_DONE;
    if (optind == argc && !input->job_list) {
        status = last_job_find(input, &last, &error) ? EXIT_DONE : cli_failed(&error);
        input->job_list = last.text;
    }
    if (status == EXIT_DONE)
        status = members_read(input, argv + optind, &order->thresholds, &members);
    if (status == EXIT_DONE && members.jobs.count == 0)
        status = show_one(order, argc, argv);
    else if ((status == EXIT_DONE || status == EXIT_SOME_UNREADABLE) &&
             !show_group(order, &members, &error))
        status = cli_failed(&error);
    members_free(&members);
    accounting_free(&order->input.sacct.known);
    return status;
}

enum exit_status summarize_own_job(char *path)
{
    struct error error;
    struct site site;
    struct order order = {.input.sacct = {.say = cli_say, .is_settled = true}};
    if (!site_read(&site, &error) || !thresholds_of_site(&site, &order.thresholds, &error))
        return cli_failed(&error);
    optind = 0;
    return summarize(&order, 1, (char *[]){path, NULL});
}

static enum exit_status run_summary(int argc, char **argv)
{
    struct error error;
    struct site site;
    struct order order = {
        .input = {.keeps_accounting = true, .needs_no_profile = true, .sacct.say = cli_say}};
    if (!site_read(&site, &error) || !thresholds_of_site(&site, &order.thresholds, &error))
        return cli_failed(&error);
    const struct cli_option options[] = {
        INPUT_OPTIONS(&order.input),
        {0, "threshold", "FLAG=VALUE,...", "change a threshold; 'h5prof scan --help' lists them",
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
