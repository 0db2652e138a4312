/* A table's header: its shape, and the form of each column's numbers. */
#include "filter/table/table.h"

static const struct prof_field usual_field = {.kind = PROF_FIELD_UNSIGNED, .width = 8, .count = 1};

static bool same_form(const struct prof_field *a, const struct prof_field *b)
{
    return a->width == b->width && a->big_endian == b->big_endian && a->count == b->count;
}

static bool is_of_version_2(const struct prof_table *table)
{
    return table->longest_text > 0 ||
           PROF_MAX(table->block_rows, 1) > prof_most_block_rows(table, PROF_SMALL_BLOCK_VALUES);
}

void prof_put_table(struct prof_writer *writer, const struct prof_table *table)
{
    writer->needs_version_2 |= is_of_version_2(table);
    prof_put_number(writer, table->shuffle_size);
    prof_put_number(writer, table->rows);
    prof_put_number(writer, table->zero_rows);
    prof_put_number(writer, table->block_rows < table->rows ? table->block_rows : 0);
    prof_put_number(writer, table->breadth - 1);
    prof_put_number(writer, table->column_count - 1);
    const struct prof_field *previous = &usual_field;
    for (uint32_t i = 0; i < table->column_count; previous = &table->columns[i++].field) {
        const struct prof_field *const field = &table->columns[i].field;
        prof_put(writer, field->kind == PROF_FIELD_FLOAT || field->kind == PROF_FIELD_TEXT, 1);
        prof_put(writer, !same_form(field, previous), 1);
        if (!same_form(field, previous)) {
            prof_put(writer, prof_bit_length(field->width) - 1, 2);
            prof_put(writer, field->big_endian, 1);
            prof_put_number(writer, field->count - 1);
        }
    }
}

static void get_field(struct prof_reader *reader, struct prof_field *field)
{
    field->kind = prof_get(reader, 1) ? PROF_FIELD_FLOAT : PROF_FIELD_UNSIGNED;
    if (prof_get(reader, 1)) {
        field->width = (uint8_t)(1U << prof_get(reader, 2));
        field->big_endian = prof_get(reader, 1);
        field->count = prof_get_bounded(reader, 8 * PROF_MAX_BLOCK_VALUES - 1) + 1;
    }
    if (field->kind == PROF_FIELD_FLOAT && field->width == 1)
        field->kind = PROF_FIELD_TEXT;
}

/* The caller knows that the lanes are few enough not to overflow. */
static void add_column(struct prof_table *table, struct prof_column *column)
{
    const struct prof_field *const field = &column->field;
    column->offset = table->element_size;
    table->element_size += field->count * field->width;
    table->lane_count += prof_words_of(field) * table->breadth;
    table->most_lanes = PROF_MAX(table->most_lanes, prof_lanes_of(field) * table->breadth);
    if (prof_is_text(column))
        table->longest_text = PROF_MAX(table->longest_text, field->count);
}

void prof_measure_table(struct prof_table *table)
{
    table->element_size = table->lane_count = table->most_lanes = table->longest_text = 0;
    for (uint32_t i = 0; i < table->column_count; i++)
        add_column(table, &table->columns[i]);
}

bool prof_get_table(struct prof_reader *reader, struct prof_table *table, size_t *raw_size)
{
    *table = (struct prof_table){.columns = table->columns};
    table->shuffle_size = prof_get_bounded(reader, UINT32_MAX);
    table->rows = prof_get_bounded(reader, UINT32_MAX);
    table->zero_rows = prof_get_bounded(reader, UINT32_MAX - table->rows);
    table->block_rows = prof_get_bounded(reader, table->rows);
    if (table->block_rows == 0)
        table->block_rows = table->rows;
    table->breadth = prof_get_bounded(reader, PROF_MAX_SEQUENCE - 1) + 1;
    table->column_count = prof_get_bounded(reader, PROF_MAX_COLUMNS - 1) + 1;

    struct prof_column column = {.field = usual_field};
    for (uint32_t i = 0; i < table->column_count; i++) {
        get_field(reader, &column.field);
        if (prof_words_of(&column.field) >
                (PROF_MAX_BLOCK_VALUES - table->lane_count) / table->breadth ||
            (prof_is_float(&column) && column.field.width < 4))
            return false;
        add_column(table, &column);
        if (table->columns)
            table->columns[i] = column;
    }
    reader->met_version_2 |= is_of_version_2(table);
    const uint64_t size = ((uint64_t)table->rows + table->zero_rows) * prof_row_size(table);
    *raw_size = (size_t)size;
    return !prof_reader_failed(reader) && size > 0 && size <= PROF_MAX_CHUNK_SIZE &&
           PROF_MAX(table->block_rows, 1) <= prof_most_block_rows(table, PROF_MAX_BLOCK_VALUES) &&
           (table->shuffle_size == 0 || size % table->shuffle_size == 0);
}
