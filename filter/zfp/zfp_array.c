#include "filter/zfp/zfp_array.h"

#include "filter/column/floats.h"
#include "filter/column/markers.h"
#include "filter/frame.h"
#include "filter/table/transpose.h"
#include "filter/zfp/zfp_stream.h"

/* zfp's words are up to this long, depending on how it was built, and it rounds up to them. */
#define ZFP_WORD_SIZE 8U

struct header {
    struct prof_zfp_array array;
    bool clamps; /* No value is negative, so none that zfp makes so needs a patch. */
    uint32_t stream_size;
    /* Of zfp's output. A libzfp that was built to round otherwise must not go unnoticed. */
    uint32_t checksum;
};

/* What zfp reads and writes. */
struct buffers {
    uint8_t *values;
    struct prof_field native; /* Their form, in the processor's byte order. */
    uint8_t *stream;
};

static void put_header(struct prof_writer *writer, const struct header *header)
{
    prof_put(writer, header->array.field.width == 4, 1);
    prof_put(writer, header->array.field.big_endian, 1);
    prof_put(writer, header->array.rank - 1, 2);
    for (uint32_t i = 0; i < header->array.rank; i++)
        prof_put_number(writer, header->array.dims[i] - 1);
    prof_put_signed(writer, (uint64_t)header->array.exponent);
    prof_put(writer, header->clamps, 1);
    prof_put_number(writer, header->stream_size);
    prof_put(writer, header->checksum, 32);
}

static bool get_header(struct prof_reader *reader, struct header *header)
{
    struct prof_zfp_array *const array = &header->array;
    array->field =
        (struct prof_field){.kind = PROF_FIELD_FLOAT, .width = prof_get(reader, 1) ? 4 : 8};
    array->field.big_endian = prof_get(reader, 1);
    array->rank = (uint32_t)prof_get(reader, 2) + 1;
    for (uint32_t i = 0; i < array->rank; i++)
        array->dims[i] = prof_get_bounded(reader, PROF_ZFP_MAX_VALUES - 1) + 1;
    const int64_t exponent = (int64_t)prof_get_signed(reader);
    array->exponent = (int)exponent;
    header->clamps = prof_get(reader, 1);
    header->stream_size = prof_get_bounded(reader, PROF_MIN(reader->size, UINT32_MAX));
    header->checksum = (uint32_t)prof_get(reader, 32);
    return !prof_reader_failed(reader) && exponent >= PROF_ZFP_MIN_EXPONENT &&
           exponent <= PROF_ZFP_MAX_EXPONENT && prof_zfp_within_limit(array) &&
           header->stream_size <= prof_zfp_capacity(array);
}

static size_t raw_size_of(const struct prof_zfp_array *array)
{
    return prof_zfp_value_count(array) * array->field.width;
}

static uint64_t pattern_at(const uint8_t *values, const struct prof_field *field, size_t i)
{
    return prof_load_number(values + i * field->width, field);
}

static void set_pattern(uint8_t *values, const struct prof_field *field, size_t i, uint64_t pattern)
{
    prof_store_number(values + i * field->width, field, pattern);
}

static double value_at(const uint8_t *values, const struct prof_field *field, size_t i)
{
    return prof_value(pattern_at(values, field, i), field->width == 4);
}

/* Most stretches of an array hold nothing odd, and a quick look at their range tells so. */
#define TILE 64U

struct tile {
    size_t count;
    double values[TILE];
};

static void load_tile(struct tile *tile, const uint8_t *values, const struct prof_field *field,
                      size_t first, size_t end)
{
    tile->count = PROF_MIN(end - first, TILE);
    if (field->width == 8 && field->big_endian == PROF_HOST_IS_BIG_ENDIAN) {
        memcpy(tile->values, values + 8 * first, 8 * tile->count);
    } else if (field->big_endian == PROF_HOST_IS_BIG_ENDIAN) {
        float narrow[TILE];
        memcpy(narrow, values + 4 * first, 4 * tile->count);
        for (size_t i = 0; i < tile->count; i++)
            tile->values[i] = (double)narrow[i];
    } else {
        for (size_t i = 0; i < tile->count; i++)
            tile->values[i] = value_at(values, field, first + i);
    }
}

