/*
 * How the copy of a dataset is stored: whether in chunks, in which, with a filter or without, and
 * under which kind of index. New chunks compress best, but the choice gives way wherever it would
 * harm the dataset's own program or waste space.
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
