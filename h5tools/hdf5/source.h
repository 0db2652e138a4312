/*
 * Reading a dataset of any shape and type, a block at a time. The encoder and the comparison get
 * their values here, and need not know whether they came through H5Dread or, for a table, through
 * the faster reader in rows.h.
 */
#ifndef H5TOOLS_HDF5_SOURCE_H
#define H5TOOLS_HDF5_SOURCE_H

#include "h5tools/hdf5/element.h"
#include "h5tools/hdf5/rows.h"
#include "h5tools/hdf5/shape.h"
#include "h5tools/hdf5/stale_masks.h"

/* Start from {0}, and keep it from one dataset to the next. Errors do not name the dataset. */
struct source {
    hid_t dataset; /* The caller's. Negative for a plain table. */
    hid_t type;
    struct shape shape;
    struct element_cache described;
    bool is_table;
    bool is_elsewhere; /* Virtual, or in external storage. Its shape is then empty. */
    hid_t own_type;    /* After source_start(): the dataset's, which may be a committed one. */
    struct stale_masks masks; /* Set its `mending` first, or a stale mask is an error. */
    /* Private. */
    struct row_reader *rows, *own_rows;
    hid_t described_as; /* The identifier of the type described, while that is sure to stand. */
    ARRAY(uint8_t) block;
    size_t elements_to_release;
};

/* A finished table (conventions.h): read by the fast path, and a missing chunk is an error. */
bool source_borrow_table(struct source *source, hid_t dataset, struct row_reader *rows,
                         const struct row_shape *shape, struct error *error);
/*
 * Starts on any dataset. Unwritten parts read as its fill value, except that with `has_tables`, a
 * missing chunk of a table is an error.
 */
bool source_start(struct source *source, hid_t dataset, bool has_tables, struct error *error);
void source_free(struct source *source);

/*
 * Reads the block of shape `block` at `offset`, padded as HDF5 pads a chunk where it passes the
 * array's edge. The values are valid until the next call.
 */
bool source_read(struct source *source, const struct shape *block, const hsize_t *offset,
                 void **values, struct error *error);

/* Whether that block reads as it is stored, with nothing to mend. It decodes nothing. */
bool source_has_right_masks(struct source *source, const struct shape *block,
                            const hsize_t *offset);

/* One element: the fill value, or zeros if the dataset sets none. */
bool source_read_fill(struct source *source, void **value, struct error *error);

/* Spaces for H5Dread and H5Dwrite of the part of a block that lies inside the array. */
struct block_spaces {
    hid_t memory, file;
};

bool block_spaces_select(const struct shape *array, const struct shape *block,
                         const hsize_t *offset, struct block_spaces *spaces);
void block_spaces_close(struct block_spaces *spaces);

#endif
