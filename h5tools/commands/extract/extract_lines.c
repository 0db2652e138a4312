#include "h5tools/commands/extract/extract_lines.h"

#include "h5tools/commands/extract/totals.h"
#include "h5tools/output/cells.h"
#include "h5tools/output/csv.h"

#include <string.h>
#include <sys/param.h>

/* For a step, a node and a task, even if they are all quotes. */
#define LABEL_ROOM (3 * (2 * MAX_NAME_BYTES + 4) + 1)
#define USUAL_LABEL_BYTES 32U
#define MEMO_BITS 6

static const char *const total_prefixes[] = {"Min_", "Max_", "Sum_", "Avg_"};

/* Most fields keep returning to a few values, whose text is then copied instead of made again. */
struct memo {
    uint64_t bits;
    char text[23];
    uint8_t length; /* 0 if unused. */
};

struct column_memos {
    struct memo by_hash[1U << MEMO_BITS];
};

struct line_maker {
    struct columns *columns;
    bool exact;
    struct relay *relay;

    /* The cells that start each line of the current table. */
    char label[LABEL_ROOM];
    size_t label_length;
    FILE *label_stream;

    struct totals totals[MAX_FIELDS];
    struct column_memos memos[];
};

void lines_write_header(const struct columns *columns, bool totals, FILE *stream)
{
    fputs(columns->has_tasks ? "Step,Node,Series" : "Step,Node", stream);
    for (size_t i = 0; i < columns->list.count; i++) {
        const bool is_totalled = totals && i != FIELD_ELAPSED_TIME;
        for (size_t k = 0; k < (is_totalled ? COUNT_OF(total_prefixes) : 1); k++) {
            fputc(',', stream);
            csv_write_joined(stream, is_totalled ? total_prefixes[k] : "", "",
                             columns->list.items[i].name);
        }
    }
    fputc('\n', stream);
}

size_t lines_longest(const struct columns *columns)
{
    return LABEL_ROOM + columns->list.count * COUNT_OF(total_prefixes) * (1 + CELL_ROOM);
}

struct line_maker *line_maker_create(struct columns *columns, bool exact, struct relay *relay,
                                     struct error *error)
{
    struct line_maker *const maker =
        allocate(1, sizeof *maker + columns->list.count * sizeof *maker->memos, error);
    if (!maker)
        return NULL;
    maker->columns = columns;
    maker->exact = exact;
    maker->relay = relay;
    maker->label_stream = fmemopen(maker->label, sizeof maker->label, "w");
    if (maker->label_stream)
        return maker;
    error_set(error, "out of memory");
    free(maker);
    return NULL;
}

void line_maker_destroy(struct line_maker *maker)
{
    fclose(maker->label_stream);
    free(maker);
}

static bool turn_to(struct line_maker *maker, const struct table *table, struct error *error)
{
    FILE *const stream = maker->label_stream;
    rewind(stream);
    cell_write_step(stream, table->node->step);
    fputc(',', stream);
    csv_write_text(stream, table->node->name);
    if (maker->columns->has_tasks) {
        fputc(',', stream);
        csv_write_text(stream, table->task ? table->task : "");
    }
    fflush(stream);
    maker->label_length = (size_t)ftell(stream);
    /* The same bits may now be another type's. */
    if (table->fields_version != maker->columns->fields_version)
        memset(maker->memos, 0, maker->columns->list.count * sizeof *maker->memos);
    return columns_match(maker->columns, table, error);
}

static char *start_line(const struct line_maker *maker)
{
    char *const line = relay_start_line(maker->relay);
    /* A copy of fixed size needs no call. */
    memcpy(line, maker->label, USUAL_LABEL_BYTES);
    if (maker->label_length > USUAL_LABEL_BYTES)
        memcpy(line, maker->label, maker->label_length);
    return line + maker->label_length;
}

static void end_line(const struct line_maker *maker, char *end)
{
    *end = '\n';
    relay_end_line(maker->relay, end + 1);
}

static inline char *put_value(char *text, union cell value, enum cell_type type, bool exact)
{
    if (type == CELL_UNSIGNED)
        return cell_format_unsigned(text, value.as_unsigned);
    if (type == CELL_SIGNED)
        return cell_format_signed(text, value.as_signed);
    return exact ? cell_format_exact(text, value.as_real) : cell_format_fixed(text, value.as_real);
}

static char *put_and_remember(char *text, union cell value, enum cell_type type, bool exact,
                              struct memo *memo)
{
    char *const end = put_value(text, value, type, exact);
    if ((size_t)(end - text) <= sizeof memo->text) {
        memo->bits = value.as_unsigned;
        memcpy(memo->text, text, sizeof memo->text);
        memo->length = (uint8_t)(end - text);
    }
    return end;
}

static inline char *put_field(char *text, union cell value, const struct column *column, bool exact,
                              struct column_memos *memos)
{
    const uint64_t hash = value.as_unsigned * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS);
    struct memo *const memo = &memos->by_hash[hash];
    const size_t length = memo->length;
    if (memo->bits != value.as_unsigned || length == 0)
        return put_and_remember(text, value, column->type, exact, memo);
    memcpy(text, memo->text, sizeof memo->text);
    return text + length;
}

static void add_sample(struct line_maker *maker, const union cell *row)
{
    const struct column *const columns = maker->columns->list.items;
    const size_t count = maker->columns->list.count;
    const bool exact = maker->exact;
    char *text = start_line(maker);
    /* Every table starts with the times, and they seldom repeat. */
    for (size_t i = 0; i < TIME_FIELD_COUNT; i++) {
        *text++ = ',';
        text = put_value(text, row[i], columns[i].type, exact);
    }
    for (size_t i = TIME_FIELD_COUNT; i < count; i++) {
        const int field = columns[i].field;
        *text++ = ',';
        if (field != NO_FIELD)
            text = put_field(text, row[field], &columns[i], exact, &maker->memos[i]);
    }
    end_line(maker, text);
}

bool lines_add_samples(struct line_maker *maker, struct table *table, uint64_t first, uint64_t end,
                       struct error *error)
{
    if (!turn_to(maker, table, error))
        return false;
    for (struct row_block block; first < end; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        block.rows = MIN(block.rows, end - first);
        for (size_t row = 0; row < block.rows; row++)
            add_sample(maker, block.cells + row * table->field_count);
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

bool lines_add_totals(struct line_maker *maker, struct table *table, struct error *error)
{
    if (!turn_to(maker, table, error) ||
        !totals_of_table(table, maker->exact, maker->totals, error))
        return false;
    char *text = start_line(maker);
    *text++ = ',';
    text = put_value(text, maker->totals[FIELD_ELAPSED_TIME].last,
                     table->fields[FIELD_ELAPSED_TIME].type, maker->exact);
    for (size_t i = FIELD_ELAPSED_TIME + 1; i < maker->columns->list.count; i++) {
        const struct column *const column = &maker->columns->list.items[i];
        text = column->field == NO_FIELD ? mempcpy(text, ",,,,", COUNT_OF(total_prefixes))
                                         : put_totals(text, &maker->totals[column->field],
                                                      column->type, table->rows, maker->exact);
    }
    end_line(maker, text);
    return true;
}
