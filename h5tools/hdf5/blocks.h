/*
 * An iterator over the blocks of an array, so that one of any size can be read in bounded memory. A
 * dataset can claim terabytes and store almost none of them. For such a sparse one, the iterator
 * gives only the chunks that are stored.
 */
#ifndef H5TOOLS_HDF5_BLOCKS_H
#define H5TOOLS_HDF5_BLOCKS_H

#include "h5tools/hdf5/source.h"

struct blocks {
    struct shape block; /* The caller may choose another for an array that is not sparse. */
    bool is_sparse;     /* Then the blocks are the chunks that are stored. */
    hsize_t offset[H5S_MAX_RANK];
    /* Private. */
    const struct shape *array;
    ARRAY(hsize_t) stored_offsets;
    uint64_t taken;
};

/* `blocks` needs blocks_free() even after a failure. */
bool blocks_start(struct blocks *blocks, const struct source *source, struct error *error);
/* Sets the offset of the first or next block. False after the last. */
bool blocks_next(struct blocks *blocks);
void blocks_free(struct blocks *blocks);

#endif
