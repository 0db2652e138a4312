#include "h5tools/output/info.h"
#include "h5tools/archive/contents.h"
#include "h5tools/commands/input.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/owner.h"

static const char usage[] =
    "Usage: h5prof info INPUT [OPTION...]\n\n"
    "List a job's steps, nodes, series and fields, their sizes, and the bound of each\n"
    "field that was stored with --tolerance. INPUT is a job file or a node-step file.\n"
    "For any other HDF5 file, list each dataset's shape, size, ratio, filters and type.\n";

static bool is_one_whole_file(const struct input_options *input, int operands)
{
    const struct job_request *const request = &input->search.request;
    return operands == 1 && !input->job_list && !input->search.folder && !input->search.user &&
           !request->nodes && !request->steps;
}

/*
 * False for a file that does not open: it may be a journal, and if not, the job's reader gives the
 * best error.
 */
static bool holds_no_job(const char *path)
{
    struct error ignored;
    SCOPED hid_t file = H5I_INVALID_HID;
    return file_open(path, &file, &ignored) && !conventions_of(file);
}

static enum exit_status list_datasets(const char *path)
{
    struct error error;
    struct output output;
    SCOPED hid_t file = H5I_INVALID_HID;
    const bool written =
        file_open(path, &file, &error) && output_open_text(&output, NULL, &error) &&
        output_finish(&output, contents_write(file, path, &output, &error), &error);
    return written ? EXIT_DONE : cli_failed(&error);
}

static enum exit_status run(int argc, char **argv)
{
    struct input_options input = {.keeps_accounting = true, .sacct.say = cli_say};
    bool wants_datasets = false;
    const struct cli_option options[] = {
        INPUT_OPTIONS(&input),
        {0, "datasets", NULL, "list the datasets of a job file too, as for any other HDF5 file",
         AS_FLAG(&wants_datasets)},
        {0}};
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct error error;
    const bool is_one_file = is_one_whole_file(&input, argc - optind);
    if (is_one_file && !act_for_owner((const char *[]){argv[optind]}, 1, &error))
        return cli_failed(&error);
    if (is_one_file && (wants_datasets || holds_no_job(argv[optind])))
        return list_datasets(argv[optind]);
    if (wants_datasets)
        return cli_wrong_usage("--datasets takes one file, and cannot go with options that select "
                               "a job or part of one");
    struct job *job = NULL;
    struct accounting_source *const sacct = &input.sacct;
    status = input_open(&input, argc, argv, &job);
    if (status == EXIT_DONE) {
        struct output output;
        /* Accounting adds only the steps' names, so wait for sacct only if the user asks for it. */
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

const struct command command_info = {"info", "list what a job, or any HDF5 file, holds", run};
