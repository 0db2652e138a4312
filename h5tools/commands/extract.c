#include "h5tools/output/extract/extract.h"
#include "h5tools/commands/input.h"

static const char usage[] =
    "Usage: h5prof extract INPUT -s SERIES [OPTION...]\n"
    "\n"
    "Write one series as CSV, in the columns and number format of 'sh5util -E'.\n"
    "INPUT is a job file or a node-step file, compressed or not.\n";

static enum exit_status run(int argc, char **argv)
{
    struct input_options input = {.sacct.say = cli_say};
    struct extract_options extract = {.warn = cli_say};
    const struct cli_option options[] = {
        {'s', "series", "SERIES", "Tasks, Task_3, Energy, Network or Filesystem",
         AS_TEXT(&extract.series)},
        {0, "totals", NULL, "a row per table: each field's minimum, maximum, sum and mean",
         AS_FLAG(&extract.totals)},
        {0, "exact", NULL, "every digit of each double, in place of six decimals",
         AS_FLAG(&extract.exact)},
        {'o', "output", "FILE", "write to FILE (default: standard output)",
         AS_TEXT(&extract.output)},
        INPUT_OPTIONS(&input),
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (!extract.series)
        return cli_wrong_usage("no series given: add -s SERIES; 'h5prof info' lists a job's");

    struct job *job = NULL;
    input.output = extract.output;
    status = input_open(&input, argc, argv, &job);
    if (status != EXIT_DONE)
        return status;
    struct error error;
    return input_finish(job, extract_series(job, &extract, &error), &error);
}

const struct command command_extract = {"extract", "write one series as CSV", run};
