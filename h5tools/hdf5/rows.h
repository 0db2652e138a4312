/*
 * Reads a one-dimensional dataset in blocks of rows, byte for byte as its own type lays them out.
 * It takes chunks raw and decodes them itself where that is faster than HDF5's pipeline.
 *
 * A chunk that is missing, damaged or of the wrong size is an error, never a run of fill values.
 * Errors name neither the file nor the dataset: the caller adds them.
 */
#ifndef H5TOOLS_HDF5_ROWS_H
#define H5TOOLS_HDF5_ROWS_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>
#include <stdint.h>

/* Holds buffers and decoders, so keep one and start it on each dataset in turn. */
struct row_reader;

enum table_codec {
    TABLE_UNFILTERED, /* Or deflated at level 0, as by Slurm, which compresses nothing. */
    TABLE_PROF,
    TABLE_GZIP,
    TABLE_OTHER_FILTER,
};

struct row_shape {
    uint64_t rows;
    size_t row_size;
    size_t block_rows; /* This many are decoded at once: whole chunks. */
    hid_t type;        /* The reader's own, valid until it is started again. */
    bool type_is_new;  /* It differs from that of the dataset before. */
    enum table_codec codec;
    bool has_fill_value; /* One that its writer set. */
};

/* NULL means out of memory. */
struct row_reader *row_reader_create(void);
/* Accepts NULL. */
void row_reader_destroy(struct row_reader *reader);

/*
 * Refuses what is past the limits, of variable length, or stored in other files. The dataset stays
 * the caller's, and must stay open while it is read.
 */
bool row_reader_start(struct row_reader *reader, hid_t dataset, struct row_shape *shape,
                      struct error *error);

struct plain_tables;
struct plain_table;

/* The same for the table that `tables` has just started on, without libhdf5. */
bool row_reader_start_plain(struct row_reader *reader, struct plain_tables *tables,
                            const struct plain_table *table, struct row_shape *shape,
                            struct error *error);

/* Copies rows `first` to `first + count - 1` into `rows`. Any range will do, in any order. */
bool row_reader_read(struct row_reader *reader, uint64_t first, size_t count, void *rows,
                     struct error *error);

/*
 * The same without the copy: points at some rows from `first` on, at least one, aligned for any
 * type if the row size is, and valid until the reader's next call.
 */
bool row_reader_view(struct row_reader *reader, uint64_t first, const void **rows, size_t *count,
                     struct error *error);

#endif
