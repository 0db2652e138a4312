#include "h5tools/hdf5/chunking.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/dialect.h"
#include "h5tools/hdf5/handles.h"

#include <math.h>

static bool chunks_fit(const struct source *source, const struct shape *chunk)
{
    for (int d = 0; d < chunk->rank; d++)
        if (chunk->dims[d] > source->shape.most[d])
            return false;
    return chunk->count <= MAX_CHUNK_BYTES / source->described.element.size;
}

/*
 * Plain values get the chunks that suit the codec, unless their program relies on its own. Values
 * of variable length lie outside the chunks, where no filter reaches them, so their datasets stay
 * as they were: contiguous or in the same chunks, and with gzip only in place of another filter.
 */
struct chunking chunking_choose(const struct source *source, struct blocks *blocks)
{
    if (source->is_table || source->shape.rank == 0)
        return (struct chunking){.is_chunked = source->is_table, .is_filtered = source->is_table};
    SCOPED hid_t old = H5Dget_create_plist(source->dataset);
    struct shape chunk;
    const bool was_chunked = shape_of_chunks(old, &chunk);
    const enum dialect dialect = was_chunked ? dialect_of(source->dataset) : DIALECT_NONE;
    const bool has_pointers = source->described.element.has_pointers;
    const struct chunking chunking = {
        .is_chunked = !has_pointers || was_chunked,
        .is_filtered = !has_pointers || (H5Pget_nfilters(old) > 0 && dialect != DIALECT_NETCDF),
        .keeps_chunks =
            was_chunked && chunks_fit(source, &chunk) &&
            (has_pointers || dialect == DIALECT_PYTABLES || dialect == DIALECT_PYTABLES_INDEX),
    };
    if (chunking.keeps_chunks)
        blocks->block = chunk;
    return chunking;
}

/*
 * HDF5 1.10 indexes chunks by an array, with a slot for each one that the dataset could ever have.
 * That is the smallest index for a full dataset, but ten values that may grow to 10^11 would take
 * over a gigabyte. The B-tree of the older format costs about 200 slots, plus three for each chunk
 * that exists. With two unlimited dimensions, HDF5 takes a tree by itself.
 */
bool chunking_needs_tree(const struct shape *array, const struct blocks *blocks)
{
    enum {
        TREE_SLOTS = 200,
        TREE_SLOTS_PER_CHUNK = 3
    };
    double slots = 1, chunks = 1;
    int unlimited = 0;
    for (int d = 0; d < array->rank; d++) {
        const double side = (double)blocks->block.dims[d];
        const double now = fmax(ceil((double)array->dims[d] / side), 1);
        unlimited += array->most[d] == H5S_UNLIMITED;
        slots *= array->most[d] == H5S_UNLIMITED ? now : ceil((double)array->most[d] / side);
        chunks *= now;
    }
    if (blocks->is_sparse)
        chunks = (double)blocks->stored_offsets.count / array->rank;
    return unlimited < 2 && slots > TREE_SLOTS + TREE_SLOTS_PER_CHUNK * chunks;
}
