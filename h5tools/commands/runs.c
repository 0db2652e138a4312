#include "h5tools/base/output.h"
#include "h5tools/base/parse.h"
#include "h5tools/commands/accounting.h"
#include "h5tools/commands/warnings.h"
#include "h5tools/runs/print.h"

static const char usage[] =
    "Usage: h5prof runs DIR [OPTION...]\n"
    "\n"
    "Compare benchmark runs: the folders under DIR that hold a job.cfg, with the\n"
    "osu_*.out files, HPCG result and job_ID.h5 beside it.\n";

static bool parse_max_size(const char *text, void *bytes, struct error *error)
{
    return parse_byte_size(text, bytes, error);
}

static void say_note(void *warnings, const char *path, const char *note)
{
    progress_clear(&((struct warnings *)warnings)->progress);
    cli_say("%s: %s", path, note);
}

static enum exit_status compare(const char *tree, struct run_request request,
                                enum sink_format format)
{
    struct warnings warnings = {.progress = progress_start(stderr, "Reading runs")};
    request.on_unreadable = warn_of_unreadable;
    request.on_note = say_note;
    request.context = &warnings;
    struct run_set set;
    struct error error;
    bool ok = run_set_read(tree, &request, &warnings.progress, &set, &error);
    progress_clear(&warnings.progress);
    struct output output;
    ok = ok && output_open_text(&output, NULL, &error) &&
         output_finish(&output, runs_print(&set, &request.keys, format, &output, &error), &error);
    run_set_free(&set);
    if (!ok)
        return cli_failed(&error);
    return warnings.any ? EXIT_SOME_UNREADABLE : EXIT_DONE;
}

static enum exit_status run_runs(int argc, char **argv)
{
    struct accounting_source sacct = {.say = cli_say};
    struct run_request request = {.max_message_size = UINT64_MAX, .sacct = &sacct};
    enum sink_format format = SINK_TABLE;
    const char *group_by = NULL;
    const struct cli_option options[] = {
        {0, "group-by", "KEY,...",
         "a row for each group of runs that agree in these keys of job.cfg, with means, "
         "deviations and outliers",
         AS_TEXT(&group_by), .list_of = "keys"},
        {0, "max-size", "BYTES", "average OSU results up to this message size (4096, 4K)",
         AS_PARSED(parse_max_size, &request.max_message_size)},
        {0, "format", "table|csv|json", "the default is table",
         AS_PARSED(sink_parse_format, &format)},
        ACCOUNTING_OPTIONS(&sacct),
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct error error;
    char *const keys = group_by ? copy_text(group_by, &error) : NULL;
    if (group_by && !keys)
        status = cli_failed(&error);
    else if (!config_choose_keys(keys, &request.keys, &error))
        status = cli_wrong_usage("--group-by: %s", error.message);
    else if (argc - optind != 1)
        status = cli_wrong_usage("runs takes one folder; try 'h5prof runs --help'");
    else
        status = compare(argv[optind], request, format);
    free(keys);
    accounting_free(&sacct.known);
    return status;
}

const struct command command_runs = {"runs", "compare repeated benchmark runs", run_runs};
