#include "test/unit/codec_support.h"

#include "filter/column/floats.h"
#include "filter/table/transpose.h"

#include <stdlib.h>

static void *allocate(void *user, size_t size)
{
    (void)user;
    return malloc(size);
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

struct prof_codec *plain_codec(enum prof_cpu_path path)
{
    return prof_codec_create(&(struct prof_allocator){allocate, release, NULL}, path);
}

static struct encoded encode_on(enum prof_cpu_path path, const struct prof_layout *layout,
                                const void *raw, size_t size)
{
    struct prof_codec *const codec = plain_codec(path);
    uint8_t *const room = malloc(size + PROF_MAX_OVERHEAD);
    struct encoded encoded;
    if (prof_encode(codec, layout, raw, size, room, &encoded.size) != PROF_OK ||
        encoded.size == size)
        abort();
    encoded.bytes = memcpy(malloc(encoded.size), room, encoded.size);
    free(room);
    prof_codec_destroy(codec);
    return encoded;
}

static const enum prof_cpu_path slower_paths[] = {PROF_CPU_UP_TO_AVX2, PROF_CPU_PORTABLE};

struct encoded encode_on_all_paths(const struct prof_layout *layout, const void *raw, size_t size)
{
    const struct encoded best = encode_on(PROF_CPU_BEST, layout, raw, size);
    for (size_t i = 0; i < sizeof slower_paths / sizeof *slower_paths; i++) {
        const struct encoded other = encode_on(slower_paths[i], layout, raw, size);
        if (best.size != other.size || memcmp(best.bytes, other.bytes, best.size) != 0)
            abort();
        free(other.bytes);
    }
    return best;
}

static enum prof_status decode_on(enum prof_cpu_path path, const uint8_t *encoded,
                                  size_t encoded_size, void *raw, size_t raw_size)
{
    struct prof_codec *const codec = plain_codec(path);
    const enum prof_status status = prof_decode(codec, encoded, encoded_size, raw, raw_size);
    prof_codec_destroy(codec);
    return status;
}

enum prof_status decode_on_all_paths(const uint8_t *encoded, size_t encoded_size, void *raw,
                                     size_t raw_size)
{
    const enum prof_status status = decode_on(PROF_CPU_BEST, encoded, encoded_size, raw, raw_size);
    for (size_t i = 0; i < sizeof slower_paths / sizeof *slower_paths; i++) {
        void *const other = malloc(raw_size);
        if (decode_on(slower_paths[i], encoded, encoded_size, other, raw_size) != status ||
            (status == PROF_OK && memcmp(raw, other, raw_size) != 0))
            abort();
        free(other);
    }
    return status;
}

static bool is_close(const struct prof_field *field, uint64_t original, uint64_t decoded)
{
    const double before = prof_value(original, field->width == 4);
    const double after = prof_value(decoded, field->width == 4);
    return field->kind == PROF_FIELD_FLOAT && field->bound > 0 && before != 0 && isfinite(before) &&
           fabs(after - before) <= field->bound && (before < 0 || !signbit(after));
}

bool keeps_promise(const struct prof_layout *layout, const uint8_t *original,
                   const uint8_t *decoded, size_t size)
{
    for (size_t at = 0, index = 0; at < size; index = (index + 1) % layout->field_count) {
        const struct prof_field *const field = &layout->fields[index];
        for (uint32_t i = 0; i < field->count; i++, at += field->width) {
            const uint64_t before = prof_load_number(original + at, field);
            const uint64_t after = prof_load_number(decoded + at, field);
            if (before != after && (layout->shuffled || !is_close(field, before, after)))
                return false;
        }
    }
    return true;
}
