#include "h5tools/hdf5/encoder.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/chunks.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/values.h"
#include "plugins/hdf5/parameters.h"

#include <h5prof.h>
#include <libdeflate.h>

#define GZIP_LEVEL 6

/*
 * Our filter is optional, as gzip is. HDF5 loads no plugin for a write, so a mandatory filter would
 * make a program's next append fail, after the array has already grown. With an optional one, HDF5
 * stores those chunks raw.
 */
herr_t encoder_set_filters(hid_t creation, enum storage_codec codec)
{
    if (codec == STORAGE_GZIP)
        return H5Pset_shuffle(creation) < 0 ? -1 : H5Pset_deflate(creation, GZIP_LEVEL);
    const unsigned values[PROF_USER_VALUES] = {H5PROF_LOSSLESS,
                                               codec == STORAGE_PROF_FAST ? PROF_FAST_VALUE : 0};
    return h5prof_register() < 0 ? -1
                                 : H5Pset_filter(creation, H5PROF_FILTER_ID, H5Z_FLAG_OPTIONAL,
                                                 PROF_USER_VALUES, values);
}

bool encoder_blocks_appending(hid_t creation)
{
    unsigned flags = 0, mode = H5PROF_LOSSLESS;
    return H5Pget_nfilters(creation) == 1 &&
           H5Pget_filter2(creation, 0, &flags, &(size_t){1}, &mode, 0, NULL, NULL) ==
               H5PROF_FILTER_ID &&
           mode == H5PROF_LOSSLESS && !(flags & H5Z_FLAG_OPTIONAL);
}

bool encoder_has_filters(hid_t creation, enum storage_codec codec)
{
    const int filters = H5Pget_nfilters(creation);
    unsigned values[2] = {0};
    size_t count = COUNT_OF(values);
    if (filters != (codec == STORAGE_GZIP ? 2 : 1))
        return false;
    const H5Z_filter_t last =
        H5Pget_filter2(creation, (unsigned)filters - 1, NULL, &count, values, 0, NULL, NULL);
    if (codec == STORAGE_GZIP)
        return last == H5Z_FILTER_DEFLATE && values[0] >= GZIP_LEVEL;
    const bool is_fast = values[0] == H5PROF_LOSSLESS && values[1] == PROF_FAST_VALUE;
    return last == H5PROF_FILTER_ID && (codec == STORAGE_PROF_FAST || !is_fast);
}

/*
 * Values that have been through zfp look like noise to the lossless coder. So their chunks are
 * copied as they are stored, if ours is their only filter and they fit the new dataset.
 */
static bool adopt_stored_chunks(struct encoder *encoder)
{
    SCOPED hid_t creation = H5Dget_create_plist(encoder->source->dataset);
    struct shape chunk;
    const size_t limit = encoder->source->is_table ? CHUNK_BYTES_TARGET : MAX_CHUNK_BYTES;
    if (H5Pget_nfilters(creation) != 1 ||
        H5Pget_filter2(creation, 0, NULL, NULL, NULL, 0, NULL, NULL) != H5PROF_FILTER_ID ||
        !shape_of_chunks(creation, &chunk) ||
        chunk.count > limit / encoder->source->described.element.size)
        return false;
    for (int d = 0; d < chunk.rank; d++)
        if (chunk.dims[d] > encoder->source->shape.most[d])
            return false;
    encoder->chunk = chunk;
    return true;
}

static bool prepare_layout(struct encoder *encoder, struct error *error)
{
    const struct element *const element = &encoder->source->described.element;
    const struct shape *const chunk = &encoder->chunk;
    const uint64_t fingerprint = chunk->rank == 1 && !encoder->is_lossy ? element->fingerprint : 0;
    if (fingerprint && fingerprint == encoder->layout_fingerprint) {
        encoder->layout.layout.dims[0] = (uint32_t)chunk->dims[0];
        return true;
    }
    prof_direct_layout_free(&encoder->layout);
    encoder->layout = (struct prof_direct_layout){0};
    encoder->layout_fingerprint = 0;
    const enum prof_status status =
        prof_direct_layout_init(&encoder->layout, encoder->source->type, chunk->rank, chunk->dims);
    if (status != PROF_OK)
        return fail(error, "%s", prof_status_text(status));
    encoder->layout_fingerprint = fingerprint;
    for (size_t i = 0; i < element->leaves.count; i++) {
        const struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->new_bound > 0)
            prof_direct_layout_allow_loss(
                &encoder->layout, leaf->offset, leaf->size * leaf->count,
                (struct prof_direct_loss){leaf->new_bound, leaf->markers.all.items,
                                          (uint32_t)leaf->markers.all.count});
    }
    return true;
}

