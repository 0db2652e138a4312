/*
 * Finding and mending the chunks that releases up to 1.1.0 could leave with a stale filter mask.
 *
 * HDF5 stores a chunk raw, and says so in its mask, when an optional filter is not loaded. When the
 * chunk is written again, HDF5 updates the mask only if the stored size changes. Those releases
 * sometimes encoded a chunk to exactly its raw size, so its mask can say the opposite of its bytes.
 */
#ifndef H5TOOLS_HDF5_STALE_MASKS_H
#define H5TOOLS_HDF5_STALE_MASKS_H

#include "h5tools/base/memory.h"
#include "h5tools/hdf5/shape.h"

enum mending {
    MEND_NONE,
    /* Encoded chunks that are marked as raw. Their checksum proves it. */
    MEND_PROVEN,
    /* Also raw chunks that are marked as encoded. Raw bytes have no checksum to confirm that. */
    MEND_ALL,
};

/* Start from {.mending = ...}, and keep it from one dataset to the next. */
struct stale_masks {
    enum mending mending;
    bool has_mended, has_guessed; /* Whether it has met a chunk of each of those two kinds. */
    hid_t dataset; /* The one last started, or 0 if none of its masks can be stale. */
    /* Private. */
    struct shape chunk;
    size_t raw_size; /* Of a stored chunk that skipped our filter. */
    size_t trailer_size;
    uint32_t our_bit;
    bool leaves_edges_raw;
    ARRAY(uint8_t) stored;
};

/* `creation` is the dataset's creation list. */
void stale_masks_start(struct stale_masks *masks, hid_t dataset, hid_t creation,
                       size_t element_size);
void stale_masks_free(struct stale_masks *masks);

/* The part of an array that is being read. */
struct array_part {
    const struct shape *array, *block;
    const hsize_t *offset;
};

/*
 * Tells whether a chunk in the part has a stale mask. It fails, naming the chunk, if that one is
 * not to be mended.
 */
bool stale_masks_find(struct stale_masks *masks, struct array_part part, bool *has_any,
                      struct error *error);
/* Reads the part with its stale masks corrected, as values of the dataset's own fixed-size type. */
bool stale_masks_read(struct stale_masks *masks, struct array_part part, hid_t type, void *values,
                      struct error *error);

#endif
