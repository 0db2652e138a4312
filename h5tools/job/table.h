/* One series of one node or task, read as rows of 8-byte cells whatever the file's number types. */
#ifndef H5TOOLS_JOB_TABLE_H
#define H5TOOLS_JOB_TABLE_H

#include "h5tools/hdf5/rows.h"

enum cell_type {
    CELL_UNSIGNED,
    CELL_SIGNED,
    CELL_REAL,
};

union cell {
    uint64_t as_unsigned;
    int64_t as_signed;
    double as_real;
};

static inline double cell_number(union cell cell, enum cell_type type)
{
    if (type == CELL_REAL)
        return cell.as_real;
    return type == CELL_SIGNED ? (double)cell.as_signed : (double)cell.as_unsigned;
}

struct field {
    char *name;
    enum cell_type type;
};

struct profile_node;
struct table_reader;

/* Valid, with all that it points to, only inside the visitor that receives it. */
struct table {
    const struct profile_node *node; /* This one lasts as long as the profile. */
    const char *series;
    const char *task; /* NULL for a series of the whole node. */
    uint64_t rows;
    size_t block_rows; /* Reading from a multiple of this decodes no row twice. */
    /* The first two are FIELD_ELAPSED_TIME and FIELD_EPOCH_TIME. */
    const struct field *fields;
    size_t field_count;
    /* Changes whenever the fields differ from those of the table visited before; never 0. */
    uint64_t fields_version;
    enum table_storage storage;
    hid_t dataset;
    hid_t type; /* Of a row as the file has it. */
    struct table_reader *reader;
};

/* Field f of row r is cells[r * field_count + f]. */
struct row_block {
    const union cell *cells;
    size_t rows;
};

/*
 * Gives some rows from `first` on, at least one, valid until the next read:
 *
 *     for (uint64_t row = 0; row < table->rows; row += block.rows)
 *         if (!table_read(table, row, &block, error))
 *
 * The profile adds the file's and the table's name to the error.
 */
bool table_read(const struct table *table, uint64_t first, struct row_block *block,
                struct error *error);

/* The bytes that its rows take in the file, without HDF5's own records. */
bool table_stored_bytes(const struct table *table, uint64_t *bytes, struct error *error);

/* The field that a user's item or a field's own name means, or -1. */
int table_find_field(const struct table *table, const char *item);
/* The same, with an error that lists the valid items. */
bool table_require_field(const struct table *table, const char *item, size_t *field,
                         struct error *error);

#endif