bool encoder_start(struct encoder *encoder, struct source *source, const struct shape *chunk,
                   const struct loss *loss, struct error *error)
{
    encoder->source = source;
    encoder->is_lossy = loss->has_new;
    encoder->chunk = *chunk;
    encoder->passes_through = encoder->codec != STORAGE_GZIP && loss->has_past && !loss->has_new &&
                              adopt_stored_chunks(encoder);
    if (encoder->codec == STORAGE_GZIP)
        return encoder->deflate || (encoder->deflate = libdeflate_alloc_compressor(GZIP_LEVEL)) ||
               fail_memory(error);
    if (!encoder->prof && !(encoder->prof = prof_direct_codec_create()))
        return fail_memory(error);
    return (!encoder->is_lossy ||
            markers_load(source->dataset, &source->described.element, error)) &&
           prepare_layout(encoder, error);
}

/*
 * False if the chunk was never written, skipped the filter, or has a size that could lead to a
 * stale mask (stale_masks.h).
 */
static bool take_stored_chunk(struct encoder *encoder, const hsize_t *offset, size_t raw_size,
                              size_t *size)
{
    const hid_t dataset = encoder->source->dataset;
    hsize_t stored = 0;
    uint32_t skipped_filters = 0;
    if (H5Dget_chunk_storage_size(dataset, offset, &stored) < 0 || stored == 0 ||
        stored == raw_size || stored > encoder->encoded.capacity)
        return false;
    *size = stored;
    return chunk_read_stored(dataset, offset, &skipped_filters, encoder->encoded.items, *size) >=
               0 &&
           skipped_filters == 0;
}

static bool check_bounds(struct encoder *encoder, struct encoded_chunk *chunk, size_t raw_size,
                         struct error *error)
{
    if (!array_reserve(&encoder->scratch, raw_size, error))
        return false;
    const enum prof_status status =
        prof_decode(encoder->prof, chunk->bytes, chunk->size, encoder->scratch.items, raw_size);
    if (status != PROF_OK)
        return fail(error, "%s", prof_status_text(status));
    struct value_comparison comparison = {.element = &encoder->source->described.element,
                                          .allowance = ALLOW_NEW_BOUNDS};
    if (!values_match(&comparison, encoder->scratch.items, chunk->values, encoder->chunk.count))
        return fail(error,
                    "encoding would take field '%s' past its bound, or onto or past a fill value",
                    comparison.leaf->name);
    chunk->values = encoder->scratch.items;
    return true;
}

static bool encode_prof(struct encoder *encoder, const hsize_t *offset, struct encoded_chunk *chunk,
                        size_t raw_size, struct error *error)
{
    if (!array_reserve(&encoder->encoded, raw_size + PROF_MAX_OVERHEAD, error))
        return false;
    chunk->bytes = encoder->encoded.items;
    if (encoder->passes_through && take_stored_chunk(encoder, offset, raw_size, &chunk->size))
        return true;
    encoder->layout.layout.level =
        encoder->codec == STORAGE_PROF_FAST ? PROF_LEVEL_FAST : PROF_LEVEL_DEFAULT;
    encoder->layout.layout.lossy_codecs = encoder->method == STORAGE_GRID  ? PROF_LOSSY_GRID
                                          : encoder->method == STORAGE_ZFP ? PROF_LOSSY_ZFP
                                                                           : PROF_LOSSY_BOTH;
    const enum prof_status status =
        prof_encode(encoder->prof, &encoder->layout.layout, chunk->values, raw_size,
                    encoder->encoded.items, &chunk->size);
    if (status != PROF_OK)
        return fail(error, "%s", prof_status_text(status));
    return !encoder->is_lossy || check_bounds(encoder, chunk, raw_size, error);
}

static bool encode_gzip(struct encoder *encoder, struct encoded_chunk *chunk, size_t raw_size,
                        struct error *error)
{
    const size_t room = libdeflate_zlib_compress_bound(encoder->deflate, raw_size);
    if (!array_reserve(&encoder->encoded, room, error) ||
        !array_reserve(&encoder->scratch, raw_size, error))
        return false;
    const size_t count = encoder->chunk.count, size = raw_size / count;
    const uint8_t *const values = chunk->values;
    uint8_t *const shuffled = encoder->scratch.items;
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = 0; i < count; i++)
            shuffled[byte * count + i] = values[i * size + byte];
    chunk->bytes = encoder->encoded.items;
    chunk->size = libdeflate_zlib_compress(encoder->deflate, shuffled, raw_size,
                                           encoder->encoded.items, room);
    return true;
}

bool encoder_encode(struct encoder *encoder, const hsize_t *offset, struct encoded_chunk *chunk,
                    struct error *error)
{
    void *values;
    if (!source_read(encoder->source, &encoder->chunk, offset, &values, error))
        return false;
    chunk->values = values;
    const size_t raw_size = encoder->chunk.count * encoder->source->described.element.size;
    return encoder->codec == STORAGE_GZIP ? encode_gzip(encoder, chunk, raw_size, error)
                                          : encode_prof(encoder, offset, chunk, raw_size, error);
}

void encoder_free(struct encoder *encoder)
{
    if (encoder->prof)
        prof_codec_destroy(encoder->prof);
    prof_direct_layout_free(&encoder->layout);
    libdeflate_free_compressor(encoder->deflate);
    array_free(&encoder->encoded);
    array_free(&encoder->scratch);
}
