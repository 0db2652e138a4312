/* Plans an extract, and divides it among workers. */
#include "h5tools/commands/extract/extract.h"

#include "h5tools/commands/extract/extract_lines.h"

#include <sys/param.h>

/*
 * A node with short tables is one piece of work. Opening a table this long costs little beside
 * reading it, so every worker opens it, and they share its rows.
 */
#define LONG_TABLE_ROWS 1000U
#define PIECE_ROWS 4096U

struct extraction {
    struct profile *profile;
    const struct extract_options *options;
    struct series_choice series;
    struct columns columns;
    bool *has_long_tables; /* For each node. */
    size_t most_workers;

    /* In a worker. */
    struct relay *relay;
    struct line_maker *lines;
};

static bool survey_table(void *context, const struct table *table, struct error *error)
{
    struct extraction *const work = context;
    if (table->rows >= LONG_TABLE_ROWS) {
        work->has_long_tables[table->node - profile_node(work->profile, 0)] = true;
        work->most_workers = SIZE_MAX;
    }
    return columns_narrow(&work->columns, table, error);
}

/* One table of each node is enough, since Slurm gives all of a node's tasks the same fields. */
static bool plan(struct extraction *work, struct error *error)
{
    struct series_choice sample = work->series;
    sample.first_task_only = true;
    work->most_workers = profile_node_count(work->profile);
    work->has_long_tables = allocate(profile_node_count(work->profile), sizeof(bool), error);
    if (!work->has_long_tables || !profile_visit(work->profile, &sample, survey_table, work, error))
        return false;
    if (work->columns.list.count == 0)
        profile_explain_missing_series(work->profile, &work->series, error);
    return work->columns.list.count > 0;
}

static bool take_table(void *context, const struct table *table, struct error *error)
{
    const struct extraction *const work = context;
    return work->options->totals ? lines_add_totals(work->lines, table, error)
                                 : lines_add_samples(work->lines, table, 0, table->rows, error);
}

static bool share_table(void *context, const struct table *table, struct error *error)
{
    const struct extraction *const work = context;
    if (work->options->totals)
        return !relay_next_piece(work->relay) || take_table(context, table, error);
    const uint64_t piece_rows = roundup(PIECE_ROWS, table->block_rows);
    for (uint64_t row = 0; row < table->rows; row += piece_rows)
        if (relay_next_piece(work->relay) &&
            !lines_add_samples(work->lines, table, row, MIN(row + piece_rows, table->rows), error))
            return false;
    return true;
}

static void warn_of_left_out(const struct extraction *work)
{
    if (work->options->warn)
        work->options->warn(
            "left out %s, which not every %s table has; choose fewer with -N or -s",
            name_list_phrase(&work->columns.left_out, "the field", "the fields").text,
            work->series.series);
}

static bool make_lines(void *context, struct relay *relay, struct error *error)
{
    struct extraction *const work = context;
    work->relay = relay;
    work->lines = line_maker_create(&work->columns, work->options->exact, relay, error);
    if (!work->lines)
        return false;
    const size_t foreseen = work->columns.left_out.count;
    bool made = true;
    for (size_t i = 0; made && i < profile_node_count(work->profile); i++)
        if (work->has_long_tables[i] || relay_next_piece(relay))
            made = profile_visit_node(work->profile, profile_node(work->profile, i), &work->series,
                                      work->has_long_tables[i] ? share_table : take_table, work,
                                      error);
    if (made && work->columns.left_out.count > foreseen)
        warn_of_left_out(work);
    line_maker_destroy(work->lines);
    return made;
}

bool extract_write(struct profile *profile, const struct extract_options *options,
                   struct output *output, struct error *error)
{
    struct extraction work = {
        .profile = profile, .options = options, .series = series_choose(options->series)};
    bool written = plan(&work, error);
    if (written) {
        lines_write_header(&work.columns, options->totals, output->stream);
        profile_close_file(profile);
        const struct relay_task task = {make_lines, &work, lines_longest(&work.columns),
                                        work.most_workers, profile_name(profile)};
        written = relay_run(&task, output, error);
    }
    if (written && work.columns.left_out.count > 0)
        warn_of_left_out(&work);
    columns_free(&work.columns);
    free(work.has_long_tables);
    return written;
}

bool extract_series(struct profile *profile, const struct extract_options *options,
                    struct error *error)
{
    struct output output;
    return profile_open_output(profile, options->output, &output, error) &&
           output_finish(&output, extract_write(profile, options, &output, error), error);
}
