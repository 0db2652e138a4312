#include "h5tools/hdf5/chunks.h"

#include "plugins/hdf5/direct_chunks.h"

#include <h5prof.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct chunk_reader {
    struct prof_codec *codec;
    struct libdeflate_decompressor *inflater;
    uint8_t *stored;
    size_t stored_capacity;
    uint8_t *shuffled;
    size_t shuffled_capacity;
};

bool buffer_reserve(uint8_t **buffer, size_t *capacity, size_t size, struct error *error)
{
    if (size <= *capacity)
        return true;
    free(*buffer);
    *buffer = malloc(size);
    *capacity = *buffer ? size : 0;
    return *buffer || fail_memory(error);
}

struct chunk_reader *chunk_reader_create(void)
{
    struct chunk_reader *const reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->codec = prof_direct_codec_create();
    reader->inflater = libdeflate_alloc_decompressor();
    if (reader->codec && reader->inflater)
        return reader;
    chunk_reader_destroy(reader);
    return NULL;
}

void chunk_reader_destroy(struct chunk_reader *reader)
{
    if (reader->codec)
        prof_codec_destroy(reader->codec);
    libdeflate_free_decompressor(reader->inflater);
    free(reader->stored);
    free(reader->shuffled);
    free(reader);
}

struct filter_list {
    int count;
    H5Z_filter_t ids[H5Z_MAX_NFILTERS];
    unsigned first_values[H5Z_MAX_NFILTERS];
};

static enum chunk_decoder decoder_of(const struct filter_list *filters, size_t row_size)
{
    const H5Z_filter_t *const ids = filters->ids;
    if (filters->count == 1 && ids[0] == H5PROF_FILTER_ID)
        return DECODER_PROF;
    if (filters->count == 1 && ids[0] == H5Z_FILTER_DEFLATE)
        return DECODER_DEFLATE;
    if (filters->count == 2 && ids[0] == H5Z_FILTER_SHUFFLE &&
        filters->first_values[0] == row_size && ids[1] == H5Z_FILTER_DEFLATE)
        return DECODER_SHUFFLE_DEFLATE;
    /* Also without filters, where HDF5 does not tell how many bytes a raw read would give. */
    return DECODER_HDF5;
}

static enum table_codec codec_of(const struct filter_list *filters)
{
    enum table_codec codec = TABLE_UNFILTERED;
    for (int i = 0; i < filters->count; i++) {
        const H5Z_filter_t id = filters->ids[i];
        if (id == H5PROF_FILTER_ID)
            return TABLE_PROF;
        if (id == H5Z_FILTER_DEFLATE)
            codec = filters->first_values[i] > 0 ? TABLE_GZIP : codec;
        else if (id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32)
            codec = TABLE_OTHER_FILTER;
    }
    return codec;
}

struct chunk_pipeline chunk_pipeline_of(hid_t creation_properties, size_t row_size)
{
    const int count = H5Pget_nfilters(creation_properties);
    struct filter_list filters = {.count = MIN(count, H5Z_MAX_NFILTERS)};
    for (int i = 0; i < filters.count; i++) {
        size_t value_count = 1;
        filters.ids[i] = H5Pget_filter2(creation_properties, (unsigned)i, NULL, &value_count,
                                        &filters.first_values[i], 0, NULL, NULL);
    }
    /* The one option leaves a last, partial chunk unfiltered. */
    unsigned options = 0;
    const bool is_uniform = H5Pget_chunk_opts(creation_properties, &options) >= 0 && options == 0;
    return (struct chunk_pipeline){is_uniform ? decoder_of(&filters, row_size) : DECODER_HDF5,
                                   row_size, codec_of(&filters)};
}

void chunk_explain_missing_filter(hid_t dataset, struct error *error)
{
    const hid_t properties = H5Dget_create_plist(dataset);
    for (int i = H5Pget_nfilters(properties); i-- > 0;) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(properties, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (filter >= 0 && H5Zfilter_avail(filter) <= 0)
            error_set_as(ERROR_TOO_NEW, error,
                         "needs HDF5 filter %d (%s); put its plugin on HDF5_PLUGIN_PATH", filter,
                         *name ? name : "unnamed");
    }
    H5Pclose(properties);
}

