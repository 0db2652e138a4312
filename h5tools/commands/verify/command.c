#include "h5tools/commands/options.h"
#include "h5tools/commands/verify/verify.h"
#include "h5tools/output/sink.h"

static const char usage[] =
    "Usage: h5prof verify FILE [--against ORIGINAL]\n\n"
    "Read every chunk and attribute of an HDF5 file. With an original, compare every value, and\n"
    "list the largest error of each field that has a bound.\n";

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

static enum exit_status verify(const char *path, const char *original)
{
    struct progress progress = progress_start(stderr, "Verifying");
    struct comparison comparison = {.progress = &progress};
    struct error error, print_error;
    const bool is_sound = verify_file(path, original, &comparison, &error);
    progress_clear(&progress);
    const bool printed =
        comparison.lossy_fields.count == 0 || print_errors(&comparison, &print_error);
    comparison_free(&comparison);
    return is_sound && printed ? EXIT_DONE : cli_failed(is_sound ? &print_error : &error);
}

static enum exit_status run(int argc, char **argv)
{
    const char *original = NULL;
    const struct cli_option options[] = {
        {0, "against", "ORIGINAL",
         "the file that FILE was made from; for a job file, also one of its node-step files, "
         "or the profile folder that has them",
         AS_TEXT(&original)},
        {0},
    };
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    if (argc - optind != 1)
        return cli_wrong_usage("verify takes one FILE; try 'h5prof verify --help'");
    return verify(argv[optind], original);
}

const struct command command_verify = {
    "verify", "check every chunk of a file, or compare it with its original", run};
