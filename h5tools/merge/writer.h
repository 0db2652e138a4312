/*
 * The one process that writes a job file. It stores the workers' pieces one node at a time, step
 * by step. Chunks arrive encoded, so nearly all of its time goes into creating groups and tables.
 */
#ifndef H5TOOLS_MERGE_WRITER_H
#define H5TOOLS_MERGE_WRITER_H

#include "h5tools/base/name_list.h"
#include "h5tools/merge/errand.h"
#include "h5tools/merge/plan.h"

/* Start from {0}. Errors do not name the file. */
struct writer {
    struct plan *plan;
    struct name_list fields; /* See capacity.h. */
    hid_t file, steps, step, nodes, node, subgroup, table;
    hid_t latest;               /* The one of those to which the next attribute belongs. */
    hid_t type, table_creation; /* For tables. */
    bool has_fill_value;
    hid_t like_tables; /* The last table's own creation list, while more of its kind follow. */
    const char *step_name;
    uint32_t step_count, node_count;
    hsize_t next_row, chunk_rows;
};

bool writer_create(struct writer *writer, const char *path, struct plan *plan,
                   enum storage_codec codec, struct error *error);
/* Takes a reply's pieces. PIECE_END fills in the node's digest, observations and cost. */
bool writer_take(struct writer *writer, struct plan_node *node, struct packet *pieces,
                 struct error *error);
/* Discards what has been written of a node whose PIECE_END has not come. */
bool writer_drop_node(struct writer *writer, const struct plan_node *node, struct error *error);
/* Adds the plan's annotations and missing nodes, and closes the file. */
bool writer_finish(struct writer *writer, uint32_t job, struct error *error);
void writer_close(struct writer *writer);

#endif