/* Whether all values are finite, and further than `margin` from any marker. */
static bool is_ordinary(const struct tile *tile, const struct prof_field *field, double margin)
{
    uint64_t overflows = 0;
    for (size_t i = 0; i < tile->count; i++)
        overflows |= (prof_bits_of(tile->values[i]) & INT64_MAX) + (UINT64_C(1) << 52);
    double least = HUGE_VAL, most = -HUGE_VAL;
    for (size_t i = 0; field->marker_count > 0 && i < tile->count; i++) {
        least = PROF_MIN(least, tile->values[i]);
        most = PROF_MAX(most, tile->values[i]);
    }
    return !(overflows >> 63) && !prof_meets_marker(field, least - margin, most + margin);
}

static bool allocate_buffers(const struct prof_codec *codec, const struct prof_zfp_array *array,
                             struct buffers *buffers)
{
    buffers->native = array->field;
    buffers->native.big_endian = PROF_HOST_IS_BIG_ENDIAN;
    buffers->values = prof_allocate(codec, raw_size_of(array));
    buffers->stream = prof_allocate(codec, prof_zfp_capacity(array));
    return buffers->values && buffers->stream;
}

static void release_buffers(const struct prof_codec *codec, const struct buffers *buffers)
{
    prof_release(codec, buffers->values);
    prof_release(codec, buffers->stream);
}

/* Turns zfp's output into the chunk's bytes, short of the patches. `out` may be zfp's output. */
static void finish_values(const struct header *header, const struct buffers *buffers, uint8_t *out)
{
    const struct prof_field native = buffers->native, field = header->array.field;
    const size_t count = prof_zfp_value_count(&header->array);
    const uint8_t *const signs = buffers->values + (native.big_endian ? 0 : native.width - 1);
    for (size_t i = 0; header->clamps && i < count; i++)
        if (signs[i * native.width] & 0x80)
            set_pattern(buffers->values, &native, i, 0);
    if (field.big_endian != native.big_endian)
        for (size_t i = 0; i < count; i++)
            set_pattern(out, &field, i, pattern_at(buffers->values, &native, i));
    else if (out != buffers->values)
        memcpy(out, buffers->values, count * native.width);
}

static struct prof_zfp_array array_of(const struct prof_layout *layout)
{
    struct prof_zfp_array array = {.field = layout->fields[0], .rank = layout->rank};
    memcpy(array.dims, layout->dims, sizeof array.dims);
    frexp(fmin(array.field.bound, DBL_MAX), &array.exponent);
    array.exponent--;
    return array;
}

bool prof_zfp_applies(const struct prof_layout *layout)
{
    const struct prof_field *const field = layout->fields;
    if (layout->field_count != 1 || field->kind != PROF_FIELD_FLOAT || field->count != 1 ||
        !(field->bound > 0))
        return false;
    const struct prof_zfp_array array = array_of(layout);
    return prof_zfp_within_limit(&array);
}

/*
 * Copies the values for zfp, with the one before in place of a NaN, an infinity or a marker, which
 * would ruin its block. Returns whether any is negative.
 */
static bool prepare_values(const struct prof_zfp_array *array, const uint8_t *raw,
                           const struct buffers *buffers)
{
    const struct prof_field native = buffers->native, field = array->field;
    bool has_negative = false;
    uint64_t last = 0;
    for (size_t first = 0, count = prof_zfp_value_count(array); first < count; first += TILE) {
        struct tile tile;
        load_tile(&tile, raw, &field, first, count);
        if (field.big_endian == native.big_endian && is_ordinary(&tile, &field, 0)) {
            for (size_t i = 0; i < tile.count && !has_negative; i++)
                has_negative = tile.values[i] < 0;
            memcpy(buffers->values + first * field.width, raw + first * field.width,
                   tile.count * field.width);
            last = pattern_at(raw, &field, first + tile.count - 1);
            continue;
        }
        for (size_t i = 0; i < tile.count; i++) {
            const double value = tile.values[i];
            const bool is_kept = isfinite(value) && !prof_meets_marker(&field, value, value);
            last = is_kept ? pattern_at(raw, &field, first + i) : last;
            has_negative |= is_kept && value < 0;
            set_pattern(buffers->values, &native, first + i, last);
        }
    }
    return has_negative;
}

