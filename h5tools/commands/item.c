#include "h5tools/base/human.h"
#include "h5tools/base/parse.h"
#include "h5tools/base/progress.h"
#include "h5tools/commands/input.h"
#include "h5tools/commands/options.h"
#include "h5tools/output/item_rows.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: h5prof item INPUT -s SERIES -d ITEM [OPTION...]\n\n"
    "Write one field (an item, to sh5util) of every node or task as CSV, aligned by time, with\n"
    "its minimum, maximum, sum and mean. The peak of the sum goes to standard error.\n"
    "INPUT is a job file or a node-step file, compressed or not.\n";

static bool parse_interval(const char *text, void *seconds, struct error *error)
{
    return parse_unsigned(text, 1, UINT32_MAX, seconds, error);
}

/* Twelve digits hide the rounding in a sum. */
static struct human with_unit(double value, const char *unit)
{
    struct human result;
    snprintf(result.text, sizeof result.text, "%.12g%s%s", value, *unit ? " " : "", unit);
    return result;
}

static void report_peak(const struct item_result *result)
{
    const struct item_peak *const peak = &result->peak;
    if (result->garbage_count > 0)
        cli_say("left out %" PRIu64 " impossible value%s of %s", result->garbage_count,
                result->garbage_count == 1 ? "" : "s", result->field);
    if (!peak->step) {
        cli_say("%s has no values, and so no peak", result->field);
        return;
    }
    char remark[64] = "";
    if (result->is_amount)
        snprintf(remark, sizeof remark, " in %" PRIu64 " s", result->interval);
    else if (strcmp(result->unit, "KiB") == 0 && peak->sum >= 1024)
        snprintf(remark, sizeof remark, " (%s)", human_size(peak->sum * 1024).text);
    cli_say("peak %s %s%s at %s, %" PRIu64 " s into step %s; most on %s (%s)", result->field,
            with_unit(peak->sum, result->unit).text, remark,
            human_date((int64_t)peak->epoch_time).text, peak->elapsed_time, peak->step,
            peak->highest_at, with_unit(peak->highest, result->unit).text);
}

static bool write_rows(struct item_view *view, const struct output *output,
                       struct progress *progress, struct error *error)
{
    struct sink *const sink = sink_open(SINK_CSV, NULL, output, error);
    if (!sink)
        return false;
    item_add_columns(sink, view);
    enum read_status status;
    struct item_row row;
    for (uint64_t written = 1;
         (status = item_view_next(view, &row, error)) == READ_OK && output_check(output, error);
         written++) {
        item_add_row(sink, view, &row);
        progress_update(progress, written, item_view_row_count(view));
    }
    return sink_close(sink, status == READ_END, error);
}

/* If it fails, it leaves no output file. */
static enum exit_status export_item(struct job *job, const struct item_options *options,
                                    const char *path)
{
    struct progress progress = progress_start(stderr, "Writing");
    /* Rows on the terminal are progress enough. */
    struct progress *const shown = path || !isatty(STDOUT_FILENO) ? &progress : NULL;
    struct error error;
    struct output output;
    struct item_view *const view =
        job_open_output(job, path, &output, &error) ? item_view_open(job, options, &error) : NULL;
    const bool done =
        output_finish(&output, view && write_rows(view, &output, shown, &error), &error);
    progress_clear(&progress);
    if (done) {
        struct item_result result;
        item_view_describe(view, &result);
        report_peak(&result);
    }
    item_view_close(view);
    return input_finish(job, done, &error);
}

static enum exit_status run(int argc, char **argv)
{
    struct item_options item = {0};
    struct input_options input = {.sacct.say = cli_say};
    const struct cli_option options[] = {
        {'s', "series", "SERIES", "Tasks, Task_3, Energy, Network or Filesystem",
         AS_TEXT(&item.series)},
        {'d', "data", "ITEM", "a field of that series, such as RSS or power", AS_TEXT(&item.item)},
        {0, "interval", "SECONDS", "time between rows (default: the series' own)",
         AS_PARSED(parse_interval, &item.interval)},
        {0, "by", "node|task|none", "a column for each node (default) or task, or none",
         AS_PARSED(item_parse_breakdown, &item.by)},
        {'o', "output", "FILE", "write to FILE (default: standard output)", AS_TEXT(&input.output)},
        INPUT_OPTIONS(&input),
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (!item.series || !item.item)
        return cli_wrong_usage("item needs -s SERIES and -d ITEM; 'h5prof info' lists them");
    struct job *job;
    status = input_open(&input, argc, argv, &job);
    return status == EXIT_DONE ? export_item(job, &item, input.output) : status;
}

const struct command command_item = {
    "item", "write one field of all nodes or tasks over time, and find its peak", run};
