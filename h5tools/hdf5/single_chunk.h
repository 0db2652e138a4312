/*
 * Parses the object header of a short table as our merge writes it: one lossless h5prof chunk, no
 * attributes and no fill value. Most tables of a job file are like that, and libhdf5 takes far
 * longer to open one than we take to decode it. Any other header is declined, as is a damaged one.
 */
#ifndef H5TOOLS_HDF5_SINGLE_CHUNK_H
#define H5TOOLS_HDF5_SINGLE_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct single_chunk {
    uint64_t kind; /* A hash of the rows' type. */
    uint64_t rows, row_size;
    uint64_t address, stored_size;
};

/* `bytes` start with the header, and may go on past its end. */
bool single_chunk_parse(const uint8_t *bytes, size_t size, struct single_chunk *table);

#endif
