/* The repack command: one file to a new name, or with --in-place, many files over themselves. */
#include "h5tools/archive/in_place.h"
#include "h5tools/base/human.h"
#include "h5tools/commands/each_file.h"
#include "h5tools/commands/storage_options.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/inspection.h"

#include <sys/param.h>

static const char usage[] =
    "Usage: h5prof repack IN OUT [OPTION...]\n"
    "  or:  h5prof repack --in-place PATH... [OPTION...]\n\n"
    "Copy a job file, or any HDF5 file, with its arrays compressed, and verify the copy.\n"
    "The copy takes the mode and time of IN, and for root its owner.\n";

#define MENDED "mended chunks that were encoded but marked as raw, and read as wrong values"

/* The repack itself tells why a file does not open. */
static bool admit_original(const char *path, struct error *error)
{
    SCOPED hid_t file = H5I_INVALID_HID;
    return !file_open(path, &file, error) || node_step_file_require_closed(file, path, error);
}

static enum exit_status repack_one(struct repack_request request)
{
    struct progress progress = progress_start(stderr, "Repacking");
    request.progress = &progress;
    struct error error;
    struct repack_result result = {0};
    const bool done =
        admit_original(request.input, &error) && repack_file(&request, &result, &error);
    progress_clear(&progress);
    if (done && result.backup)
        cli_say("%s: held other samples; the old file is kept as %s", request.output,
                result.backup);
    if (done && result.spared_fields)
        cli_say("%s: fields that were lossy already keep their bounds", request.input);
    if (done && result.has_mended)
        cli_say("%s: " MENDED, request.output);
    if (done && result.has_guessed)
        cli_say("%s: some chunks were marked as encoded but seem to be raw; their bytes were taken "
                "for the values, which no checksum confirms",
                request.input);
    if (done && result.lost_permissions)
        cli_say("%s: cannot be given the owner, group or permissions of %s; check who can read it",
                request.output, request.input);
    free(result.backup);
    return done ? EXIT_DONE : cli_failed(&error);
}

static bool work(void *context, struct packet *task, struct pool_reply *reply, struct error *error)
{
    struct repack_request request = *(const struct repack_request *)context;
    request.input = request.output = packet_take_text(task);
    if (packet_take_number(task)) {
        in_place_clean_up(request.input);
        return true;
    }
    request.storage.codec = (enum storage_codec)packet_take_number(task);
    const struct in_place_result result = in_place_repack(&request, error);
    packet_put_bytes(&reply->packet, &result, sizeof result);
    const bool is_mended = result.outcome == IN_PLACE_REPACKED && result.has_mended;
    if (is_mended)
        error_set(error, "%s: " MENDED, request.input);
    packet_put_text(&reply->packet,
                    is_mended || result.outcome >= IN_PLACE_LINKED ? error->message : NULL);
    return true;
}

struct tally {
    size_t files[IN_PLACE_OUTCOMES];
    uint64_t old_bytes, new_bytes; /* Of those that were repacked. */
};

static void count_file(struct each_file *run, const struct pool_result *reply)
{
    struct tally *const tally = run->context;
    struct in_place_result result = {.outcome = IN_PLACE_UNREADABLE};
    packet_take_copy(reply->packet, &result, sizeof result);
    const char *const cause = packet_take_text(reply->packet);
    tally->files[result.outcome]++;
    if (result.outcome == IN_PLACE_REPACKED) {
        tally->old_bytes += result.old_bytes;
        tally->new_bytes += result.new_bytes;
        if (cause)
            each_file_say(run, EXIT_DONE, cause);
    } else if (cause) {
        struct error line;
        error_set(&line, "%s; left alone", cause);
        each_file_say(run,
                      result.outcome == IN_PLACE_FAILED       ? EXIT_FAILED
                      : result.outcome >= IN_PLACE_UNREADABLE ? EXIT_SOME_UNREADABLE
                                                              : EXIT_DONE,
                      line.message);
    }
}

