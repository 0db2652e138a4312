/*
 * Rows of any of HDF5's plain number types, seen as 8-byte cells. Slurm's rows are cells already,
 * so they are never copied; others are converted a few at a time.
 */
#ifndef H5TOOLS_JOB_ROW_FORMAT_H
#define H5TOOLS_JOB_ROW_FORMAT_H

#include "h5tools/base/memory.h"
#include "h5tools/hdf5/rows.h"
#include "h5tools/job/table.h"

/* Start from {0}. */
struct row_format {
    struct field *fields;
    size_t field_count; /* 0 until it describes a type. */
    /* Private. */
    struct row_shape shape;
    hid_t cell_row_type;
    bool converts;
    ARRAY(union cell) converted, background;
};

/* Fails unless the rows are samples: plain numbers, of which the first two are the times. */
bool row_format_describe(struct row_format *format, const struct row_shape *shape,
                         struct error *error);
/* Takes `block->rows` rows as stored, and gives at least one of them as cells. */
bool row_format_apply(struct row_format *format, const void *rows, struct row_block *block,
                      struct error *error);
/* Leaves it as new. */
void row_format_free(struct row_format *format);

#endif
