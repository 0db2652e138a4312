/*
 * Creating files, groups and datasets with as little metadata as HDF5 1.10 can read. Most tables
 * compress to fewer bytes than HDF5's defaults spend on describing them, so headers are sized for
 * what they will hold, and carry no time stamps. Each function is negative on failure.
 */
#ifndef H5TOOLS_HDF5_CREATION_H
#define H5TOOLS_HDF5_CREATION_H

#include <hdf5.h>
#include <stdbool.h>

/* What a group will hold, so that its header can be made one block of just the right size. */
struct group_size {
    size_t links;
    size_t name_bytes;      /* Of all links together. */
    size_t attribute_bytes; /* The sum of attribute_header_bytes(). */
};

/*
 * `creation` is a file creation list, which this adjusts for the root group. `cache_bytes` sizes
 * the metadata cache in bytes on disk; an entry takes some twenty times that in memory. With a NULL
 * `path`, the file lives in memory until it is closed.
 */
hid_t file_create(const char *path, hid_t creation, const struct group_size *root,
                  size_t cache_bytes);
/*
 * Never tries to close a file twice, even after a failure. Accepts a zeroed or failed identifier.
 */
herr_t file_close(hid_t *file);
/* Whether the datasets created next index their chunks by the B-tree of the 1.8 format. */
herr_t file_use_tree_indexes(hid_t file, bool use_trees);
herr_t minimize_group_header(hid_t creation, const struct group_size *size);
herr_t minimize_dataset_header(hid_t creation);

#endif
