/*
 * The extent of a dataset, attribute or chunk, as a plain struct in place of an HDF5 dataspace, and
 * the arithmetic of cutting an array into chunks. Chunks are long in the first dimension, which is
 * usually time, because the codec predicts each value from those before it.
 */
#ifndef H5TOOLS_HDF5_SHAPE_H
#define H5TOOLS_HDF5_SHAPE_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>
#include <stdint.h>

/*
 * The size of HDF5's default chunk cache. A program that reads a row at a time would decode a
 * larger chunk again for every row.
 */
#define CHUNK_BYTES_TARGET (1U << 20)
#define CHUNK_ROWS_TARGET 8192U

struct shape {
    int rank;       /* 0 for a scalar, and for a null space. */
    uint64_t count; /* Of elements; UINT64_MAX if there are more. */
    hsize_t dims[H5S_MAX_RANK];
    hsize_t most[H5S_MAX_RANK];
};

bool shape_read(hid_t space, struct shape *shape, struct error *error);
/* The chunks of a dataset's creation list. False if it has none. */
bool shape_of_chunks(hid_t creation, struct shape *chunk);
/* A list that cannot grow. */
struct shape shape_of_rows(uint64_t rows);
/* Negative on failure. */
hid_t shape_create_space(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);

/* Equal chunks within the targets above. A scalar is one chunk of rank 0. */
struct shape shape_choose_chunk(const struct shape *array, size_t element_size);

/* Moves `offset` from one chunk's corner to the next. False after the last. */
bool shape_next_chunk(const struct shape *array, const struct shape *chunk, hsize_t *offset);
/* The part of the chunk at `offset` that lies inside the array. */
struct shape shape_clip_chunk(const struct shape *array, const struct shape *chunk,
                              const hsize_t *offset);

#endif
