/* The repack command: one file to a new name, or with --in-place, many files over themselves. */
#include "h5tools/archive/gain.h"
#include "h5tools/archive/in_place.h"
#include "h5tools/base/human.h"
#include "h5tools/commands/each_file.h"
#include "h5tools/commands/storage_options.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/owner.h"

#include <sys/param.h>

static const char usage[] =
    "Usage: h5prof repack IN OUT [OPTION...]\n"
    "  or:  h5prof repack --in-place PATH... [OPTION...]\n"
    "  or:  h5prof repack --dry-run IN [OPTION...]\n\n"
    "Copy a job file, or any HDF5 file, with its arrays compressed, and verify the copy.\n"
    "The copy keeps the permissions and time of IN, and its owner too if root runs this.\n";

#define STALE_CHUNKS "chunks that were encoded but marked as raw, and read as wrong values"
#define MENDED "mended " STALE_CHUNKS
#define TO_MEND "would mend " STALE_CHUNKS

static const char *label_of(const struct repack_request *request)
{
    return request->is_dry_run ? "Measuring" : "Repacking";
}

/*
 * Refuses an unclosed node-step file. A file that does not open passes, since the repack itself
 * will say why.
 */
static bool admit_original(const char *path, struct error *error)
{
    SCOPED hid_t file = H5I_INVALID_HID;
    return !file_open(path, &file, error) || node_step_file_require_closed(file, path, error);
}

static void tell_remarks(const struct repack_request *request, const struct repack_result *result)
{
    if (result->backup)
        cli_say("%s: held other samples; the old file is kept as %s", request->output,
                result->backup);
    if (result->spared_fields)
        cli_say("%s: fields that were lossy already keep their bounds", request->input);
    if (result->has_mended && request->is_dry_run)
        cli_say("%s: " TO_MEND, request->input);
    else if (result->has_mended)
        cli_say("%s: " MENDED, request->output);
    if (result->has_guessed)
        cli_say("%s: some chunks were marked as encoded but seem to be raw; their bytes were read "
                "as raw values, which no checksum confirms",
                request->input);
    if (result->lost_permissions)
        cli_say("%s: cannot be given the owner, group or permissions of %s; check who can read it",
                request->output, request->input);
}

static bool print_sizes(const struct repack_request *request, const struct repack_sizes *sizes,
                        const struct output *output, struct error *error)
{
    if (request->is_dry_run) {
        struct sink *const table = gain_open("Dataset", output, error);
        if (table)
            gain_add_file(table, sizes);
        return sink_close(table, true, error);
    }
    const double before = (double)sizes->file.before, after = (double)sizes->file.after;
    fprintf(output->stream, "Repacked %s to %s, a ratio of %.1f.\n", human_size(before).text,
            human_size(after).text, before / after);
    return true;
}

static enum exit_status repack_one(struct repack_request request)
{
    struct progress progress = progress_start(stderr, label_of(&request));
    request.progress = &progress;
    struct error error;
    struct repack_result result = {0};
    bool done = (!request.is_dry_run || act_for_owner(&request.input, 1, &error)) &&
                admit_original(request.input, &error) && repack_file(&request, &result, &error);
    progress_clear(&progress);
    if (done)
        tell_remarks(&request, &result);
    struct output output;
    done = done && output_open_text(&output, NULL, &error) &&
           output_finish(&output, print_sizes(&request, &result.sizes, &output, &error), &error);
    free(result.backup);
    sizes_free(&result.sizes);
    return done ? EXIT_DONE : cli_failed(&error);
}

