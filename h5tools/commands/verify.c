/* The verify command: one file, alone or against its original, or many files on the worker pool. */
#include "h5tools/archive/verify.h"
#include "h5tools/base/human.h"
#include "h5tools/commands/each_file.h"
#include "h5tools/commands/options.h"
#include "h5tools/output/sink.h"

#include <sys/stat.h>

static const char usage[] =
    "Usage: h5prof verify PATH... [OPTION...]\n"
    "  or:  h5prof verify FILE --against ORIGINAL\n\n"
    "Read every chunk and attribute of each file, and of each HDF5 file in a folder. With an\n"
    "original, compare every value, and list the largest error of each field that has a bound.\n";

static void add_number(struct sink *sink, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    sink_text(sink, text);
}

static bool print_errors(const struct comparison *comparison, struct error *error)
{
    static const struct sink_column columns[] = {
        {"Field", SINK_TEXT}, {"Bound", SINK_TEXT}, {"LargestError", SINK_TEXT}, {0}};
    struct output output;
    if (!output_open_text(&output, NULL, error))
        return false;
    struct sink *const sink = sink_open(SINK_TABLE, columns, &output, error);
    for (size_t i = 0; sink && i < comparison->lossy_fields.count; i++) {
        const struct field_error *const field = &comparison->lossy_fields.items[i];
        sink_text(sink, field->label);
        add_number(sink, field->bound);
        add_number(sink, field->largest);
    }
    return output_finish(&output, sink_close(sink, true, error), error);
}

static enum exit_status verify_one(const char *path, const char *against)
{
    struct original original = {.path = against};
    struct progress progress = progress_start(stderr, "Verifying");
    struct comparison comparison = {.progress = &progress};
    struct error error, print_error;
    const bool is_sound = verify_prepare(path, &original, &error) &&
                          verify_file(path, &original, &comparison, &error);
    node_step_files_free(&original.inputs);
    progress_clear(&progress);
    const bool printed =
        comparison.lossy_fields.count == 0 || print_errors(&comparison, &print_error);
    comparison_free(&comparison);
    return is_sound && printed ? EXIT_DONE : cli_failed(is_sound ? &print_error : &error);
}

static bool read_file(const void *context, struct packet *errand, struct packet *reply,
                      struct error *error)
{
    (void)context, (void)reply;
    struct comparison comparison = {0};
    const bool is_sound =
        verify_file(packet_take_text(errand), &(struct original){0}, &comparison, error);
    comparison_free(&comparison);
    return is_sound;
}

static bool work(void *deputy, struct packet *errand, struct pool_reply *reply, struct error *error)
{
    const char *const path = packet_take_text(errand);
    struct stat status;
    packet_put_number(&reply->packet, stat(path, &status) == 0 ? (uint64_t)status.st_size : 0);
    struct packet answer = {0};
    const enum deputy_outcome outcome =
        each_file_delegate(deputy, errand, false, read_file, NULL, &answer, error);
    packet_free(&answer);
    return outcome == DEPUTY_DONE;
}

struct tally {
    size_t sound;
    uint64_t bytes;
};

static void count_file(struct each_file *run, const struct pool_result *result)
{
    struct tally *const tally = run->context;
    tally->bytes += packet_take_number(result->packet);
    tally->sound += result->outcome == POOL_DONE;
    if (result->outcome == POOL_FAILED)
        each_file_say(run, EXIT_FAILED, result->failure);
}

/* A path that was not read is a failure too, since its files have not been shown to be sound. */
static enum exit_status verify_many(struct pool *pool, char *const *paths)
{
    struct tally tally = {0};
    struct each_file run = {paths, "Verifying", .take = count_file, .context = &tally};
    each_file_run(&run, pool);
    if (run.count > 0)
        printf("Verified %zu %s (%s): %zu sound, %zu faulty.\n", run.count,
               run.count == 1 ? "file" : "files", human_size((double)tally.bytes).text, tally.sound,
               run.count - tally.sound);
    else if (run.status == EXIT_DONE)
        each_file_say(&run, EXIT_FAILED, "found no HDF5 files");
    return run.status == EXIT_DONE ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(int argc, char **argv)
{
    const char *original = NULL;
    size_t workers = 0;
    const struct cli_option options[] = {
        {0, "against", "ORIGINAL",
         "the file that FILE was made from; for a job file, also one of its node-step files, "
         "or the profile folder that has them",
         AS_TEXT(&original)},
        WORKERS_OPTION(&workers, "read files"),
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    const bool is_one = argc - optind == 1;
    if (original ? !is_one : argc == optind)
        return cli_wrong_usage("%s; try 'h5prof verify --help'",
                               original ? "--against takes one FILE" : "verify takes a PATH");
    struct error error;
    struct deputy deputy = {0};
    struct pool *const pool = pool_create(workers, work, &deputy, &error);
    if (!pool)
        return cli_failed(&error);
    struct stat first;
    const bool is_folder = stat(argv[optind], &first) == 0 && S_ISDIR(first.st_mode);
    status = original || (is_one && !is_folder) ? verify_one(argv[optind], original)
                                                : verify_many(pool, argv + optind);
    pool_destroy(pool);
    deputy_free(&deputy);
    return status;
}

const struct command command_verify = {
    "verify", "check every chunk of files, or compare one with its original", run};
