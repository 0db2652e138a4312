/*
 * The tables that hold one item, grouped by step, and the columns that they go to. A row needs
 * a value from every table of its step, and those may be too many to hold or keep open. So they are
 * listed once, and then revisited for each window of rows.
 */
#ifndef H5TOOLS_ANALYSIS_ITEM_TABLES_H
#define H5TOOLS_ANALYSIS_ITEM_TABLES_H

#include "h5tools/base/memory.h"
#include "h5tools/job/table.h"

/* A window of rows across all of a step's columns is the only large buffer. */
#define ITEM_WINDOW_BYTES ((size_t)64 << 20)

struct item_table {
    const struct node_step *node;
    char *task; /* NULL for a series of the whole node. */
    uint64_t rows;
    size_t field;
    size_t column;
};

struct item_step {
    const char *name;
    struct item_table *tables;
    size_t table_count;
};

/* The same node, or the same task on the same node, has one column in all steps. */
struct item_column {
    const char *node;
    bool is_task;
    char *label; /* "n01", or for a task "n01:3", which in Slurm's layout is "3 n01". */
};

struct item_tables {
    struct table *cursor;
    struct series_choice choice;
    const char *item;
    char *series, *field; /* As the first table spells them. */
    bool all_unsigned;
    ARRAY(struct item_table) tables; /* In the job's order. */
    ARRAY(struct item_step) steps;
    ARRAY(struct item_column) columns;
};

/* Free the tables even after a failure. */
bool item_tables_start(struct item_tables *found, struct job *job, const char *series,
                       const char *item, struct error *error);
/*
 * Adds the next table that has the item, and leaves the cursor on it. Finding none at all is an
 * error that says what there is instead.
 */
enum read_status item_tables_next(struct item_tables *found, struct error *error);
void item_tables_free(struct item_tables *found);

enum column_plan {
    COLUMNS_OF_NODES,    /* In natural order: n2 before n10. */
    COLUMNS_OF_TASKS,    /* Likewise, by node and then by task. */
    COLUMNS_AS_IN_SLURM, /* One for each task, in the order in which they first appear. */
};

bool item_tables_assign_columns(struct item_tables *found, enum column_plan plan,
                                struct error *error);

/* Takes the cursor back to a table, and fails if its file has been rewritten since. */
bool item_table_revisit(const struct item_tables *found, const struct item_table *known,
                        struct error *error);

/* How many rows of this many 8-byte cells make a window, of a step that has `rows` in all. */
size_t item_window_rows(size_t cells_per_row, uint64_t rows);

#endif