static void print_tally(const struct tally *tally, size_t count)
{
    static const char *const reasons[IN_PLACE_OUTCOMES] = {[IN_PLACE_ALREADY_DONE] = "already done",
                                                           [IN_PLACE_WOULD_GROW] = "would grow",
                                                           [IN_PLACE_LINKED] = "linked",
                                                           [IN_PLACE_IN_USE] = "in use",
                                                           [IN_PLACE_UNREADABLE] = "unreadable",
                                                           [IN_PLACE_UNSUPPORTED] =
                                                               "unsupported by this build",
                                                           [IN_PLACE_FAILED] = "failed"};
    /* A file that was mended may have grown. */
    const uint64_t saved = tally->old_bytes - MIN(tally->new_bytes, tally->old_bytes);
    printf("Repacked %zu of %zu %s, and saved %ju bytes", tally->files[IN_PLACE_REPACKED], count,
           count == 1 ? "file" : "files", (uintmax_t)saved);
    if (saved > 0)
        printf(" (%s to %s)", human_size((double)tally->old_bytes).text,
               human_size((double)tally->new_bytes).text);
    const char *separator = ". Left alone: ";
    for (size_t i = IN_PLACE_ALREADY_DONE; i < IN_PLACE_OUTCOMES; i++)
        if (tally->files[i] > 0) {
            printf("%s%zu %s", separator, tally->files[i], reasons[i]);
            separator = ", ";
        }
    puts(".");
}

static enum exit_status repack_in_place(struct pool *pool, char *const *paths,
                                        const struct storage *storage)
{
    const char *const tolerance = storage->tolerance;
    if (tolerance)
        cli_say("--in-place with --tolerance: the exact values are being discarded (%s)",
                tolerance);
    struct tally tally = {0};
    struct each_file run = {paths,      "Repacking", in_place_admit,           true,
                            count_file, &tally,      .setting = storage->codec};
    each_file_run(&run, pool);
    if (run.count > 0 || run.status == EXIT_DONE)
        print_tally(&tally, run.count);
    const size_t unread = tally.files[IN_PLACE_UNREADABLE] + tally.files[IN_PLACE_UNSUPPORTED];
    return run.count > 0 && unread == run.count ? EXIT_FAILED : run.status;
}

static enum exit_status run(int argc, char **argv)
{
    struct storage_options typed = {0};
    bool is_in_place = false;
    size_t workers = 0;
    const struct cli_option options[] = {
        {0, "in-place", NULL, "replace each file, and each HDF5 file in a folder, if it shrinks",
         AS_FLAG(&is_in_place)},
        STORAGE_OPTIONS(&typed),
        WORKERS_OPTION(&workers, "repack in place"),
        {0}};
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (is_in_place ? argc == optind : argc - optind != 2)
        return cli_wrong_usage("%s; try 'h5prof repack --help'",
                               is_in_place ? "--in-place takes files or folders"
                                           : "repack takes two files, IN and OUT");
    struct error error;
    struct site site;
    struct repack_request request = {.input = argv[optind],
                                     .output = argv[optind + 1],
                                     /* A guess is not to replace the only copy. */
                                     .mending = is_in_place ? MEND_PROVEN : MEND_ALL,
                                     .conventions_of = conventions_of,
                                     .is_table_alias = is_series_alias};
    if (!site_read(&site, &error))
        return cli_failed(&error);
    if (!storage_options_choose(&typed, &site, &request.storage, &error))
        return cli_wrong_usage("%s", error.message);
    /* One file needs no workers, but under h5prof-mpi this is what leaves it to one rank. */
    struct pool *const pool = pool_create(workers, work, &request, &error);
    if (!pool)
        return cli_failed(&error);
    status =
        is_in_place ? repack_in_place(pool, argv + optind, &request.storage) : repack_one(request);
    pool_destroy(pool);
    return status;
}

const struct command command_repack = {"repack", "compress any HDF5 file, as a copy or in place",
                                       run};
