#include "python/native/rows.h"

#include "h5tools/base/parse.h"
#include "h5tools/job/samples.h"

#include <sys/param.h>

enum {
    MOST_LABELS = 5,
    /* Each field makes its own pass over this many rows, which stay in the processor's cache. */
    PIECE_ROWS = 1024,
    ITEMS_PER_SAMPLER = MOST_ITEMS - 1,
};

struct rows {
    struct rows_options options;
    struct sink *sink;
    struct sink_vector vectors[MOST_LABELS + MAX_FIELDS];
    struct sink_vector *field_vectors;
    int64_t job, task;

    struct table *table;
    uint64_t row, end_row, stored_rows;
    uint64_t fields_version;
    int table_fields[MAX_FIELDS]; /* For each of the plan's, or -1. */

    /* For cleaning. A sampler takes only a few fields, so several go through a table in step. */
    struct sampler *samplers;
    size_t sampler_count;
    int64_t origin;
    size_t item_columns[MAX_FIELDS]; /* The plan's field for each of their items in turn. */
    size_t item_count;
    union cell (*cleaned)[PIECE_ROWS]; /* For each of the plan's fields. */
};

static enum sink_type sink_type_of(enum cell_type type)
{
    return type == CELL_REAL ? SINK_REAL : type == CELL_SIGNED ? SINK_SIGNED : SINK_UNSIGNED;
}

static void add_columns(const struct rows_options *options, struct sink *sink)
{
    sink_add_column(sink, SINK_SIGNED, "Job");
    if (options->has_user)
        sink_add_column(sink, SINK_TEXT, "User");
    sink_add_column(sink, SINK_STEP, "Step");
    sink_add_column(sink, SINK_TEXT, "Node");
    if (options->plan->has_tasks)
        sink_add_column(sink, SINK_SIGNED, "Task");
    for (size_t i = 0; i < options->plan->fields.count; i++) {
        const struct field *const field = &options->plan->fields.items[i];
        const bool is_cleaned = options->cleans && i >= TIME_FIELD_COUNT;
        const enum sink_type type = is_cleaned ? SINK_REAL : sink_type_of(field->type);
        sink_add_column(sink, i == FIELD_EPOCH_TIME ? SINK_TIME : type, "%s", field->name);
    }
}

struct rows *rows_create(const struct rows_options *options, struct sink *sink, struct error *error)
{
    struct rows *const rows = allocate(1, sizeof *rows, error);
    if (!rows)
        return NULL;
    rows->options = *options;
    rows->sink = sink;
    add_columns(options, sink);
    const size_t count = options->plan->fields.count;
    if (!options->cleans || ((rows->samplers = allocate(count / ITEMS_PER_SAMPLER + 1,
                                                        sizeof *rows->samplers, error)) &&
                             (rows->cleaned = allocate(count, sizeof *rows->cleaned, error))))
        return rows;
    rows_destroy(rows);
    return NULL;
}

void rows_destroy(struct rows *rows)
{
    if (!rows)
        return;
    rows_end_job(rows);
    free(rows->samplers);
    free(rows->cleaned);
    free(rows);
}

bool rows_begin_job(struct rows *rows, struct job *job, const char *user, struct error *error)
{
    rows->job = job_id(job);
    rows->vectors[0] = (struct sink_vector){SINK_SIGNED, .values = rows->job ? &rows->job : NULL};
    rows->vectors[1] = (struct sink_vector){SINK_TEXT, .values = user};
    rows->row = rows->end_row = rows->stored_rows = rows->fields_version = 0;
    rows->table = table_create(job, error);
    if (rows->table)
        table_select(rows->table, NULL, &rows->options.series);
    return rows->table;
}

uint64_t rows_count_stored(const struct rows *rows)
{
    return rows->stored_rows;
}

void rows_end_job(struct rows *rows)
{
    table_destroy(rows->table);
    rows->table = NULL;
}

static bool set_labels(struct rows *rows, struct error *error)
{
    const struct table *const table = rows->table;
    uint64_t task = 0;
    if (table->task && !parse_unsigned(table->task, 0, INT64_MAX, &task, error))
        return fail_within(error, "its name is not a task number");
    rows->task = (int64_t)task;
    struct sink_vector *vector = rows->vectors + 1 + rows->options.has_user;
    *vector++ = (struct sink_vector){SINK_STEP, .values = table->node->step};
    *vector++ = (struct sink_vector){SINK_TEXT, .values = table->node->name};
    if (rows->options.plan->has_tasks)
        *vector++ = (struct sink_vector){SINK_SIGNED, .values = table->task ? &rows->task : NULL};
    rows->field_vectors = vector;
    return true;
}