/* Whether each result is close to its value and, unless that is negative, not negative. */
static bool needs_no_patch(const struct tile *values, const struct tile *results,
                           const struct prof_field *field)
{
    uint64_t faults = 0;
    for (size_t i = 0; i < values->count; i++) {
        const uint64_t value = prof_bits_of(values->values[i]),
                       result = prof_bits_of(results->values[i]);
        const uint64_t error = prof_bits_of(results->values[i] - values->values[i]) & INT64_MAX;
        /* Each of these has its top bit set on a fault. NaN has a larger pattern than any bound. */
        faults |= (prof_bits_of(field->bound) - 1 - error) | ((value & INT64_MAX) - 1) |
                  (result & ~value);
    }
    return !(faults >> 63) &&
           (field->marker_count == 0 || is_ordinary(values, field, 2 * field->bound));
}

static void encode_patches(struct prof_codec *codec, struct prof_writer *writer,
                           const struct prof_zfp_array *array, const uint8_t *raw,
                           const uint8_t *decoded)
{
    const struct prof_field field = array->field;
    const size_t count = prof_zfp_value_count(array);
    uint64_t *const patterns = prof_take_words(codec, PROF_MIN(count, PROF_MAX_SEQUENCE));
    uint32_t *const positions = prof_take_positions(codec, PROF_MIN(count, PROF_MAX_SEQUENCE));
    for (size_t first = 0, patch_count = 0; first < count; first += TILE) {
        struct tile values, results;
        load_tile(&values, raw, &field, first, count);
        load_tile(&results, decoded, &field, first, count);
        const size_t end = first + values.count;
        for (size_t i = needs_no_patch(&values, &results, &field) ? end : first; i < end; i++) {
            const double value = values.values[i - first], result = results.values[i - first];
            const bool close = value != 0 && fabs(result - value) < field.bound &&
                               !prof_meets_marker(&field, value, result);
            if (close ? value > 0 && signbit(result)
                      : pattern_at(raw, &field, i) != pattern_at(decoded, &field, i)) {
                /* Zero lies between a value and one of the wrong sign, so it is closer still. */
                patterns[i % PROF_MAX_SEQUENCE] = close ? 0 : pattern_at(raw, &field, i);
                positions[patch_count++] = (uint32_t)(i % PROF_MAX_SEQUENCE);
            }
        }
        if (end == count || end % PROF_MAX_SEQUENCE == 0) {
            prof_patches_encode(codec, writer, patterns, positions, patch_count);
            patch_count = 0;
        }
    }
}

static enum prof_status encode(struct prof_codec *codec, struct header *header, const uint8_t *raw,
                               const struct buffers *buffers, uint8_t *body, size_t *size)
{
    const struct prof_zfp_array *const array = &header->array;
    header->clamps = !prepare_values(array, raw, buffers);
    size_t stream_size = prof_zfp_run(array, PROF_ZFP_COMPRESS, buffers->values, buffers->stream);
    /* Builds of zfp pad the stream to words of different sizes. Without that, all give one chunk.
     */
    while (stream_size > 0 && stream_size % ZFP_WORD_SIZE != 1 && !buffers->stream[stream_size - 1])
        stream_size--;
    if (stream_size >= *size)
        return PROF_ERROR_TOO_LARGE;
    if (stream_size == 0 ||
        prof_zfp_run(array, PROF_ZFP_DECOMPRESS, buffers->values, buffers->stream) == 0)
        return PROF_ERROR_MEMORY;
    finish_values(header, buffers, buffers->values);
    header->stream_size = (uint32_t)stream_size;
    header->checksum = prof_checksum(buffers->values, raw_size_of(array));

    struct prof_writer writer = prof_writer_within(body, *size - stream_size);
    put_header(&writer, header);
    encode_patches(codec, &writer, array, raw, buffers->values);
    if (prof_writer_full(&writer))
        return PROF_ERROR_TOO_LARGE;
    memcpy(body + prof_bytes_written(&writer), buffers->stream, stream_size);
    *size = prof_bytes_written(&writer) + stream_size;
    return PROF_OK;
}

