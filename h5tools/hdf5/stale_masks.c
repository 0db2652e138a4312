#include "h5tools/hdf5/stale_masks.h"

#include "filter/codec.h"
#include "h5tools/hdf5/chunks.h"
#include "h5tools/hdf5/handles.h"

#include <h5prof.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define FLETCHER32_BYTES 4U

enum mask_state {
    MASK_IS_RIGHT,
    ENCODED_BUT_MARKED_RAW,
    RAW_BUT_MARKED_ENCODED,
};

/*
 * This handles our filter after shuffle, and before or after Fletcher's checksum, as h5py puts it.
 */
void stale_masks_start(struct stale_masks *masks, hid_t dataset, hid_t creation,
                       size_t element_size)
{
    masks->dataset = 0;
    masks->our_bit = 0;
    masks->raw_size = masks->trailer_size = 0;
    const int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        unsigned flags = 0;
        const H5Z_filter_t id =
            H5Pget_filter2(creation, (unsigned)i, &flags, NULL, NULL, 0, NULL, NULL);
        if (id == H5PROF_FILTER_ID && flags & H5Z_FLAG_OPTIONAL) {
            masks->our_bit = 1U << i;
        } else if (id == H5Z_FILTER_FLETCHER32) {
            masks->raw_size += FLETCHER32_BYTES;
            masks->trailer_size += masks->our_bit ? FLETCHER32_BYTES : 0;
        } else if (id != H5Z_FILTER_SHUFFLE || masks->our_bit) {
            return;
        }
    }
    unsigned options = 0;
    if (!masks->our_bit || !shape_of_chunks(creation, &masks->chunk) ||
        H5Pget_chunk_opts(creation, &options) < 0)
        return;
    masks->leaves_edges_raw = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    masks->raw_size += masks->chunk.count * element_size;
    masks->dataset = dataset;
}

void stale_masks_free(struct stale_masks *masks)
{
    array_free(&masks->stored);
}

/* Leaves the chunk's bytes in `stored`, and gives the mask that they need. */
static bool judge_chunk(struct stale_masks *masks, const struct shape *array, const hsize_t *offset,
                        enum mask_state *state, uint32_t *right_mask, struct error *error)
{
    *state = MASK_IS_RIGHT;
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(masks->dataset, offset, &size) < 0 || size != masks->raw_size ||
        (masks->leaves_edges_raw &&
         shape_clip_chunk(array, &masks->chunk, offset).count < masks->chunk.count))
        return true;
    uint32_t mask = 0;
    if (!array_reserve(&masks->stored, size, error))
        return false;
    if (chunk_read_stored(masks->dataset, offset, &mask, masks->stored.items, size) < 0)
        return fail_hdf5(error, "cannot read it");
    const uint8_t *const bytes = masks->stored.items;
    const size_t ours = size - masks->trailer_size;
    size_t decoded_size = 0;
    const bool is_encoded = prof_decoded_size(bytes, ours, &decoded_size) == PROF_OK;
    /* An encoded chunk that was damaged still starts like one, and must stay an error. */
    if (mask & masks->our_bit)
        *state = is_encoded && decoded_size == ours ? ENCODED_BUT_MARKED_RAW : MASK_IS_RIGHT;
    else if (!is_encoded && !prof_starts_like_chunk(bytes, ours, ours))
        *state = RAW_BUT_MARKED_ENCODED;
    *right_mask = mask ^ masks->our_bit;
    return true;
}

/* Goes through the chunks that a part of the array touches. */
static void first_chunk(const struct shape *chunk, struct array_part part, hsize_t *offset)
{
    for (int d = 0; d < chunk->rank; d++)
        offset[d] = part.offset[d] - part.offset[d] % chunk->dims[d];
}

static hsize_t end_of(struct array_part part, int d)
{
    return MIN(part.offset[d] + part.block->dims[d], part.array->dims[d]);
}

static bool next_chunk(const struct shape *chunk, struct array_part part, hsize_t *offset)
{
    for (int d = chunk->rank - 1; d >= 0; d--) {
        offset[d] += chunk->dims[d];
        if (offset[d] < end_of(part, d))
            return true;
        offset[d] = part.offset[d] - part.offset[d] % chunk->dims[d];
    }
    return false;
}

static bool refuse(const struct stale_masks *masks, const hsize_t *offset, enum mask_state state,
                   struct error *error)
{
    char position[H5S_MAX_RANK * 24] = "";
    for (int d = 0, used = 0; d < masks->chunk.rank; d++)
        used += snprintf(position + used, sizeof position - (size_t)used, "%s%ju", d ? "," : "",
                         (uintmax_t)offset[d]);
    return fail(error, "the chunk at [%s] %s", position,
                state == ENCODED_BUT_MARKED_RAW
                    ? "is encoded but marked as raw, so it reads as wrong values; h5prof repack "
                      "mends it"
                    : "seems to be raw but is marked as encoded, so it does not read; h5prof "
                      "repack IN OUT reads its bytes as raw values");
}