static bool replace_file(const void *context, struct packet *errand, struct packet *reply,
                         struct error *error)
{
    struct repack_request request = *(const struct repack_request *)context;
    request.input = request.output = packet_take_text(errand);
    packet_take_number(errand);
    request.storage.codec = (enum storage_codec)packet_take_number(errand);
    struct repack_sizes sizes = {0};
    const struct in_place_result result = in_place_repack(&request, &sizes, error);
    packet_put_number(reply, result.outcome);
    const bool is_mended = result.outcome == IN_PLACE_REPACKED && result.has_mended;
    if (is_mended)
        error_set(error, "%s: %s", request.input, request.is_dry_run ? TO_MEND : MENDED);
    packet_put_text(reply, is_mended || result.outcome >= IN_PLACE_LINKED ? error->message : NULL);
    packet_put_text(reply, request.input);
    sizes_put(reply, &sizes);
    sizes_free(&sizes);
    return true;
}

struct worker {
    const struct repack_request *request;
    struct deputy deputy;
};

static bool work(void *context, struct packet *errand, struct pool_reply *reply,
                 struct error *error)
{
    struct worker *const worker = context;
    const char *const path = packet_take_text(errand);
    if (packet_take_number(errand)) {
        in_place_clean_up(path);
        return true;
    }
    const bool writes = !worker->request->is_dry_run;
    const enum deputy_outcome outcome = each_file_delegate(
        &worker->deputy, errand, writes, replace_file, worker->request, &reply->packet, error);
    if (outcome == DEPUTY_DONE)
        return true;
    if (outcome == DEPUTY_LOST && writes)
        in_place_clean_up(path);
    packet_reset(&reply->packet, 0, &(struct error){0});
    packet_put_number(&reply->packet,
                      outcome == DEPUTY_LOST ? IN_PLACE_UNREADABLE : IN_PLACE_FAILED);
    packet_put_text(&reply->packet, error->message);
    return true;
}

struct tally {
    size_t files[IN_PLACE_OUTCOMES];
    struct size_change bytes; /* Of those that were repacked. */
    /* Only in a dry run. The table starts with the first file that would be repacked. */
    const struct output *output;
    struct sink *table;
};

/* A single file gets a row for each of its datasets, and many files get a row each. */
static bool count_sizes(const struct each_file *run, struct packet *packet, struct error *error)
{
    struct tally *const tally = run->context;
    const char *const path = packet_take_text(packet);
    struct repack_sizes sizes = {0};
    bool counted = (path || fail(error, "a worker process sent a damaged reply")) &&
                   sizes_take(packet, &sizes, error);
    tally->bytes.before += sizes.file.before;
    tally->bytes.after += sizes.file.after;
    if (counted && tally->output && !tally->table)
        counted =
            (tally->table = gain_open(run->count == 1 ? "Dataset" : "File", tally->output, error));
    if (counted && tally->table && run->count == 1)
        gain_add_file(tally->table, &sizes);
    else if (counted && tally->table)
        gain_add_row(tally->table, path, sizes.file);
    sizes_free(&sizes);
    return counted;
}

