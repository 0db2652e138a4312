/*
 * The one walk over a node's group, which is the same in a node-step file and in a job file. It
 * checks what the file claims, and gives each group and table in name order, a group before its
 * tables. Commands read through table.h; a merge, which copies types and attributes, walks here.
 *
 * Tables just as Slurm writes them are read by hdf5/plain_tables.h, and all others by libhdf5.
 */
#ifndef H5TOOLS_JOB_WALK_H
#define H5TOOLS_JOB_WALK_H

#include "h5tools/hdf5/rows.h"
#include "h5tools/job/table.h"

/* Valid until the walk moves on. */
struct member {
    hid_t id;         /* The walk closes it. Negative for a plain table, which has no attributes. */
    const char *path; /* From the node's group: "Network", "Tasks", "Tasks/3", or "" for itself. */
    const char *series;            /* "Network" or "Tasks". */
    const char *task;              /* "3"; NULL for a member of the node's group itself. */
    const struct name_list *names; /* Of a group's members. NULL for a table. */

    /* Of a table. */
    struct row_reader *rows;
    struct row_shape shape;
    const struct field *fields;
    size_t field_count;
    uint64_t fields_version; /* Equal versions have equal fields. Never 0. */
};

struct walk;

/* NULL means failure. Reuse a walk for many nodes, since it caches the types of their tables. */
struct walk *walk_create(struct error *error);
void walk_destroy(struct walk *walk);

enum walk_mode {
    WALK_SAMPLES,
    /*
     * For checking what we wrote: it opens every table through libhdf5, without the short cut of
     * hdf5/plain_tables.h, and accepts tables of any type.
     */
    WALK_AS_WRITTEN,
};

/*
 * Prepares the walk for a file, which must stay open while it is walked. A new walk works without
 * this call, but more slowly.
 */
void walk_use_file(struct walk *walk, hid_t file, enum walk_mode mode);
/* `node` is an open group. Nothing outside `series` is touched; NULL means all. */
void walk_start(struct walk *walk, hid_t node, const struct series_choice *series);
/* Closes what the walk holds of its file. */
void walk_stop(struct walk *walk);

/*
 * The first member is the node's own group. Deeper groups, groups with several names, soft and
 * external links, tables that hold no samples, and anything past a limit are errors. They start
 * with the member's path.
 */
enum read_status walk_next(struct walk *walk, const struct member **member, struct error *error);
/* Goes straight to a table of the node, and ends the walk there. */
bool walk_seek(struct walk *walk, const char *series, const char *task,
               const struct member **member, struct error *error);

/* Some rows of the current table from `first` on, as cells. */
bool walk_read_cells(struct walk *walk, uint64_t first, struct row_block *block,
                     struct error *error);
/* The current table as libhdf5's dataset, even if it is a plain one. Negative on failure. */
hid_t walk_dataset(struct walk *walk, struct error *error);

#endif
