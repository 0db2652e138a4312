#include "h5tools/export/extract.h"

#include "h5tools/base/csv.h"
#include "h5tools/export/cells.h"
#include "h5tools/export/columns.h"
#include "h5tools/export/totals.h"

#include <string.h>

/* Lines go to the stream in batches of this size, which it writes without another copy. */
#define BATCH_BYTES (256U << 10)
/* For a step, a node and a task, even if they are all quotes. */
#define LABEL_ROOM (3 * (2 * MAX_NAME_BYTES + 4) + 1)

static const char *const total_prefixes[] = {"Min_", "Max_", "Sum_", "Avg_"};

struct extraction {
    const struct extract_options *options;
    struct output *output;
    struct columns columns;
    bool output_failed;

    /* The cells that start each line of the current table. */
    char label[LABEL_ROOM];
    size_t label_length;
    FILE *label_stream;

    char *batch; /* Has room for one more line past BATCH_BYTES. */
    char *end;
    struct totals totals[MAX_FIELDS];
};

static void write_header(const struct extraction *work)
{
    FILE *const stream = work->output->stream;
    fputs(work->columns.has_tasks ? "Step,Node,Series" : "Step,Node", stream);
    for (size_t i = 0; i < work->columns.list.count; i++) {
        const bool is_totalled = work->options->totals && i != FIELD_ELAPSED_TIME;
        for (size_t k = 0; k < (is_totalled ? COUNT_OF(total_prefixes) : 1); k++) {
            fputc(',', stream);
            csv_write_joined(stream, is_totalled ? total_prefixes[k] : "", "",
                             work->columns.list.items[i].name);
        }
    }
    fputc('\n', stream);
}

static void set_label(struct extraction *work, const struct table *table)
{
    FILE *const stream = work->label_stream;
    rewind(stream);
    cell_write_step(stream, table->node->step);
    fputc(',', stream);
    csv_write_text(stream, table->node->name);
    if (work->columns.has_tasks) {
        fputc(',', stream);
        csv_write_text(stream, table->task ? table->task : "");
    }
    fflush(stream);
    work->label_length = (size_t)ftell(stream);
}

static bool flush_batch(struct extraction *work, struct error *error)
{
    fwrite(work->batch, 1, (size_t)(work->end - work->batch), work->output->stream);
    work->end = work->batch;
    work->output_failed = !output_check(work->output, error);
    return !work->output_failed;
}

static inline bool end_line(struct extraction *work, char *end, struct error *error)
{
    *end = '\n';
    work->end = end + 1;
    return (size_t)(work->end - work->batch) < BATCH_BYTES || flush_batch(work, error);
}

static inline char *put_value(char *text, union cell value, enum cell_type type, bool exact)
{
    if (type == CELL_UNSIGNED)
        return cell_format_unsigned(text, value.as_unsigned);
    if (type == CELL_SIGNED)
        return cell_format_signed(text, value.as_signed);
    return exact ? cell_format_exact(text, value.as_real) : cell_format_fixed(text, value.as_real);
}

static bool write_sample(struct extraction *work, const union cell *row, struct error *error)
{
    const struct column *column = work->columns.list.items;
    const struct column *const last = column + work->columns.list.count;
    const bool exact = work->options->exact;
    char *text = mempcpy(work->end, work->label, work->label_length);
    for (; column < last; column++) {
        *text++ = ',';
        if (column->field != NO_FIELD)
            text = put_value(text, row[column->field], column->type, exact);
    }
    return end_line(work, text, error);
}

static bool write_samples(struct extraction *work, const struct table *table, struct error *error)
{
    struct row_block block;
    for (uint64_t first = 0; first < table->rows; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        for (size_t row = 0; row < block.rows; row++)
            if (!write_sample(work, block.cells + row * table->field_count, error))
                return false;
    }
    return true;
}

static char *put_totals(char *text, const struct totals *totals, enum cell_type type, uint64_t rows,
                        bool exact)
{
    const union cell values[] = {totals->least, totals->most, totals->sum};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        *text++ = ',';
        text = put_value(text, values[i], type, exact);
    }
    *text++ = ',';
    const union cell mean = {.as_real = rows ? cell_number(totals->sum, type) / (double)rows : 0};
    return put_value(text, mean, CELL_REAL, exact);
}

static bool write_totals(struct extraction *work, const struct table *table, struct error *error)
{
    const bool exact = work->options->exact;
    if (!totals_of_table(table, exact, work->totals, error))
        return false;
    char *text = mempcpy(work->end, work->label, work->label_length);
    *text++ = ',';
    text = put_value(text, work->totals[FIELD_ELAPSED_TIME].last,
                     table->fields[FIELD_ELAPSED_TIME].type, exact);
    for (size_t i = FIELD_ELAPSED_TIME + 1; i < work->columns.list.count; i++) {
        const struct column *const column = &work->columns.list.items[i];
        text = column->field == NO_FIELD ? mempcpy(text, ",,,,", COUNT_OF(total_prefixes))
                                         : put_totals(text, &work->totals[column->field],
                                                      column->type, table->rows, exact);
    }
    return end_line(work, text, error);
}

static bool write_table(void *context, const struct table *table, struct error *error)
{
    struct extraction *const work = context;
    set_label(work, table);
    return columns_match(&work->columns, table, error) &&
           (work->options->totals ? write_totals : write_samples)(work, table, error);
}

static bool prepare(struct extraction *work, struct profile *profile,
                    const struct series_choice *series, struct error *error)
{
    if (!columns_choose(profile, series, &work->columns, error))
        return false;
    if (work->columns.list.count == 0) {
        profile_explain_missing_series(profile, series, error);
        return false;
    }
    const size_t longest_line =
        LABEL_ROOM + work->columns.list.count * COUNT_OF(total_prefixes) * (1 + CELL_ROOM);
    work->end = work->batch = allocate(BATCH_BYTES + longest_line, 1, error);
    work->label_stream = fmemopen(work->label, sizeof work->label, "w");
    return (work->batch && work->label_stream) || fail(error, "out of memory");
}

static void warn_of_left_out(const struct extraction *work, const struct series_choice *series)
{
    if (work->columns.left_out.count == 0 || !work->options->warn)
        return;
    struct error warning;
    error_set(&warning, "left out %s, which not every %s table has; choose nodes with -N",
              name_list_phrase(&work->columns.left_out, "the field", "the fields").text,
              series->series);
    work->options->warn("%s", warning.message);
}

bool extract_write(struct profile *profile, const struct extract_options *options,
                   struct output *output, struct error *error)
{
    struct extraction *const work = allocate(1, sizeof *work, error);
    if (!work)
        return false;
    work->options = options;
    work->output = output;
    const struct series_choice series = series_choose(options->series);
    bool written = prepare(work, profile, &series, error);
    if (written) {
        write_header(work);
        written =
            profile_visit(profile, &series, write_table, work, error) && flush_batch(work, error);
    }
    if (written)
        warn_of_left_out(work, &series);
    /* The table that was being read is not to blame, so say it without that. */
    if (work->output_failed)
        output_check(output, error);
    if (work->label_stream)
        fclose(work->label_stream);
    columns_free(&work->columns);
    free(work->batch);
    free(work);
    return written;
}

bool extract_series(struct profile *profile, const struct extract_options *options,
                    struct error *error)
{
    struct output output;
    return profile_open_output(profile, options->output, &output, error) &&
           output_finish(&output, extract_write(profile, options, &output, error), error);
}
