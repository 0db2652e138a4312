/*
 * Takes a table's chunks raw and decodes them outside HDF5's pipeline, which is slower and, before
 * HDF5 2, does not check the size that a chunk decodes to.
 */
#ifndef H5TOOLS_HDF5_CHUNKS_H
#define H5TOOLS_HDF5_CHUNKS_H

#include "h5tools/hdf5/rows.h"

enum chunk_decoder {
    DECODER_HDF5, /* Not for chunk_read(). */
    DECODER_PROF,
    DECODER_DEFLATE,
    DECODER_SHUFFLE_DEFLATE,
};

struct chunk_pipeline {
    enum chunk_decoder decoder;
    size_t row_size;
    enum table_codec codec;
};

struct chunk_pipeline chunk_pipeline_of(hid_t creation_properties, size_t row_size);

/* Sets an error that names the filter, if the dataset has one that HDF5 cannot load. */
void chunk_explain_missing_filter(hid_t dataset, struct error *error);

/* Fails unless the chunk that starts at `row` is stored. */
bool chunk_require(hid_t dataset, uint64_t row, struct error *error);

/* H5Dread_chunk, in any version of HDF5. `size` is the chunk's stored size. */
herr_t chunk_read_stored(hid_t dataset, const hsize_t *offset, uint32_t *skipped_filters,
                         void *stored, size_t size);

struct chunk_reader;

/* NULL means out of memory. */
struct chunk_reader *chunk_reader_create(void);
void chunk_reader_destroy(struct chunk_reader *reader);

/* Decodes the chunk that starts at `row`, which must give exactly `size` bytes. */
bool chunk_read(struct chunk_reader *reader, hid_t dataset, const struct chunk_pipeline *pipeline,
                uint64_t row, uint8_t *rows, size_t size, struct error *error);

/* Undoes the last filter of a chunk that is already in memory. `row` is only for the error. */
bool chunk_decode(struct chunk_reader *reader, enum chunk_decoder decoder, uint64_t row,
                  const uint8_t *stored, size_t stored_size, uint8_t *output, size_t size,
                  struct error *error);

/* Makes room for `size` bytes, without keeping what the buffer held. */
bool buffer_reserve(uint8_t **buffer, size_t *capacity, size_t size, struct error *error);

#endif
