/*
 * Choosing how the copy of a dataset is stored: chunked or not, in chunks of what shape, with a
 * filter or without, and under which kind of index. New chunks compress best, but they are not used
 * where they would break the program that owns the dataset, or waste space.
 */
#ifndef H5TOOLS_HDF5_CHUNKING_H
#define H5TOOLS_HDF5_CHUNKING_H

#include "h5tools/hdf5/blocks.h"

struct chunking {
    bool is_chunked, is_filtered;
    bool keeps_chunks; /* They have the original's shape. */
};

/* Call it after blocks_start(). If the chunks are kept, they become the blocks. */
struct chunking chunking_choose(const struct source *source, struct blocks *blocks);
/* Whether a dataset whose chunks are these blocks should index them by a B-tree. */
bool chunking_needs_tree(const struct shape *array, const struct blocks *blocks);

#endif