static bool find_chunk(hid_t dataset, hsize_t row, hsize_t *stored_size, struct error *error)
{
    if (H5Dget_chunk_storage_size(dataset, &row, stored_size) < 0)
        return fail_hdf5(error, "the chunk at row %" PRIu64 " is missing", (uint64_t)row);
    return *stored_size > 0 ||
           fail(error, "the chunk at row %" PRIu64 " is missing", (uint64_t)row);
}

bool chunk_require(hid_t dataset, uint64_t row, struct error *error)
{
    hsize_t stored_size = 0;
    return find_chunk(dataset, row, &stored_size, error);
}

herr_t chunk_read_stored(hid_t dataset, const hsize_t *offset, uint32_t *skipped_filters,
                         void *stored, size_t size)
{
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, offset, skipped_filters, stored, &size);
#else
    (void)size;
    return H5Dread_chunk(dataset, H5P_DEFAULT, offset, skipped_filters, stored);
#endif
}

static void unshuffle(const uint8_t *planes, size_t size, size_t row_size, uint8_t *rows)
{
    const size_t count = size / row_size;
    for (size_t row = 0; row < count; row++)
        for (size_t byte = 0; byte < row_size; byte++)
            *rows++ = planes[byte * count + row];
}

bool chunk_decode(struct chunk_reader *reader, enum chunk_decoder decoder, uint64_t row,
                  const uint8_t *stored, size_t stored_size, uint8_t *output, size_t size,
                  struct error *error)
{
    if (decoder == DECODER_PROF) {
        const enum prof_status status =
            prof_decode(reader->codec, stored, stored_size, output, size);
        return status == PROF_OK ||
               fail(error, "row %" PRIu64 ": %s", row, prof_status_text(status));
    }
    return libdeflate_zlib_decompress(reader->inflater, stored, stored_size, output, size, NULL) ==
               LIBDEFLATE_SUCCESS ||
           fail(error, "row %" PRIu64 ": chunk is damaged (it does not inflate)", row);
}

static bool copy_unfiltered(uint64_t row, const uint8_t *stored, size_t stored_size,
                            uint8_t *output, size_t size, struct error *error)
{
    if (stored_size != size)
        return fail(error, "row %" PRIu64 ": chunk is damaged (wrong size)", row);
    memcpy(output, stored, size);
    return true;
}

bool chunk_read(struct chunk_reader *reader, hid_t dataset, const struct chunk_pipeline *pipeline,
                uint64_t row, uint8_t *rows, size_t size, struct error *error)
{
    hsize_t stored_size = 0;
    if (!find_chunk(dataset, row, &stored_size, error))
        return false;
    /* Neither codec grows a chunk by nearly this much. */
    if (stored_size > size + size / 4 + 1024)
        return fail(error, "row %" PRIu64 ": chunk is damaged (wrong size)", row);
    if (!buffer_reserve(&reader->stored, &reader->stored_capacity, stored_size, error))
        return false;
    uint32_t skipped = 0;
    if (chunk_read_stored(dataset, &(hsize_t){row}, &skipped, reader->stored, stored_size) < 0)
        return fail_hdf5(error, "cannot read row %" PRIu64, row);

    const bool two_filters = pipeline->decoder == DECODER_SHUFFLE_DEFLATE;
    const bool shuffled = two_filters && !(skipped & 1U);
    if (shuffled && !buffer_reserve(&reader->shuffled, &reader->shuffled_capacity, size, error))
        return false;
    uint8_t *const output = shuffled ? reader->shuffled : rows;
    if (!(skipped & (two_filters ? 2U : 1U)
              ? copy_unfiltered(row, reader->stored, stored_size, output, size, error)
              : chunk_decode(reader, pipeline->decoder, row, reader->stored, stored_size, output,
                             size, error)))
        return false;
    if (shuffled)
        unshuffle(reader->shuffled, size, pipeline->row_size, rows);
    return true;
}