bool stale_masks_find(struct stale_masks *masks, struct array_part part, bool *has_any,
                      struct error *error)
{
    *has_any = false;
    if (masks->dataset <= 0)
        return true;
    hsize_t offset[H5S_MAX_RANK];
    first_chunk(&masks->chunk, part, offset);
    do {
        enum mask_state state;
        uint32_t right_mask;
        if (!judge_chunk(masks, part.array, offset, &state, &right_mask, error))
            return false;
        if (state == MASK_IS_RIGHT)
            continue;
        if (masks->mending < (state == ENCODED_BUT_MARKED_RAW ? MEND_PROVEN : MEND_ALL))
            return refuse(masks, offset, state, error);
        *has_any = true;
    } while (next_chunk(&masks->chunk, part, offset));
    return true;
}

/* A dataset in memory that holds the one chunk with its right mask, so that HDF5 can decode it. */
static hid_t stage_chunk(const struct stale_masks *masks, hid_t type, uint32_t right_mask)
{
    static const hsize_t origin[H5S_MAX_RANK];
    SCOPED hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, masks->raw_size + BUFSIZ, false);
    SCOPED hid_t file = H5Fcreate("/h5prof: a mended chunk", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    SCOPED hid_t creation = H5Dget_create_plist(masks->dataset);
    SCOPED hid_t own_type = H5Tcopy(type);
    SCOPED hid_t space = H5Screate_simple(masks->chunk.rank, masks->chunk.dims, NULL);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR);
    SCOPED hid_t written =
        H5Dcreate2(file, "chunk", own_type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (H5Dwrite_chunk(written, H5P_DEFAULT, right_mask, origin, masks->raw_size,
                       masks->stored.items) < 0)
        return H5I_INVALID_HID;
    /* HDF5 remembers the last chunk that it looked up, with a mask of 0, until it is closed. */
    handle_close(&written);
    return H5Dopen2(file, "chunk", H5P_DEFAULT);
}

/* Reads what the part has of the chunk at `offset`. `holder` has that chunk at `held_at`. */
static bool read_overlap(const struct shape *chunk, struct array_part part, const hsize_t *offset,
                         hid_t holder, const hsize_t *held_at, hid_t type, void *values)
{
    hsize_t in_block[H5S_MAX_RANK], in_holder[H5S_MAX_RANK], extent[H5S_MAX_RANK];
    for (int d = 0; d < chunk->rank; d++) {
        const hsize_t start = MAX(offset[d], part.offset[d]);
        extent[d] = MIN(offset[d] + chunk->dims[d], end_of(part, d)) - start;
        in_block[d] = start - part.offset[d];
        in_holder[d] = held_at[d] + start - offset[d];
    }
    SCOPED hid_t memory = H5Screate_simple(chunk->rank, part.block->dims, NULL);
    SCOPED hid_t space = H5Dget_space(holder);
    return H5Sselect_hyperslab(memory, H5S_SELECT_SET, in_block, NULL, extent, NULL) >= 0 &&
           H5Sselect_hyperslab(space, H5S_SELECT_SET, in_holder, NULL, extent, NULL) >= 0 &&
           H5Dread(holder, type, memory, space, H5P_DEFAULT, values) >= 0;
}

bool stale_masks_read(struct stale_masks *masks, struct array_part part, hid_t type, void *values,
                      struct error *error)
{
    static const hsize_t origin[H5S_MAX_RANK];
    hsize_t offset[H5S_MAX_RANK];
    first_chunk(&masks->chunk, part, offset);
    do {
        enum mask_state state;
        uint32_t right_mask = 0;
        if (!judge_chunk(masks, part.array, offset, &state, &right_mask, error))
            return false;
        const bool is_stale = state != MASK_IS_RIGHT;
        SCOPED hid_t staged = is_stale ? stage_chunk(masks, type, right_mask) : H5I_INVALID_HID;
        if (!read_overlap(&masks->chunk, part, offset, is_stale ? staged : masks->dataset,
                          is_stale ? origin : offset, type, values))
            return fail(error, "a chunk is damaged");
        masks->has_mended |= state == ENCODED_BUT_MARKED_RAW;
        masks->has_guessed |= state == RAW_BUT_MARKED_ENCODED;
    } while (next_chunk(&masks->chunk, part, offset));
    return true;
}
