/*
 * HDF5 states a file's length in its superblock, which it rewrites only when the file is flushed.
 * Chunks that overflow the cache before then are written past that length. So the superblock tells
 * an unclosed file from a finished one that was damaged, even where HDF5 refuses to open either.
 */
#ifndef H5TOOLS_HDF5_SUPERBLOCK_H
#define H5TOOLS_HDF5_SUPERBLOCK_H

#include <stdbool.h>

struct superblock {
    bool is_hdf5;
    bool is_marked_as_open; /* For writing. Only the newer format has this mark. */
    bool is_unclosed;       /* Its writer still has it open, or has died. */
    bool is_truncated;      /* It is empty or cannot be read, or was flushed and lacks its end. */
};

struct superblock superblock_read(int descriptor);

#endif
