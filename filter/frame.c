#include "filter/frame.h"

/* Inlined, so that the plugin needs no library for it on the reader's machine. */
#define XXH_INLINE_ALL
#define XXH_NO_LONG_LONG
#include <xxhash.h>

#define NEWEST_VERSION 2U
#define CHECKSUM_SIZE 4U

uint32_t prof_checksum(const void *bytes, size_t size)
{
    return XXH32(bytes, size, 0);
}

size_t prof_frame_seal(uint8_t *chunk, unsigned version, enum prof_method method, size_t body_size)
{
    const size_t covered = PROF_FRAME_HEAD + body_size;
    chunk[0] = (uint8_t)(version << 4 | method);
    const uint32_t checksum = prof_checksum(chunk, covered);
    for (unsigned i = 0; i < CHECKSUM_SIZE; i++)
        chunk[covered + i] = (uint8_t)(checksum >> 8 * i);
    return covered + CHECKSUM_SIZE;
}

enum prof_status prof_frame_open(const uint8_t *chunk, size_t size, struct prof_frame *frame)
{
    if (size <= PROF_FRAME_OVERHEAD)
        return PROF_ERROR_MALFORMED;
    const size_t covered = size - CHECKSUM_SIZE;
    uint32_t checksum = 0;
    for (unsigned i = 0; i < CHECKSUM_SIZE; i++)
        checksum |= (uint32_t)chunk[covered + i] << 8 * i;
    if (checksum != prof_checksum(chunk, covered))
        return PROF_ERROR_CHECKSUM;
    return prof_frame_open_unchecked(chunk, size, frame);
}

enum prof_status prof_frame_open_unchecked(const uint8_t *chunk, size_t size,
                                           struct prof_frame *frame)
{
    if (size <= PROF_FRAME_OVERHEAD)
        return PROF_ERROR_MALFORMED;
    const unsigned version = chunk[0] >> 4, method = chunk[0] & 0xfU;
    if (version > NEWEST_VERSION)
        return PROF_ERROR_NEWER_FORMAT;
    if (version == 0 || method > PROF_METHOD_ZFP || (version > 1 && method != PROF_METHOD_TABLE))
        return PROF_ERROR_MALFORMED;
    *frame = (struct prof_frame){version, (enum prof_method)method, chunk + PROF_FRAME_HEAD,
                                 size - PROF_FRAME_OVERHEAD};
    return PROF_OK;
}