static bool match_fields(struct rows *rows, struct error *error)
{
    const struct table *const table = rows->table;
    if (table->fields_version == rows->fields_version)
        return true;
    rows->fields_version = table->fields_version;
    for (size_t i = 0; i < rows->options.plan->fields.count; i++)
        rows->table_fields[i] = -1;
    for (size_t i = 0; i < table->field_count; i++) {
        const int column = plan_find(rows->options.plan, table->fields[i].name);
        if (column >= 0)
            rows->table_fields[column] = (int)i;
        else if (rows->options.needs_all_fields)
            return fail(error, "it changed while it was being read");
    }
    return true;
}

static bool point_at_stored(struct rows *rows, size_t *count, struct error *error)
{
    struct table *const table = rows->table;
    struct row_block block;
    if (!table_read(table, rows->row, &block, error))
        return false;
    *count = MIN(*count, block.rows);
    for (size_t i = 0; i < rows->options.plan->fields.count; i++) {
        const int field = rows->table_fields[i];
        rows->field_vectors[i] =
            field < 0
                ? (struct sink_vector){0}
                : (struct sink_vector){sink_type_of(table->fields[field].type), block.cells + field,
                                       .stride = table->field_count * sizeof *block.cells};
    }
    return true;
}

static size_t items_of_sampler(const struct rows *rows, size_t sampler)
{
    return MIN(rows->item_count - sampler * ITEMS_PER_SAMPLER, ITEMS_PER_SAMPLER);
}

static bool start_cleaning(struct rows *rows, struct error *error)
{
    const struct plan *const plan = rows->options.plan;
    const char *items[MAX_FIELDS];
    rows->item_count = 0;
    for (size_t i = 0; i < plan->fields.count; i++) {
        const bool is_item = i >= TIME_FIELD_COUNT, is_present = rows->table_fields[i] >= 0;
        rows->field_vectors[i] = (struct sink_vector){
            is_item ? SINK_REAL : SINK_SIGNED, is_present ? rows->cleaned[i] : NULL,
            sizeof(union cell), .nan_is_unknown = is_item};
        if (is_item && is_present) {
            items[rows->item_count] = plan->fields.items[i].name;
            rows->item_columns[rows->item_count++] = i;
        }
    }
    struct table_times times;
    if (!table_read_times(rows->table, &times, error))
        return false;
    rows->origin = times.origin;
    rows->end_row = times.last == 0 ? 0 : rows->end_row;
    rows->sampler_count = MAX(howmany(rows->item_count, ITEMS_PER_SAMPLER), 1);
    for (size_t i = 0; i < rows->sampler_count; i++)
        if (!sampler_start(&rows->samplers[i], rows->table, &times, items + i * ITEMS_PER_SAMPLER,
                           items_of_sampler(rows, i), error))
            return false;
    return true;
}

static bool clean_piece(struct rows *rows, size_t count, struct error *error)
{
    for (size_t i = 0; i < rows->sampler_count; i++) {
        const size_t *const columns = rows->item_columns + i * ITEMS_PER_SAMPLER;
        sampler_resume(&rows->samplers[i], rows->table);
        for (size_t row = 0; row < count; row++) {
            struct sample sample;
            if (sampler_next(&rows->samplers[i], &sample, error) != READ_OK)
                return false;
            rows->cleaned[FIELD_ELAPSED_TIME][row].as_signed = sample.time - rows->origin;
            rows->cleaned[FIELD_EPOCH_TIME][row].as_signed = sample.time;
            for (size_t item = 0; item < items_of_sampler(rows, i); item++)
                rows->cleaned[columns[item]][row].as_real = sample.values[item];
        }
    }
    return true;
}

static bool start_table(struct rows *rows, struct error *error)
{
    rows->row = 0;
    rows->end_row = rows->table->rows;
    rows->stored_rows += rows->table->rows;
    if (!set_labels(rows, error) || !match_fields(rows, error))
        return table_fail(rows->table, error);
    return !rows->options.cleans || start_cleaning(rows, error);
}

enum read_status rows_add_some(struct rows *rows, struct error *error)
{
    while (rows->row == rows->end_row) {
        const enum read_status status = table_next(rows->table, error);
        if (status != READ_OK)
            return status;
        if (!start_table(rows, error))
            return READ_FAILED;
    }
    size_t count = MIN(rows->end_row - rows->row, PIECE_ROWS);
    if (!(rows->options.cleans ? clean_piece(rows, count, error)
                               : point_at_stored(rows, &count, error)))
        return READ_FAILED;
    sink_batch(rows->sink, rows->vectors, count);
    rows->row += count;
    return READ_OK;
}
