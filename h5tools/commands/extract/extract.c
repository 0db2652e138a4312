#include "h5tools/commands/extract/extract.h"

#include "h5tools/commands/extract/relay.h"
#include "h5tools/commands/extract/rows.h"

#include <string.h>
#include <sys/param.h>

/*
 * A node with short tables is one piece of work. Opening a table this long costs little beside
 * reading it, so every worker opens it, and they share its rows.
 */
#define LONG_TABLE_ROWS 1000U
#define PIECE_ROWS 4096U
/* The most text that a worker hands to the relay at once. */
#define PART_BYTES (64U << 10)

struct extraction {
    struct job *job;
    const struct extract_options *options;
    struct series_choice series;
    struct columns columns;
    bool *has_long_tables; /* For each node. */
    size_t most_workers;
    struct extract_rows rows;
    struct relay *relay; /* In a worker. */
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

static void pass_to_relay(void *relay, const char *text, size_t length)
{
    for (size_t part; length > 0; text += part, length -= part) {
        part = MIN(length, PART_BYTES);
        relay_end_line(relay, mempcpy(relay_start_line(relay), text, part));
    }
}

static bool next_piece_is_mine(const struct extraction *work)
{
    sink_flush(work->rows.sink);
    return relay_next_piece(work->relay);
}

static bool take_table(const struct extraction *work, struct table *table, struct error *error)
{
    return work->options->totals ? rows_add_totals(&work->rows, table, error)
                                 : rows_add_samples(&work->rows, table, 0, table->rows, error);
}

static bool share_table(const struct extraction *work, struct table *table, struct error *error)
{
    if (work->options->totals)
        return !next_piece_is_mine(work) || take_table(work, table, error);
    const uint64_t piece_rows = roundup(PIECE_ROWS, table->block_rows);
    for (uint64_t row = 0; row < table->rows; row += piece_rows)
        if (next_piece_is_mine(work) &&
            !rows_add_samples(&work->rows, table, row, MIN(row + piece_rows, table->rows), error))
            return false;
    return true;
}

static bool take_node(const struct extraction *work, struct table *table, size_t index,
                      struct error *error)
{
    const bool is_shared = work->has_long_tables[index];
    if (!is_shared && !next_piece_is_mine(work))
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

static bool write_share(void *context, struct relay *relay, struct error *error)
{
    struct extraction *const work = context;
    work->relay = relay;
    sink_redirect(work->rows.sink, pass_to_relay, relay);
    const size_t foreseen = work->columns.left_out.count;
    struct table *const table = table_create(work->job, error);
    bool made = table != NULL;
    for (size_t i = 0; made && i < job_node_count(work->job); i++)
        made = take_node(work, table, i, error);
    table_destroy(table);
    if (made && work->columns.left_out.count > foreseen)
        warn_of_left_out(work);
    return sink_close(work->rows.sink, made, error);
}

static bool extract_write(struct job *job, const struct extract_options *options,
                          struct output *output, struct error *error)
{
    struct extraction work = {
        .job = job, .options = options, .series = series_choose(options->series)};
    work.rows = (struct extract_rows){sink_open(SINK_CSV, NULL, output, error), &work.columns,
                                      options->exact};
    bool written = work.rows.sink && plan(&work, error);
    if (written) {
        rows_add_columns(&work.rows, options->totals);
        sink_flush(work.rows.sink);
        job_release_file(job);
        const struct relay_task task = {write_share, &work, PART_BYTES, work.most_workers,
                                        job_name(job)};
        written = relay_run(&task, output, error);
    }
    written = sink_close(work.rows.sink, written, error);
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

static bool open_series_output(const struct job *job, const char *model, const char *series,
                               struct output *output, struct error *error)
{
    const char *const name = basename(model), *const dot = strrchr(name, '.');
    const char *const extension = dot && dot > name ? dot : name + strlen(name);
    char *const path =
        format_text(error, "%.*s_%s%s", (int)(extension - model), model, series, extension);
    const bool opened = path && job_open_output(job, path, output, error);
    free(path);
    return opened;
}

static bool list_series(struct job *job, struct name_list *series, struct error *error)
{
    if (!job_list_series(job, series, error))
        return false;
    if (series->count == 0)
        job_explain_absence(job, "series", error);
    return series->count > 0;
}

bool extract_all_series(struct job *job, const struct extract_options *options,
                        void (*announce)(void *context, const char *path), void *context,
                        struct error *error)
{
    if (!output_is_file(options->output))
        return fail(error, "%s is not a regular file, so it can take only one series; give -s",
                    options->output);
    struct name_list series = {0};
    struct output *const outputs =
        list_series(job, &series, error) ? allocate(series.count, sizeof *outputs, error) : NULL;
    bool done = outputs != NULL;
    for (size_t i = 0; done && i < series.count; i++) {
        struct extract_options one = *options;
        one.series = series.names[i];
        done = open_series_output(job, options->output, one.series, &outputs[i], error);
        if (done)
            announce(context, outputs[i].name);
        done = done && extract_write(job, &one, &outputs[i], error) &&
               output_check(&outputs[i], error);
    }
    for (size_t i = 0; outputs && i < series.count; i++)
        done = output_finish(&outputs[i], done, error);
    free(outputs);
    name_list_free(&series);
    return done;
}
