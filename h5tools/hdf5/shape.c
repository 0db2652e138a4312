#include "h5tools/hdf5/shape.h"

#include <string.h>
#include <sys/param.h>

/*
 * Wide rows are split across chunks rather than let a chunk have fewer rows than this, since the
 * codec predicts along columns.
 */
#define LEAST_CHUNK_ROWS 16U
#define ZFP_BLOCK_SIDE 4U

static void count_elements(struct shape *shape)
{
    shape->count = 1;
    for (int d = 0; d < shape->rank; d++)
        if (__builtin_mul_overflow(shape->count, shape->dims[d], &shape->count))
            shape->count = UINT64_MAX;
}

bool shape_read(hid_t space, struct shape *shape, struct error *error)
{
    *shape = (struct shape){0};
    shape->rank = H5Sget_simple_extent_dims(space, shape->dims, shape->most);
    if (shape->rank < 0)
        return fail_hdf5(error, "cannot read its dimensions");
    if (H5Sget_simple_extent_type(space) != H5S_NULL)
        count_elements(shape);
    return true;
}

bool shape_of_chunks(hid_t creation, struct shape *chunk)
{
    *chunk = (struct shape){0};
    chunk->rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk->dims);
    memcpy(chunk->most, chunk->dims, sizeof chunk->most);
    count_elements(chunk);
    return chunk->rank > 0 && chunk->count > 0;
}

struct shape shape_of_rows(uint64_t rows)
{
    return (struct shape){.rank = 1, .count = rows, .dims = {rows}, .most = {rows}};
}

hid_t shape_create_space(const struct shape *shape)
{
    if (shape->rank == 0)
        return H5Screate(shape->count ? H5S_SCALAR : H5S_NULL);
    return H5Screate_simple(shape->rank, shape->dims, shape->most);
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && a->count == b->count &&
           memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

/* The size of the fewest equal pieces of at most `limit`, in whole zfp blocks if `in_blocks`. */
static hsize_t cut_evenly(hsize_t length, hsize_t limit, bool in_blocks)
{
    if (length <= limit)
        return length;
    const hsize_t unit = in_blocks && limit >= ZFP_BLOCK_SIDE ? ZFP_BLOCK_SIDE : 1;
    const hsize_t pieces = (length - 1) / MAX(limit - limit % unit, 1) + 1;
    return roundup((length - 1) / pieces + 1, unit);
}

/* Halves the longest side of a row. False if the row is a single element. */
static bool halve_row(struct shape *chunk)
{
    hsize_t *longest = NULL;
    for (int d = 1; d < chunk->rank; d++)
        if (chunk->dims[d] > (longest ? *longest : 1))
            longest = &chunk->dims[d];
    if (longest)
        *longest = (*longest - 1) / 2 + 1;
    count_elements(chunk);
    return longest != NULL;
}

struct shape shape_choose_chunk(const struct shape *array, size_t element_size)
{
    struct shape chunk = {.rank = array->rank, .count = 1};
    if (array->rank == 0)
        return chunk;
    const uint64_t budget = MAX(CHUNK_BYTES_TARGET / element_size, 1);
    /* An array that is yet to grow gets room for that. */
    hsize_t wanted[H5S_MAX_RANK] = {0};
    for (int d = 0; d < array->rank; d++) {
        const hsize_t room = MIN(array->most[d], d == 0 ? CHUNK_ROWS_TARGET / 8 : ZFP_BLOCK_SIDE);
        wanted[d] = chunk.dims[d] = MAX(MAX(array->dims[d], room), 1);
    }
    chunk.dims[0] = MIN(wanted[0], LEAST_CHUNK_ROWS);
    count_elements(&chunk);
    while (chunk.count > budget && halve_row(&chunk))
        continue;
    for (int d = 1; d < array->rank; d++)
        chunk.dims[d] = cut_evenly(wanted[d], chunk.dims[d], true);
    chunk.dims[0] = 1;
    count_elements(&chunk);
    const hsize_t rows = MAX(MIN(budget / chunk.count, CHUNK_ROWS_TARGET), 1);
    chunk.dims[0] = cut_evenly(wanted[0], rows, array->rank > 1);
    count_elements(&chunk);
    memcpy(chunk.most, chunk.dims, sizeof chunk.most);
    return chunk;
}

bool shape_next_chunk(const struct shape *array, const struct shape *chunk, hsize_t *offset)
{
    for (int d = array->rank - 1; d >= 0; d--) {
        offset[d] += chunk->dims[d];
        if (offset[d] < array->dims[d])
            return true;
        offset[d] = 0;
    }
    return false;
}

struct shape shape_clip_chunk(const struct shape *array, const struct shape *chunk,
                              const hsize_t *offset)
{
    struct shape inside = {.rank = array->rank};
    for (int d = 0; d < array->rank; d++)
        inside.most[d] = inside.dims[d] = MIN(chunk->dims[d], array->dims[d] - offset[d]);
    count_elements(&inside);
    return inside;
}
