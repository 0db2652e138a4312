/*
 * The rows of an extract, in the layout of `sh5util -E`. Each starts with its step, node and task.
 * Then come either one sample's values, or a whole table's minimum, maximum, sum and mean in each
 * field. Values are shown as stored, and totals follow sh5util's arithmetic.
 */
#ifndef H5TOOLS_OUTPUT_EXTRACT_ROWS_H
#define H5TOOLS_OUTPUT_EXTRACT_ROWS_H

#include "h5tools/output/extract/columns.h"
#include "h5tools/output/sink.h"

struct extract_rows {
    struct sink *sink;
    struct columns *columns; /* Matched to each table in turn. */
    bool exact;
};

void rows_add_columns(const struct extract_rows *rows, bool totals);
/* The samples from `first` up to `end`. */
bool rows_add_samples(const struct extract_rows *rows, struct table *table, uint64_t first,
                      uint64_t end, struct error *error);
bool rows_add_totals(const struct extract_rows *rows, struct table *table, struct error *error);

#endif
