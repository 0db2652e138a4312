/*
 * The method for tables: a chunk as rows of columns, coded in blocks of rows so that the work space
 * does not grow with the chunk.
 *
 * A row holds `breadth` elements, and an element holds `field.count` numbers of each column. Each
 * such place in a row is a lane. A column's values are its lanes, one after the other.
 */
#ifndef FILTER_TABLE_TABLE_H
#define FILTER_TABLE_TABLE_H

#include "filter/column/column.h"

#define PROF_MAX_COLUMNS 1024U
/* In version 1, and from version 2 on. */
#define PROF_SMALL_BLOCK_VALUES (1U << 17)
#define PROF_MAX_BLOCK_VALUES (1U << 19)

struct prof_table {
    uint32_t shuffle_size; /* The element size by which the bytes are shuffled, or 0. */
    uint32_t rows;         /* Without the zero rows at the end. */
    uint32_t zero_rows;
    uint32_t block_rows;
    uint32_t breadth;
    uint32_t column_count;
    struct prof_column *columns;

    /* These follow from the above. */
    uint32_t element_size;
    uint32_t lane_count;   /* A lane of text counts once for each word that it takes. */
    uint32_t longest_text; /* In bytes, or 0 if there is none. */
    uint32_t most_lanes;   /* Of any column. */
};

/* A field's lanes in one element, and the words that they take in a block's columns. */
static inline uint32_t prof_lanes_of(const struct prof_field *field)
{
    return field->kind == PROF_FIELD_TEXT ? 1 : field->count;
}

static inline uint32_t prof_words_of(const struct prof_field *field)
{
    return field->kind == PROF_FIELD_TEXT ? (field->count + 7) / 8 : field->count;
}

static inline size_t prof_row_size(const struct prof_table *table)
{
    return (size_t)table->breadth * table->element_size;
}

/* The most values in a column, and in any sequence. Characters may far outnumber their rows. */
static inline size_t prof_longest_column(const struct prof_table *table)
{
    return (size_t)table->block_rows * table->most_lanes;
}

static inline size_t prof_longest_sequence(const struct prof_table *table)
{
    const size_t characters = (size_t)table->block_rows * table->breadth * table->longest_text;
    return PROF_MAX(prof_longest_column(table), PROF_MIN(characters, PROF_MAX_SEQUENCE));
}

/* The most rows that a block may have, which is 0 if the table is too broad. */
static inline uint32_t prof_most_block_rows(const struct prof_table *table, uint32_t most_values)
{
    return PROF_MIN(PROF_MAX_SEQUENCE / table->most_lanes, most_values / table->lane_count);
}

void prof_put_table(struct prof_writer *writer, const struct prof_table *table);

/*
 * Reads a header, and the size that it decodes to. `table->columns` is NULL, or has room for the
 * `column_count` that a first reading gave.
 */
bool prof_get_table(struct prof_reader *reader, struct prof_table *table, size_t *raw_size);

/* Sets the members that follow from the others. */
void prof_measure_table(struct prof_table *table);

struct prof_arrangement;

struct prof_table_result {
    size_t size;
    unsigned version;
    bool may_fit_version_1; /* What version 2 added has not clearly paid. */
};

/*
 * Fails with PROF_ERROR_TOO_LARGE unless the body is smaller than `result->size`, and else sets the
 * result. `body` has room for that many bytes and PROF_WRITER_SLACK more.
 */
enum prof_status prof_table_encode(struct prof_codec *codec,
                                   const struct prof_arrangement *arrangement, enum prof_loss loss,
                                   const uint8_t *raw, uint8_t *body,
                                   struct prof_table_result *result);

enum prof_status prof_table_decode(struct prof_codec *codec, struct prof_reader reader,
                                   unsigned version, uint8_t *raw, size_t raw_size);

#endif
