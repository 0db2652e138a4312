/*
 * A short cut to the rows of "plain" tables, which are just as Slurm writes them: HDF5's original
 * file format, small deflate chunks and no attributes. libhdf5 spends more on opening such a table
 * and finding its chunks than we spend on encoding it. The short tables of our own job files
 * (single_chunk.h) are read this way too.
 *
 * A table qualifies only if its header equals one that libhdf5 has already opened, apart from the
 * length and address. All others are left to libhdf5.
 */
#ifndef H5TOOLS_HDF5_PLAIN_TABLES_H
#define H5TOOLS_HDF5_PLAIN_TABLES_H

#include "h5tools/hdf5/rows.h"

struct plain_tables;

struct plain_table {
    hid_t type; /* The same identifier for tables of the same kind. Not the caller's to close. */
    uint64_t rows, chunk_rows;
    enum table_codec codec;
};

/* NULL means out of memory. */
struct plain_tables *plain_tables_create(void);
void plain_tables_destroy(struct plain_tables *tables);

/* Moves to a file that libhdf5 has open. False if its format is neither Slurm's nor ours. */
bool plain_tables_use_file(struct plain_tables *tables, int descriptor);
/* False if the object whose header is at `address` must go through libhdf5. */
bool plain_tables_start(struct plain_tables *tables, uint64_t address, struct plain_table *table);
/*
 * Call it when libhdf5 has found that the object last declined is a sound table of this type. Later
 * tables with the same header then take the short cut.
 */
void plain_tables_learn(struct plain_tables *tables, hid_t type, enum table_codec codec);

/* Reads from the table last started. A missing or damaged chunk is an error. */
bool plain_tables_read(struct plain_tables *tables, uint64_t first, size_t count, void *rows,
                       struct error *error);

#endif
