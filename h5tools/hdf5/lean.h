/*
 * New files with as little metadata as HDF5 1.10 can read: most tables compress to fewer bytes than
 * HDF5's defaults spend on describing them. Each function is negative on failure.
 */
#ifndef H5TOOLS_HDF5_LEAN_H
#define H5TOOLS_HDF5_LEAN_H

#include <hdf5.h>
#include <stdbool.h>

/* What a group will hold, so that its header is one block with nothing to spare. */
struct group_size {
    size_t links;
    size_t name_bytes;      /* Of all links together. */
    size_t attribute_bytes; /* The sum of attribute_header_bytes(). */
};

/* `creation` is a file creation list, which this adjusts for the root group. */
hid_t lean_create_file(const char *path, hid_t creation, const struct group_size *root);
/* Closes it once, even if that fails. Accepts a zeroed or failed identifier. */
herr_t lean_close_file(hid_t *file);
/* Whether the datasets created next index their chunks by the B-tree of the 1.8 format. */
herr_t lean_use_tree_indexes(hid_t file, bool use_trees);
herr_t lean_set_group(hid_t creation, const struct group_size *size);
herr_t lean_set_dataset(hid_t creation);

#endif
