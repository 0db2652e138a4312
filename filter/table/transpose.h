/*
 * Moving numbers between a chunk's rows and a block's columns. The rows (1, 20) (2, 21) (3, 20)
 * become the columns 1 2 3 and 20 21 20, in which like numbers are neighbours. In a column every
 * number has 64 bits and the processor's byte order, so no later stage knows of widths or byte
 * orders.
 */
#ifndef FILTER_TABLE_TRANSPOSE_H
#define FILTER_TABLE_TRANSPOSE_H

#include "filter/table/table.h"

/* Floats and signed integers have their sign extended. */
static inline uint64_t prof_load_number(const uint8_t *bytes, const struct prof_field *field)
{
    const unsigned unused = 64 - 8U * field->width;
    uint8_t padded[8] = {0};
    if (field->width == 8)
        memcpy(padded, bytes, 8);
    else if (field->width == 4)
        memcpy(padded, bytes, 4);
    else if (field->width == 2)
        memcpy(padded, bytes, 2);
    else
        padded[0] = bytes[0];
    const uint64_t little = prof_load_le64(padded);
    const uint64_t high = field->big_endian ? __builtin_bswap64(little) : little << unused;
    return field->kind == PROF_FIELD_UNSIGNED ? high >> unused
                                              : (uint64_t)((int64_t)high >> unused);
}

static inline void prof_store_number(uint8_t *bytes, const struct prof_field *field, uint64_t value)
{
    uint8_t padded[8];
    prof_store_le64(padded, field->big_endian ? __builtin_bswap64(value << (64 - 8U * field->width))
                                              : value);
    if (field->width == 8)
        memcpy(bytes, padded, 8);
    else if (field->width == 4)
        memcpy(bytes, padded, 4);
    else if (field->width == 2)
        memcpy(bytes, padded, 2);
    else
        bytes[0] = padded[0];
}

/* Loads `count` numbers that lie `row_size` bytes apart. */
void prof_load_lane(uint64_t *out, const uint8_t *in, size_t row_size, size_t count,
                    struct prof_field field);

/* What a block takes, and moving it and coding its text. */
size_t prof_block_space(const struct prof_table *table);

/* Takes the columns' arrays for a block of `rows` from the work space. */
struct prof_block prof_begin_block(struct prof_codec *codec, const struct prof_table *table,
                                   size_t rows);

void prof_rows_to_columns(struct prof_codec *codec, const struct prof_table *table,
                          const uint8_t *raw, size_t rows);

/* Columns that are only outlined go straight into the rows, a tile at a time. */
void prof_columns_to_rows(struct prof_codec *codec, const struct prof_table *table, uint8_t *raw,
                          size_t rows);

#endif
