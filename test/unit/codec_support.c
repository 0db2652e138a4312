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

struct encoded encode_on_both_paths(const struct prof_layout *layout, const void *raw, size_t size)
{
    const struct encoded best = encode_on(PROF_CPU_BEST, layout, raw, size);
    const struct encoded portable = encode_on(PROF_CPU_PORTABLE, layout, raw, size);
    if (best.size != portable.size || memcmp(best.bytes, portable.bytes, best.size) != 0)
        abort();
    free(portable.bytes);
    return best;
}

enum prof_status decode_on_both_paths(const uint8_t *encoded, size_t encoded_size, void *raw,
                                      size_t raw_size)
{
    struct prof_codec *const best = plain_codec(PROF_CPU_BEST);
    struct prof_codec *const portable = plain_codec(PROF_CPU_PORTABLE);
    void *const second = malloc(raw_size);
    const enum prof_status status = prof_decode(best, encoded, encoded_size, raw, raw_size);
    if (prof_decode(portable, encoded, encoded_size, second, raw_size) != status ||
        (status == PROF_OK && memcmp(raw, second, raw_size) != 0))
        abort();
    free(second);
    prof_codec_destroy(portable);
    prof_codec_destroy(best);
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
