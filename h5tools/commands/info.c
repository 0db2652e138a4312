#include "h5tools/output/info.h"
#include "h5tools/commands/input.h"

static const char usage[] =
    "Usage: h5prof info INPUT [OPTION...]\n"
    "\n"
    "List a job's steps, nodes, series and items, their sizes, and the bound of each\n"
    "item that was stored with --tolerance. INPUT is a job file or a node-step file.\n";

static enum exit_status run(int argc, char **argv)
{
    struct input_options input = {.keeps_accounting = true, .sacct.say = cli_say};
    const struct cli_option options[] = {INPUT_OPTIONS(&input), {0}};
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct job *job = NULL;
    struct accounting_source *const sacct = &input.sacct;
    status = input_open(&input, argc, argv, &job);
    if (status == EXIT_DONE) {
        struct error error;
        struct output output;
        /* The steps' names are not worth a wait for the site's sacct, unless the user asks. */
        const bool written =
            (!(sacct->asks || sacct->file) ||
             accounting_load(sacct, &(uint32_t){job_id(job)}, 1, &error)) &&
            output_open_text(&output, NULL, &error) &&
            output_finish(&output, info_write(job, &sacct->known, &output, &error), &error);
        status = input_finish(job, written, &error);
    }
    accounting_free(&sacct->known);
    return status;
}

const struct command command_info = {"info", "list a job's steps, nodes, series, items and sizes",
                                     run};
