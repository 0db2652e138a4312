/*
 * A job's tables as they are stored. A table is one series of one node or task, and is read as rows
 * of 8-byte cells whatever number types the file has.
 *
 * A `struct table` is a cursor: it stands on one table at a time, and keeps its buffers and
 * decoders from one to the next. Any number of them can be open on a job.
 *
 *     table_select(table, NULL, &series);
 *     while (table_next(table, error) == READ_OK)
 *         for (uint64_t row = 0; row < table->rows; row += block.rows)
 *             table_read(table, row, &block, error);
 *
 * Errors name the file and the table.
 */
#ifndef H5TOOLS_JOB_TABLE_H
#define H5TOOLS_JOB_TABLE_H

#include "h5tools/job/job.h"

enum read_status {
    READ_OK,
    READ_END,
    READ_FAILED, /* The error is set. */
};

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

/*
 * A row's times are garbage if they lie past LATEST_EPOCH, or imply a start of the step that
 * differs by more than LARGEST_CLOCK_CHANGE.
 */
#define LATEST_EPOCH 1e10
#define LARGEST_CLOCK_CHANGE 86400.0

struct field {
    char *name;
    enum cell_type type;
};

/* The texts and fields are valid until the cursor moves. */
struct table {
    struct job *job;
    const struct node_step *node; /* This one lasts as long as the job. */
    const char *series;
    const char *task; /* NULL for a series of the whole node. */
    uint64_t rows;
    size_t block_rows; /* Reading from a multiple of this decodes no row twice. */
    /* The first two are FIELD_ELAPSED_TIME and FIELD_EPOCH_TIME. */
    const struct field *fields;
    size_t field_count;
    /* Two tables of one cursor that have the same version have the same fields. Never 0. */
    uint64_t fields_version;
};

/* It starts with all of the job's tables selected. NULL means failure. */
struct table *table_create(struct job *job, struct error *error);
/* Accepts NULL. */
void table_destroy(struct table *table);

/* Restarts the cursor on the tables of one node-step and one series. For either, NULL means all. */
void table_select(struct table *table, const struct node_step *node,
                  const struct series_choice *series);
/* Moves to the next selected table, in name order. */
enum read_status table_next(struct table *table, struct error *error);
/*
 * Comes back to a table seen before. That costs up to 50 microseconds and the decoding of a chunk,
 * so take many rows each time, and go through the node-steps in order.
 */
bool table_seek(struct table *table, const struct node_step *node, const char *series,
                const char *task, struct error *error);

/* Field f of row r is cells[r * field_count + f]. */
struct row_block {
    const union cell *cells;
    size_t rows;
};

static inline double row_number(const struct table *table, const union cell *row, int field)
{
    return cell_number(row[field], table->fields[field].type);
}

/*
 * Gives one or more rows from `first` on, without copying. They last until the cursor's next call.
 */
bool table_read(struct table *table, uint64_t first, struct row_block *block, struct error *error);
/* Copies some fields of `rows` rows, each into a buffer of the caller's. */
bool table_read_columns(struct table *table, uint64_t first, size_t rows, size_t count,
                        const size_t *fields, union cell *const *columns, struct error *error);

struct table_storage {
    const char *codec;         /* "none", "prof", "gzip", "other" or "journal". */
    uint64_t raw_bytes;        /* Of its rows in the file's own types. */
    uint64_t stored_bytes;     /* Of its chunks, without HDF5's own metadata. */
    double bounds[MAX_FIELDS]; /* How far a tolerance may have moved each field; 0 if exact. */
};

bool table_read_storage(struct table *table, struct table_storage *storage, struct error *error);

/*
 * Adds the table's size to `claimed`, and fails if this worker could never decode that much in the
 * time that it has. So a small file that claims to hold terabytes is refused at once.
 */
bool table_claim(const struct table *table, uint64_t *claimed, struct error *error);

/* The field that a user's item or a field's own name means, or -1. */
int table_find_field(const struct table *table, const char *item);
/* The same, with an error that lists the valid items. */
bool table_require_field(const struct table *table, const char *item, size_t *field,
                         struct error *error);
/* Puts the file's and the table's name before a caller's own error, and returns false. */
bool table_fail(const struct table *table, struct error *error);

#endif
