/*
 * The columns of an extract. Nodes may differ in their fields, for instance in the number of their
 * GPUs, but a CSV has one header. As in sh5util, it has the fields that all the tables have, and
 * each table's fields are matched to it by name.
 */
#ifndef H5TOOLS_OUTPUT_EXTRACT_COLUMNS_H
#define H5TOOLS_OUTPUT_EXTRACT_COLUMNS_H

#include "h5tools/base/memory.h"
#include "h5tools/job/table.h"

#define NO_FIELD (-1)

struct column {
    char *name;
    /* In the table that was matched last. */
    int field;
    enum cell_type type;
};

struct columns {
    ARRAY(struct column) list; /* In the first table's order. Empty if there is no table. */
    bool has_tasks;
    struct name_list left_out; /* Fields that only some of the tables have. */
    uint64_t fields_version;
};

/* Start from {0}. Keeps the columns that this table has too. */
bool columns_narrow(struct columns *columns, const struct table *table, struct error *error);
/* Finds each column's field in a table. One that it lacks gets NO_FIELD. */
bool columns_match(struct columns *columns, const struct table *table, struct error *error);
void columns_free(struct columns *columns);

#endif
