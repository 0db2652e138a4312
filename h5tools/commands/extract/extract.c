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
    struct job *job;
    const struct extract_options *options;
    struct series_choice series;
    struct columns columns;
    bool *has_long_tables; /* For each node. */
    size_t most_workers;

    /* In a worker. */
    struct relay *relay;
    struct line_maker *lines;
};

/* One table of each node is enough, since Slurm gives all of a node's tasks the same fields. */
static bool plan(struct extraction *work, struct error *error)
{
    struct series_choice sample = work->series;
    sample.first_task_only = true;
    work->most_workers = job_node_count(work->job);
    work->has_long_tables = allocate(job_node_count(work->job), sizeof(bool), error);
    struct table *const table = work->has_long_tables ? table_create(work->job, error) : NULL;
    if (!table)
        return false;
    enum read_status status;
    table_select(table, NULL, &sample);
    while ((status = table_next(table, error)) == READ_OK &&
           columns_narrow(&work->columns, table, error))
        if (table->rows >= LONG_TABLE_ROWS) {
            work->has_long_tables[table->node - job_node(work->job, 0)] = true;
            work->most_workers = SIZE_MAX;
        }
    table_destroy(table);
    /* Versions of fields are a cursor's own. */
    work->columns.fields_version = 0;
    if (status == READ_END && work->columns.list.count == 0)
        job_explain_missing_series(work->job, &work->series, error);
    return status == READ_END && work->columns.list.count > 0;
}

static bool take_table(const struct extraction *work, struct table *table, struct error *error)
{
    return work->options->totals ? lines_add_totals(work->lines, table, error)
                                 : lines_add_samples(work->lines, table, 0, table->rows, error);
}

static bool share_table(const struct extraction *work, struct table *table, struct error *error)
{
    if (work->options->totals)
        return !relay_next_piece(work->relay) || take_table(work, table, error);
    const uint64_t piece_rows = roundup(PIECE_ROWS, table->block_rows);
    for (uint64_t row = 0; row < table->rows; row += piece_rows)
        if (relay_next_piece(work->relay) &&
            !lines_add_samples(work->lines, table, row, MIN(row + piece_rows, table->rows), error))
            return false;
    return true;
}

static bool take_node(const struct extraction *work, struct table *table, size_t index,
                      struct error *error)
{
    const bool is_shared = work->has_long_tables[index];
    if (!is_shared && !relay_next_piece(work->relay))
        return true;
    enum read_status status;
    table_select(table, job_node(work->job, index), &work->series);
    while ((status = table_next(table, error)) == READ_OK)
        if (!(is_shared ? share_table : take_table)(work, table, error))
            return false;
    return status == READ_END;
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
    struct table *const table = table_create(work->job, error);
    bool made = table != NULL;
    for (size_t i = 0; made && i < job_node_count(work->job); i++)
        made = take_node(work, table, i, error);
    table_destroy(table);
    if (made && work->columns.left_out.count > foreseen)
        warn_of_left_out(work);
    line_maker_destroy(work->lines);
    return made;
}

bool extract_write(struct job *job, const struct extract_options *options, struct output *output,
                   struct error *error)
{
    struct extraction work = {
        .job = job, .options = options, .series = series_choose(options->series)};
    bool written = plan(&work, error);
    if (written) {
        lines_write_header(&work.columns, options->totals, output->stream);
        job_release_file(job);
        const struct relay_task task = {make_lines, &work, lines_longest(&work.columns),
                                        work.most_workers, job_name(job)};
        written = relay_run(&task, output, error);
    }
    if (written && work.columns.left_out.count > 0)
        warn_of_left_out(&work);
    columns_free(&work.columns);
    free(work.has_long_tables);
    return written;
}

bool extract_series(struct job *job, const struct extract_options *options, struct error *error)
{
    struct output output;
    return job_open_output(job, options->output, &output, error) &&
           output_finish(&output, extract_write(job, options, &output, error), error);
}