enum prof_status prof_zfp_encode(struct prof_codec *codec, const struct prof_layout *layout,
                                 const uint8_t *raw, uint8_t *body, size_t *size)
{
    struct header header = {.array = array_of(layout)};
    const size_t piece = PROF_MIN(prof_zfp_value_count(&header.array), PROF_MAX_SEQUENCE);
    struct buffers buffers;

    enum prof_status status = PROF_ERROR_MEMORY;
    if (allocate_buffers(codec, &header.array, &buffers) &&
        prof_reserve(codec, 2 * (piece * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
                                prof_sequence_encoder_space(piece)))
        status = encode(codec, &header, raw, &buffers, body, size);
    release_buffers(codec, &buffers);

    return status;
}

bool prof_zfp_decoded_size(struct prof_reader reader, size_t *raw_size)
{
    struct header header;
    if (!get_header(&reader, &header))
        return false;
    *raw_size = raw_size_of(&header.array);
    return true;
}

static bool apply_patches(struct prof_codec *codec, struct prof_reader *reader,
                          const struct prof_zfp_array *array, uint8_t *raw)
{
    const size_t count = prof_zfp_value_count(array);
    for (size_t first = 0; first < count; first += PROF_MAX_SEQUENCE) {
        struct prof_patches patches;
        codec->used = 0;
        if (!prof_patches_decode(codec, reader, PROF_MIN(count - first, PROF_MAX_SEQUENCE),
                                 &patches))
            return false;
        for (size_t i = 0; i < patches.count; i++)
            set_pattern(raw, &array->field, first + (size_t)patches.positions[i],
                        patches.values[i]);
    }
    return (reader->position + 7) / 8 == reader->size && !reader->met_version_2;
}

static enum prof_status decode(struct prof_codec *codec, struct prof_reader *reader,
                               const struct header *header, const struct buffers *buffers,
                               uint8_t *raw)
{
    const struct prof_zfp_array *const array = &header->array;
    /* zfp ignores the end of its buffer, so it gets one as long as any stream can be. */
    reader->size -= header->stream_size;
    memcpy(buffers->stream, reader->data + reader->size, header->stream_size);
    memset(buffers->stream + header->stream_size, 0,
           prof_zfp_capacity(array) - header->stream_size);
    const size_t consumed =
        prof_zfp_run(array, PROF_ZFP_DECOMPRESS, buffers->values, buffers->stream);
    if (consumed == 0)
        return PROF_ERROR_MEMORY;
    if ((consumed + ZFP_WORD_SIZE - 1) / ZFP_WORD_SIZE !=
        (header->stream_size + ZFP_WORD_SIZE - 1) / ZFP_WORD_SIZE)
        return PROF_ERROR_MALFORMED;
    finish_values(header, buffers, raw);
    const bool as_written = prof_checksum(raw, raw_size_of(array)) == header->checksum;
    if (!apply_patches(codec, reader, array, raw))
        return PROF_ERROR_MALFORMED;
    return as_written ? PROF_OK : PROF_ERROR_OTHER_ZFP;
}

enum prof_status prof_zfp_decode(struct prof_codec *codec, struct prof_reader reader, uint8_t *raw,
                                 size_t raw_size)
{
    struct header header;
    if (!get_header(&reader, &header))
        return PROF_ERROR_MALFORMED;
    if (raw_size != raw_size_of(&header.array))
        return PROF_ERROR_WRONG_SIZE;
    struct buffers buffers;
    enum prof_status status = PROF_ERROR_MEMORY;
    if (allocate_buffers(codec, &header.array, &buffers) &&
        prof_reserve(codec, prof_sequence_decoder_space(
                                PROF_MIN(prof_zfp_value_count(&header.array), PROF_MAX_SEQUENCE))))
        status = decode(codec, &reader, &header, &buffers, raw);
    release_buffers(codec, &buffers);
    return status;
}
