#include "h5tools/base/human.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/parse.h"
#include "h5tools/commands/input.h"
#include "h5tools/commands/item/item.h"
#include "h5tools/commands/options.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    OPTION_INTERVAL = INPUT_OPTION_END,
    OPTION_BY
};

static const char help[] =
    "Usage: h5prof item INPUT -s SERIES -d ITEM [OPTION...]\n"
    "\n"
    "Write one item of every node or task as CSV, aligned by time, with its minimum, maximum,\n"
    "sum and mean. The peak of the sum goes to standard error.\n"
    "INPUT is a job file or a node-step file, compressed or not.\n"
    "\n"
    "Options:\n"
    "  -s, --series SERIES     Tasks, Task_3, Energy, Network or Filesystem\n"
    "  -d, --data ITEM         a field of that series, such as RSS or power\n"
    "      --interval SECONDS  time between rows (default: the series' own)\n"
    "      --by WHAT           a column for each node (default) or task, or none\n"
    "  -o, --output FILE       write to FILE (default: standard output)\n" INPUT_HELP
    "  -h, --help              show this help\n";

static const struct option known_options[] = {
    {"series", required_argument, NULL, 's'},
    {"data", required_argument, NULL, 'd'},
    {"interval", required_argument, NULL, OPTION_INTERVAL},
    {"by", required_argument, NULL, OPTION_BY},
    {"output", required_argument, NULL, 'o'},
    INPUT_LONG_OPTIONS,
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool parse_breakdown(const char *text, enum item_breakdown *by, struct error *error)
{
    static const char *const names[] = {
        [ITEM_BY_NODE] = "node", [ITEM_BY_TASK] = "task", [ITEM_BY_NONE] = "none"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0) {
            *by = (enum item_breakdown)i;
            return true;
        }
    return fail(error, "'%s' is not node, task or none", text);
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

static enum exit_status export_item(struct profile *profile, struct item_options options)
{
    /* Rows on the terminal are progress enough. */
    struct progress progress = progress_start(stderr, "Writing");
    options.progress = options.output || !isatty(STDOUT_FILENO) ? &progress : NULL;
    struct error error;
    struct item_result result;
    const bool done = item_export(profile, &options, &result, &error);
    progress_clear(&progress);
    if (done)
        report_peak(&result);
    return input_finish(profile, done, &error);
}

static enum exit_status run(int argc, char **argv)
{
    struct item_options options = {0};
    struct input_options input = {0};
    struct error error;
    for (int option; (option = cli_next_option(argc, argv, known_options)) != OPTIONS_END;) {
        switch (option) {
        case 's':
            options.series = optarg;
            break;
        case 'd':
            options.item = optarg;
            break;
        case 'o':
            options.output = optarg;
            break;
        case OPTION_INTERVAL:
            if (!parse_unsigned(optarg, 1, UINT32_MAX, &options.interval, &error))
                return cli_wrong_usage("--interval: %s", error.message);
            break;
        case OPTION_BY:
            if (!parse_breakdown(optarg, &options.by, &error))
                return cli_wrong_usage("--by: %s", error.message);
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_DONE;
        default:
            if (!input_take_option(&input, option))
                return EXIT_USAGE;
        }
    }
    if (!options.series || !options.item)
        return cli_wrong_usage("item needs -s SERIES and -d ITEM; 'h5prof info' lists them");
    struct profile *profile;
    const enum exit_status status = input_open(&input, argc, argv, &profile);
    return status == EXIT_DONE ? export_item(profile, options) : status;
}

const struct command command_item = {"item",
                                     "one item across nodes or tasks over time, and its peak", run};
