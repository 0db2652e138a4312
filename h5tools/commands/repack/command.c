#include "h5tools/commands/storage_options.h"
#include "h5tools/hdf5/repack.h"
#include "h5tools/job/conventions.h"

#include <stdlib.h>

static const char usage[] =
    "Usage: h5prof repack IN OUT [OPTION...]\n\n"
    "Copy a job file, or any HDF5 file, with its arrays compressed, and verify the copy.\n"
    "The copy takes the mode and time of IN, and for root its owner.\n";

static enum exit_status repack(struct repack_request request)
{
    struct progress progress = progress_start(stderr, "Repacking");
    request.progress = &progress;
    struct error error;
    struct repack_result result;
    const bool done = repack_file(&request, &result, &error);
    progress_clear(&progress);
    if (done && result.backup)
        cli_say("%s: held other samples; the old file is kept as %s", request.output,
                result.backup);
    if (done && result.spared_fields)
        cli_say("%s: fields that were lossy already keep their bounds", request.input);
    if (done && result.lost_permissions)
        cli_say("%s: cannot be given the owner, group or permissions of %s; check who can read it",
                request.output, request.input);
    free(result.backup);
    return done ? EXIT_DONE : cli_failed(&error);
}

static enum exit_status run(int argc, char **argv)
{
    struct storage_options typed = {0};
    const struct cli_option options[] = {STORAGE_OPTIONS(&typed), {0}};
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (argc - optind != 2)
        return cli_wrong_usage("repack takes two files, IN and OUT; try 'h5prof repack --help'");
    struct error error;
    struct repack_request request = {.input = argv[optind],
                                     .output = argv[optind + 1],
                                     .conventions_of = conventions_of,
                                     .is_table_alias = is_series_alias};
    if (!storage_choose(typed.codec, typed.tolerance, &request.storage, &error) ||
        !storage_choose_level(typed.level, &request.storage, &error))
        return cli_wrong_usage("%s", error.message);
    return repack(request);
}

const struct command command_repack = {"repack", "copy any HDF5 file with its arrays compressed",
                                       run};
