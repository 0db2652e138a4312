/* h5prof summary: one job on one screen, or as one object of JSON. */
#include "h5tools/commands/input.h"
#include "h5tools/output/record_rows.h"
#include "h5tools/output/summary.h"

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
    "Usage: h5prof summary INPUT [OPTION...]\n"
    "\n"
    "Show on one screen what a job held, what it used, and what to ask for next time.\n"
    "INPUT is a job file or a node-step file.\n";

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
        return fail(error, "out of memory");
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

/* `watches` is cleared once there is nothing more to wait for. */
static enum exit_status show(struct job *job, const struct thresholds *thresholds, bool is_json,
                             bool *watches)
{
    struct error error;
    struct job_record record = {0};
    struct output output;
    bool done = record_from_job(job, NULL, thresholds, &record, &error) &&
                output_open_text(&output, NULL, &error);
    if (done && *watches && output.is_terminal)
        fputs(CLEAR_SCREEN, stdout);
    done = done && output_finish(
                       &output,
                       is_json ? write_json(json_from_record(&record), output.stream, &error)
                               : summary_write(&record, style_for(&output), output.stream, &error),
                       &error);
    *watches &= done && is_running(&record);
    record_free(&record);
    return input_finish(job, done, &error);
}

static enum exit_status run_summary(int argc, char **argv)
{
    struct error error;
    struct site site;
    struct thresholds thresholds;
    if (!site_read(&site, &error) || !thresholds_of_site(&site, &thresholds, &error))
        return cli_failed(&error);
    struct input_options input = {.tells_of_running = true};
    bool is_json = false, watches = false;
    const struct cli_option options[] = {
        INPUT_OPTIONS(&input),
        {0, "threshold", "FLAG=VALUE,...", "as for scan: see 'h5prof scan --help'",
         AS_PARSED(parse_thresholds, &thresholds)},
        {0, "format", "text|json", "the default is text", AS_PARSED(parse_format, &is_json)},
        {0, "watch", NULL, "show a running job again and again, until it ends", AS_FLAG(&watches)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    for (;;) {
        const time_t began = time(NULL);
        struct job *job;
        status = input_open(&input, argc, argv, &job);
        if (status != EXIT_DONE)
            return status;
        status = show(job, &thresholds, is_json, &watches);
        if (!watches)
            return status;
        /* A large job takes long to read, and the host has other users. */
        sleep(WATCH_SECONDS + 4 * (unsigned)MAX(time(NULL) - began - 1, 0));
    }
}

const struct command command_summary = {
    "summary", "show what a job held and used, and what to ask for", run_summary};