static void count_file(struct each_file *run, const struct pool_result *reply)
{
    struct tally *const tally = run->context;
    const uint64_t told = packet_take_number(reply->packet);
    const enum in_place_outcome outcome = reply->packet->failed || told >= IN_PLACE_OUTCOMES
                                              ? IN_PLACE_UNREADABLE
                                              : (enum in_place_outcome)told;
    const char *const cause = packet_take_text(reply->packet);
    struct error line;
    tally->files[outcome]++;
    if (outcome == IN_PLACE_REPACKED) {
        if (!count_sizes(run, reply->packet, &line))
            each_file_say(run, EXIT_FAILED, line.message);
        if (cause)
            each_file_say(run, EXIT_DONE, cause);
    } else if (cause) {
        error_set(&line, "%s; left alone", cause);
        each_file_say(run,
                      outcome == IN_PLACE_FAILED       ? EXIT_FAILED
                      : outcome >= IN_PLACE_UNREADABLE ? EXIT_SOME_UNREADABLE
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
    const uint64_t saved = tally->bytes.before - MIN(tally->bytes.after, tally->bytes.before);
    printf("%s %zu of %zu %s, and %s %ju bytes", tally->output ? "Would repack" : "Repacked",
           tally->files[IN_PLACE_REPACKED], count, count == 1 ? "file" : "files",
           tally->output ? "save" : "saved", (uintmax_t)saved);
    if (saved > 0)
        printf(" (%s to %s)", human_size((double)tally->bytes.before).text,
               human_size((double)tally->bytes.after).text);
    const char *separator = ". Left alone: ";
    for (size_t i = IN_PLACE_ALREADY_DONE; i < IN_PLACE_OUTCOMES; i++)
        if (tally->files[i] > 0) {
            printf("%s%zu %s", separator, tally->files[i], reasons[i]);
            separator = ", ";
        }
    puts(".");
}

static enum exit_status repack_in_place(struct pool *pool, char *const *paths,
                                        const struct repack_request *request)
{
    const bool writes = !request->is_dry_run;
    const char *const tolerance = request->storage.tolerance;
    if (tolerance && writes)
        cli_say("--in-place with --tolerance: the exact values are being discarded (%s)",
                tolerance);
    struct error error;
    struct output output;
    if (!output_open_text(&output, NULL, &error))
        return cli_failed(&error);
    struct tally tally = {.output = writes ? NULL : &output};
    struct each_file run = {paths,
                            label_of(request),
                            in_place_admit,
                            writes,
                            count_file,
                            &tally,
                            .setting = request->storage.codec};
    each_file_run(&run, pool);
    if (!output_finish(&output, !tally.table || sink_close(tally.table, true, &error), &error))
        return cli_failed(&error);
    if (run.count > 0 || run.status == EXIT_DONE)
        print_tally(&tally, run.count);
    const size_t unread = tally.files[IN_PLACE_UNREADABLE] + tally.files[IN_PLACE_UNSUPPORTED];
    return run.count > 0 && unread == run.count ? EXIT_FAILED : run.status;
}

static enum exit_status run(int argc, char **argv)
{
    struct storage_options typed = {0};
    bool is_in_place = false, is_dry_run = false;
    size_t workers = 0;
    const struct cli_option options[] = {
        {0, "in-place", NULL, "replace each file, and each HDF5 file in a folder, if it shrinks",
         AS_FLAG(&is_in_place)},
        {0, "dry-run", NULL, "print the sizes now and after, and write nothing",
         AS_FLAG(&is_dry_run)},
        STORAGE_OPTIONS(&typed),
        WORKERS_OPTION(&workers, "repack in place"),
        {0}};
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    const int operands = argc - optind;
    if (is_in_place ? operands == 0 : operands != 2 && !(is_dry_run && operands == 1))
        return cli_wrong_usage("%s; try 'h5prof repack --help'",
                               is_in_place  ? "--in-place takes files or folders"
                               : is_dry_run ? "--dry-run takes one file, or many with --in-place"
                                            : "repack takes two files, IN and OUT");
    struct error error;
    struct site site;
    struct repack_request request = {.input = argv[optind],
                                     .output = argv[optind + 1],
                                     /*
                                      * In place, the copy replaces the original, so mend only
                                      * chunks that are proven stale.
                                      */
                                     .mending = is_in_place ? MEND_PROVEN : MEND_ALL,
                                     .is_dry_run = is_dry_run,
                                     .conventions_of = conventions_of,
                                     .is_table_alias = is_series_alias};
    if (!site_read(&site, &error))
        return cli_failed(&error);
    if (!storage_options_choose(&typed, &site, &request.storage, &error))
        return cli_wrong_usage("%s", error.message);
    /* One file needs no workers, but under h5prof-mpi this is what leaves it to one rank. */
    struct worker worker = {.request = &request};
    struct pool *const pool = pool_create(workers, work, &worker, &error);
    if (!pool)
        return cli_failed(&error);
    status = is_in_place ? repack_in_place(pool, argv + optind, &request) : repack_one(request);
    pool_destroy(pool);
    deputy_free(&worker.deputy);
    return status;
}

const struct command command_repack = {"repack", "compress any HDF5 file, as a copy or in place",
                                       run};
