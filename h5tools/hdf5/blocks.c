#include "h5tools/hdf5/blocks.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/handles.h"

#include <string.h>

/* An array is sparse when it stores less than one part in this many. */
#define SPARSE_RATIO 16U
/* HDF5 takes quadratic time to list chunks. */
#define MOST_LISTED_CHUNKS 20000U

/*
 * HDF5 1.10 reports wrong offsets for the chunks of some indexes, so look each chunk up again at
 * the offset that it reports.
 */
static bool list_stored_chunks(struct blocks *blocks, hid_t dataset, hid_t space, hsize_t count)
{
    const size_t rank = (size_t)blocks->array->rank;
    for (hsize_t i = 0; i < count; i++) {
        hsize_t *const offset = blocks->stored_offsets.items + i * rank;
        hsize_t listed = 0, found = 0;
        if (H5Dget_chunk_info(dataset, space, i, offset, NULL, NULL, &listed) < 0)
            return false;
        for (size_t d = 0; d < rank; d++)
            if (offset[d] >= blocks->array->dims[d])
                return false;
        if (H5Dget_chunk_storage_size(dataset, offset, &found) < 0 || found != listed)
            return false;
    }
    blocks->stored_offsets.count = count * rank;
    return true;
}

static bool look_for_gaps(struct blocks *blocks, const struct source *source, struct error *error)
{
    SCOPED hid_t creation = H5Dget_create_plist(source->dataset);
    H5D_space_status_t status;
    if (creation < 0)
        return fail_hdf5(error, "cannot read its properties");
    if (H5Pget_layout(creation) != H5D_CHUNKED) {
        if (H5Dget_space_status(source->dataset, &status) < 0)
            return fail_hdf5(error, "cannot find its data");
        blocks->is_sparse = status == H5D_SPACE_STATUS_NOT_ALLOCATED;
        return true;
    }
    struct shape chunk;
    hsize_t count = 0;
    SCOPED hid_t space = H5Dget_space(source->dataset);
    if (H5Dget_num_chunks(source->dataset, space, &count) < 0 || !shape_of_chunks(creation, &chunk))
        return fail_hdf5(error, "cannot count its chunks");
    if (count > MOST_LISTED_CHUNKS || count >= source->shape.count / chunk.count / SPARSE_RATIO ||
        chunk.count > MAX_CHUNK_BYTES / source->described.element.size)
        return true;
    if (!array_reserve(&blocks->stored_offsets, (size_t)count * (size_t)chunk.rank, error))
        return false;
    blocks->is_sparse = list_stored_chunks(blocks, source->dataset, space, count);
    if (blocks->is_sparse)
        blocks->block = chunk;
    return true;
}

bool blocks_start(struct blocks *blocks, const struct source *source, struct error *error)
{
    *blocks =
        (struct blocks){.block = shape_choose_chunk(&source->shape, source->described.element.size),
                        .array = &source->shape};
    return source->is_table || source->shape.count <= blocks->block.count ||
           look_for_gaps(blocks, source, error);
}

bool blocks_next(struct blocks *blocks)
{
    const size_t rank = (size_t)blocks->array->rank;
    const uint64_t index = blocks->taken++;
    if (!blocks->is_sparse)
        return index == 0 ? blocks->array->count > 0
                          : shape_next_chunk(blocks->array, &blocks->block, blocks->offset);
    if (index * rank >= blocks->stored_offsets.count)
        return false;
    memcpy(blocks->offset, blocks->stored_offsets.items + index * rank, rank * sizeof(hsize_t));
    return true;
}

void blocks_free(struct blocks *blocks)
{
    array_free(&blocks->stored_offsets);
}
