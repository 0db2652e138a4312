#include "h5tools/output/extract/rows.h"

#include <string.h>
#include <sys/param.h>

enum {
    MOST_LABELS = 3,
    TOTALS_PER_FIELD = 4,
};

static enum sink_type sink_type_of(const struct extract_rows *rows, enum cell_type type)
{
    if (type == CELL_REAL)
        return rows->exact ? SINK_REAL : SINK_FIXED;
    return type == CELL_SIGNED ? SINK_SIGNED : SINK_UNSIGNED;
}

void rows_add_columns(const struct extract_rows *rows, bool totals)
{
    sink_add_column(rows->sink, SINK_STEP, "Step");
    sink_add_column(rows->sink, SINK_TEXT, "Node");
    if (rows->columns->has_tasks)
        sink_add_column(rows->sink, SINK_TEXT, "Series");
    for (size_t i = 0; i < rows->columns->list.count; i++) {
        const struct column *const column = &rows->columns->list.items[i];
        const enum sink_type type = sink_type_of(rows, column->type);
        if (!totals || i == FIELD_ELAPSED_TIME) {
            sink_add_column(rows->sink, type, "%s", column->name);
            continue;
        }
        sink_add_column(rows->sink, type, "Min_%s", column->name);
        sink_add_column(rows->sink, type, "Max_%s", column->name);
        sink_add_column(rows->sink, type, "Sum_%s", column->name);
        sink_add_column(rows->sink, sink_type_of(rows, CELL_REAL), "Avg_%s", column->name);
    }
}

/* Fills the vectors that name a table, and returns the one after them. */
static struct sink_vector *set_labels(const struct extract_rows *rows, const struct table *table,
                                      struct sink_vector *vector)
{
    *vector++ = (struct sink_vector){SINK_STEP, .values = table->node->step};
    *vector++ = (struct sink_vector){SINK_TEXT, .values = table->node->name};
    if (rows->columns->has_tasks)
        *vector++ = (struct sink_vector){SINK_TEXT, .values = table->task};
    return vector;
}

bool rows_add_samples(const struct extract_rows *rows, struct table *table, uint64_t first,
                      uint64_t end, struct error *error)
{
    if (!columns_match(rows->columns, table, error))
        return false;
    struct sink_vector vectors[MOST_LABELS + MAX_FIELDS];
    struct sink_vector *const fields = set_labels(rows, table, vectors);
    for (struct row_block block; first < end; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        for (size_t i = 0; i < rows->columns->list.count; i++) {
            const struct column *const column = &rows->columns->list.items[i];
            fields[i] = (struct sink_vector){
                .type = sink_type_of(rows, column->type),
                .values = column->field == NO_FIELD ? NULL : block.cells + column->field,
                .stride = table->field_count * sizeof *block.cells,
                .seldom_repeats = i < TIME_FIELD_COUNT};
        }
        sink_batch(rows->sink, vectors, MIN(block.rows, end - first));
    }
    return true;
}

/*
 * All are in the field's own type, and zero for a table without rows. Sums are taken in row order,
 * and those of integers wrap. A NaN counts in `least` and `most` only if it comes first.
 */
struct totals {
    union cell least;
    union cell most;
    union cell sum;
    union cell mean; /* Always real. */
    union cell last;
};

/* Each field makes its own pass over this many rows, which stay in the first-level cache. */
#define ROWS_PER_PASS 128U

/* Signed sums go through the unsigned member, where wrapping is defined. */
#define DEFINE_ADD(name, type, member, sum_type, sum_member)                                    \
    static void name(struct totals *totals, const union cell *cell, size_t rows, size_t stride) \
    {                                                                                           \
        type least = totals->least.member, most = totals->most.member;                          \
        sum_type sum = totals->sum.sum_member;                                                  \
        for (size_t at = 0; at < rows * stride; at += stride) {                                 \
            least = cell[at].member < least ? cell[at].member : least;                          \
            most = cell[at].member > most ? cell[at].member : most;                             \
            sum += cell[at].sum_member;                                                         \
        }                                                                                       \
        totals->least.member = least;                                                           \
        totals->most.member = most;                                                             \
        totals->sum.sum_member = sum;                                                           \
    }

DEFINE_ADD(add_unsigned, uint64_t, as_unsigned, uint64_t, as_unsigned)
DEFINE_ADD(add_signed, int64_t, as_signed, uint64_t, as_unsigned)
DEFINE_ADD(add_real, double, as_real, double, as_real)

static void add_to_totals(const struct table *table, const union cell *cells, size_t rows,
                          struct totals *totals)
{
    const size_t stride = table->field_count;
    for (size_t i = 0; i < stride; i++) {
        const enum cell_type type = table->fields[i].type;
        if (type == CELL_UNSIGNED)
            add_unsigned(&totals[i], cells + i, rows, stride);
        else if (type == CELL_REAL)
            add_real(&totals[i], cells + i, rows, stride);
        else
            add_signed(&totals[i], cells + i, rows, stride);
        totals[i].last = cells[(rows - 1) * stride + i];
    }
}

/*
 * Fills one `struct totals` for each field. sh5util's maximum starts at zero, so it is never
 * negative or NaN; `true_maximum` starts it at the first sample.
 */
static bool totals_of_table(struct table *table, bool true_maximum, struct totals *totals,
                            struct error *error)
{
    memset(totals, 0, table->field_count * sizeof *totals);
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows) {
        if (!table_read(table, row, &block, error))
            return false;
        for (size_t i = 0; row == 0 && i < table->field_count; i++) {
            totals[i].least = block.cells[i];
            if (true_maximum || table->fields[i].type == CELL_SIGNED)
                totals[i].most = block.cells[i];
        }
        block.rows = MIN(block.rows, ROWS_PER_PASS);
        add_to_totals(table, block.cells, block.rows, totals);
    }
    for (size_t i = 0; table->rows > 0 && i < table->field_count; i++)
        totals[i].mean.as_real =
            cell_number(totals[i].sum, table->fields[i].type) / (double)table->rows;
    return true;
}

static struct sink_vector one_value(const struct extract_rows *rows, const union cell *value,
                                    enum cell_type type)
{
    return (struct sink_vector){sink_type_of(rows, type), value, .seldom_repeats = true};
}

bool rows_add_totals(const struct extract_rows *rows, struct table *table, struct error *error)
{
    struct totals totals[MAX_FIELDS];
    if (!columns_match(rows->columns, table, error) ||
        !totals_of_table(table, rows->exact, totals, error))
        return false;
    struct sink_vector vectors[MOST_LABELS + TOTALS_PER_FIELD * MAX_FIELDS];
    struct sink_vector *vector = set_labels(rows, table, vectors);
    *vector++ =
        one_value(rows, &totals[FIELD_ELAPSED_TIME].last, table->fields[FIELD_ELAPSED_TIME].type);
    for (size_t i = FIELD_ELAPSED_TIME + 1; i < rows->columns->list.count; i++) {
        const struct column *const column = &rows->columns->list.items[i];
        const struct totals *const of = column->field == NO_FIELD ? NULL : &totals[column->field];
        *vector++ = one_value(rows, of ? &of->least : NULL, column->type);
        *vector++ = one_value(rows, of ? &of->most : NULL, column->type);
        *vector++ = one_value(rows, of ? &of->sum : NULL, column->type);
        *vector++ = one_value(rows, of ? &of->mean : NULL, CELL_REAL);
    }
    sink_batch(rows->sink, vectors, 1);
    return true;
}
