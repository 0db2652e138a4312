/*
 * Seeing an array of elements as a table. A list of records is one already. A matrix of 1,441
 * minutes by 32 nodes can be either of two: 32 columns of 1,441 values (its lanes apart), or one
 * column of 46,112 values, node after node (its lanes pooled), in which the same minute of the node
 * before lies 1,441 values back.
 */
#ifndef FILTER_TABLE_ARRANGEMENT_H
#define FILTER_TABLE_ARRANGEMENT_H

#include "filter/table/table.h"

enum prof_arrangement_kind {
    /* A column for each field, so that like lanes share their tables and know their neighbours. */
    PROF_LANES_POOLED,
    /* A column for each lane, so that each has its own tables and can predict the others. */
    PROF_LANES_APART,
};

struct prof_arrangement {
    struct prof_table table; /* Still without its columns and what follows from them. */
    const struct prof_field *fields;
    uint32_t field_count;
    enum prof_arrangement_kind kind;
    struct prof_field only_field; /* Stands in if `fields` is NULL. */

    /* Neighbours in the array's other dimensions are so many rows or lanes apart. 0 is unused. */
    uint32_t row_lags[PROF_MAX_LAGS];
    uint32_t lane_lags[PROF_MAX_LAGS];
};

/* The size of an element, or 0 unless the layout is valid and describes `raw_size` bytes. */
size_t prof_check_layout(const struct prof_layout *layout, size_t raw_size);

/* The kinds that may do best on these bytes, as a set of bits. Each of them is possible. */
unsigned prof_kinds_to_try(const struct prof_layout *layout, const uint8_t *raw, size_t raw_size);

/* Fails if that kind is not possible. Pooling always is. */
bool prof_arrange(const struct prof_layout *layout, enum prof_arrangement_kind kind,
                  struct prof_arrangement *arrangement);

/* Fills the table's columns, which the caller provides, and measures the table. */
void prof_arrange_columns(struct prof_arrangement *arrangement, struct prof_column *columns);

struct prof_lags prof_block_lags(const struct prof_arrangement *arrangement, size_t rows);

#endif
