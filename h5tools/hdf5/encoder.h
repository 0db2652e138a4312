/* Turns a source of plain values into finished chunks, ready for H5Dwrite_chunk. */
#ifndef H5TOOLS_HDF5_ENCODER_H
#define H5TOOLS_HDF5_ENCODER_H

#include "h5tools/hdf5/loss.h"
#include "h5tools/hdf5/source.h"
#include "h5tools/hdf5/storage.h"
#include "plugins/hdf5/direct_chunks.h"

/* Start from {.codec = ..., .method = ...}, and keep it from one dataset to the next. */
struct encoder {
    enum storage_codec codec;
    enum storage_method method;
    struct shape chunk; /* Of the dataset last started. */
    /* Private. */
    struct source *source;
    bool is_lossy, passes_through;
    struct prof_codec *prof;
    struct prof_direct_layout layout;
    uint64_t layout_fingerprint; /* 0 if the layout cannot serve another dataset. */
    struct libdeflate_compressor *deflate;
    ARRAY(uint8_t) encoded, scratch;
};

struct encoded_chunk {
    const void *bytes;
    size_t size;
    const void *values; /* What a reader will get back. */
};

/*
 * Call it once loss_plan() has set the source's bounds. A source that is lossy already may keep its
 * own chunks in place of `chunk`.
 */
bool encoder_start(struct encoder *encoder, struct source *source, const struct shape *chunk,
                   const struct loss *loss, struct error *error);
/* A lossy chunk has been decoded and checked against its bounds. Valid until the next call. */
bool encoder_encode(struct encoder *encoder, const hsize_t *offset, struct encoded_chunk *chunk,
                    struct error *error);
void encoder_free(struct encoder *encoder);

/* Puts on a creation list the filters that read the encoder's chunks. Negative on failure. */
herr_t encoder_set_filters(hid_t creation, enum storage_codec codec);
/*
 * Whether the list has those filters already. The default level is accepted in place of the fast.
 */
bool encoder_has_filters(hid_t creation, enum storage_codec codec);
/* Whether the list marks our lossless filter as mandatory, as releases up to 1.1.0 did. */
bool encoder_blocks_appending(hid_t creation);

#endif
