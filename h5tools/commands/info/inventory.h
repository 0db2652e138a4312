/* What a profile holds, counted by step, by series and by item. */
#ifndef H5TOOLS_COMMANDS_INFO_INVENTORY_H
#define H5TOOLS_COMMANDS_INFO_INVENTORY_H

#include "h5tools/base/memory.h"
#include "h5tools/job/samples.h"

struct step_entry {
    size_t first_node, node_count; /* For job_node(). */
    uint64_t tasks;                /* Those that have a table. */
    struct span span;
};

struct item_entry {
    char *name;
    enum cell_type type;
    double bound; /* The largest of any table. 0 if every value is exact. */
    uint64_t tables, lossy_tables;
};

struct series_entry {
    char *name;
    uint64_t tables, rows, raw_bytes, stored_bytes;
    const char *codec;
    ARRAY(struct item_entry) items;
};

struct inventory {
    ARRAY(struct step_entry) steps;
    ARRAY(struct series_entry) series;
};

/* Reads the ends of each table and no more. Needs inventory_free() even after a failure. */
bool inventory_take(struct job *job, struct inventory *inventory, struct error *error);
void inventory_free(struct inventory *inventory);

#endif
