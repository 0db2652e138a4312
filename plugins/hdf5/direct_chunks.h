/*
 * Encoding outside HDF5's pipeline, for H5Dwrite_chunk. Unlike the filter, which has only its
 * cd_values to go by, this sees the whole datatype and can give each field a bound of its own.
 */
#ifndef PLUGINS_HDF5_DIRECT_CHUNKS_H
#define PLUGINS_HDF5_DIRECT_CHUNKS_H

#include "filter/codec.h"

#include <hdf5.h>

/* A codec on HDF5's allocator, for prof_encode and prof_decode. NULL means out of memory. */
struct prof_codec *prof_direct_codec_create(void);

/* The layout of a dataset's chunks. Pass `&layout` to prof_encode. */
struct prof_direct_layout {
    struct prof_layout layout;
    struct prof_field *fields;
};

/* `type` is the dataset's type as the file stores it. Every field starts out exact. */
enum prof_status prof_direct_layout_init(struct prof_direct_layout *direct, hid_t type, int rank,
                                         const hsize_t *chunk_dims);

/* As in `struct prof_field`. The markers must outlive the layout's use. */
struct prof_direct_loss {
    double bound;
    const double *markers;
    uint32_t marker_count;
};

/*
 * Allows `loss` to each float within `size` bytes from `offset` in an element, which should be one
 * member or the whole element. The encoder keeps the smallest of lossless and the layout's
 * `lossy_codecs`, at first grid and zfp.
 */
void prof_direct_layout_allow_loss(struct prof_direct_layout *direct, size_t offset, size_t size,
                                   struct prof_direct_loss loss);

void prof_direct_layout_free(struct prof_direct_layout *direct);

/*
 * Marks a creation list from H5Dget_create_plist, so that the filter keeps its cd_values and does
 * not describe each new dataset again. Use the list only for datasets of the same type and chunks.
 */
herr_t prof_direct_keep_description(hid_t dcpl);

#endif
