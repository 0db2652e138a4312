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
#define PROF_MAX_BLOCK_VALUES (1U << 17)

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
    uint32_t lane_count;
    uint32_t most_lanes; /* Of any column. */
};

static inline size_t prof_row_size(const struct prof_table *table)
{
    return (size_t)table->breadth * table->element_size;
}

/* The most rows that a block may have, which is 0 if the table is too broad. */
static inline uint32_t prof_most_block_rows(const struct prof_table *table)
{
    return PROF_MIN(PROF_MAX_SEQUENCE / table->most_lanes,
                    PROF_MAX_BLOCK_VALUES / table->lane_count);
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

/*
 * Fails with PROF_ERROR_TOO_LARGE unless the body is smaller than `*size`, which it then sets.
 * `body` has room for `*size` bytes and PROF_WRITER_SLACK more.
 */
enum prof_status prof_table_encode(struct prof_codec *codec,
                                   const struct prof_arrangement *arrangement, bool use_bounds,
                                   const uint8_t *raw, uint8_t *body, size_t *size);

enum prof_status prof_table_decode(struct prof_codec *codec, struct prof_reader reader,
                                   uint8_t *raw, size_t raw_size);

#endif
