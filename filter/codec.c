#include "filter/frame.h"

#include <string.h>

struct prof_codec {
    struct prof_allocator allocator;
    enum prof_cpu_path path;
};

struct prof_codec *prof_codec_create(const struct prof_allocator *allocator,
                                     enum prof_cpu_path path)
{
    struct prof_codec *const codec = allocator->allocate(allocator->user, sizeof *codec);
    if (codec)
        *codec = (struct prof_codec){*allocator, path};
    return codec;
}

void prof_codec_destroy(struct prof_codec *codec)
{
    if (codec)
        codec->allocator.release(codec->allocator.user, codec);
}

enum prof_status prof_encode(struct prof_codec *codec, const struct prof_layout *layout,
                             const void *raw, size_t raw_size, void *encoded, size_t *encoded_size)
{
    (void)codec;
    (void)layout;
    memcpy((uint8_t *)encoded + PROF_FRAME_HEAD, raw, raw_size);
    *encoded_size = prof_frame_seal(encoded, PROF_METHOD_STORED, raw_size);
    return PROF_OK;
}

enum prof_status prof_decoded_size(const void *encoded, size_t encoded_size, size_t *raw_size)
{
    struct prof_frame frame;
    const enum prof_status status = prof_frame_open(encoded, encoded_size, &frame);
    if (status == PROF_OK)
        *raw_size = frame.body_size;
    return status;
}

enum prof_status prof_decode(struct prof_codec *codec, const void *encoded, size_t encoded_size,
                             void *raw, size_t raw_size)
{
    (void)codec;
    struct prof_frame frame;
    const enum prof_status status = prof_frame_open(encoded, encoded_size, &frame);
    if (status != PROF_OK)
        return status;
    if (frame.body_size != raw_size)
        return PROF_ERROR_WRONG_SIZE;
    memcpy(raw, frame.body, raw_size);
    return PROF_OK;
}
