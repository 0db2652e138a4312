#include "filter/zfp/zfp_stream.h"

#include <zfp.h>

#define BLOCK_EDGE 4U

static uint64_t padded_count(const struct prof_zfp_array *array)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < array->rank && count <= PROF_ZFP_MAX_VALUES; i++)
        count *= ((uint64_t)array->dims[i] + BLOCK_EDGE - 1) / BLOCK_EDGE * BLOCK_EDGE;
    return count;
}

bool prof_zfp_within_limit(const struct prof_zfp_array *array)
{
    return padded_count(array) <= PROF_ZFP_MAX_VALUES;
}

size_t prof_zfp_value_count(const struct prof_zfp_array *array)
{
    size_t count = 1;
    for (uint32_t i = 0; i < array->rank; i++)
        count *= array->dims[i];
    return count;
}

size_t prof_zfp_capacity(const struct prof_zfp_array *array)
{
    /* A block has 12 bits of header, and per value its bit planes and one bit to announce it. */
    const size_t values = (size_t)padded_count(array), blocks = values >> 2 * array->rank;
    return (values * array->field.width + values / 8 + blocks * 2) / 8 * 8 + 64;
}

size_t prof_zfp_run(const struct prof_zfp_array *array, enum prof_zfp_direction direction,
                    void *values, void *stream)
{
    /* zfp counts dimensions from the fastest, and takes 0 for one that is absent. */
    size_t extents[PROF_MAX_RANK] = {0};
    for (uint32_t i = 0; i < array->rank; i++)
        extents[i] = array->dims[array->rank - 1 - i];
    zfp_field field = {.type = array->field.width == 4 ? zfp_type_float : zfp_type_double,
                       .nx = extents[0],
                       .ny = extents[1],
                       .nz = extents[2],
                       .nw = extents[3],
                       .data = values};
    zfp_stream zfp = {.minbits = ZFP_MIN_BITS,
                      .maxbits = ZFP_MAX_BITS,
                      .maxprec = ZFP_MAX_PREC,
                      .minexp = array->exponent,
                      .stream = stream_open(stream, prof_zfp_capacity(array))};
    if (!zfp.stream)
        return 0;
    const size_t size =
        direction == PROF_ZFP_COMPRESS ? zfp_compress(&zfp, &field) : zfp_decompress(&zfp, &field);
    stream_close(zfp.stream);
    return size;
}
