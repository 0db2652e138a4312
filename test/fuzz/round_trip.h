/*
 * Encoding and decoding. The input's head picks a sample chunk and a bound, and the rest overwrites
 * the chunk's first bytes, so that the fuzzer reaches both large structured data and any bytes.
 */
#ifndef TEST_FUZZ_ROUND_TRIP_H
#define TEST_FUZZ_ROUND_TRIP_H

#include "filter/entropy/bits.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/codec_support.h"

#include <math.h>
#include <stdlib.h>

struct round_trip_head {
    uint8_t seed[3];
    uint8_t size_log;
    uint8_t flags;
    uint8_t bound_mantissa;
    int8_t bound_exponent;
    int8_t bound_coarse_exponent;
};

static void pass_through(const struct sample_chunk *chunk, uint8_t *bytes)
{
    const struct encoded encoded = encode_on_all_paths(&chunk->layout, bytes, chunk->size);
    if (decode_on_all_paths(encoded.bytes, encoded.size, bytes, chunk->size) != PROF_OK ||
        !keeps_promise(&chunk->layout, chunk->bytes, bytes, chunk->size))
        abort();
    free(encoded.bytes);
}

/* `lossy_codecs` is 0 for no loss. */
static int fuzz_round_trip(const uint8_t *data, size_t size, unsigned lossy_codecs)
{
    struct round_trip_head head;
    if (size < sizeof head)
        return 0;
    memcpy(&head, data, sizeof head);
    struct sample_chunk chunk;
    /* Large chunks are slow, so they go by a value that mutations do not favour. */
    const unsigned size_log = head.size_log == 171 ? 17 : head.size_log % 12U;
    (head.flags & 0x80 ? make_sample_log : make_sample_chunk)(
        &chunk, head.seed[0] | (unsigned)head.seed[1] << 8 | (unsigned)head.seed[2] << 16,
        (size_t)1 << size_log);
    memcpy(chunk.bytes, data + sizeof head, PROF_MIN(size - sizeof head, chunk.size));
    chunk.layout.shuffled = head.flags % 16 == 1;
    chunk.layout.level = (head.flags & 0x30) == 0x10 ? PROF_LEVEL_FAST : PROF_LEVEL_DEFAULT;
    chunk.layout.lossy_codecs = (enum prof_lossy_codecs)lossy_codecs;
    for (uint32_t i = 0; i < chunk.layout.field_count && lossy_codecs; i++)
        chunk.fields[i].bound =
            ldexp(head.bound_mantissa + 1,
                  head.bound_exponent / 4 + head.bound_coarse_exponent / 64 * 1050);

    uint8_t *const copy = memcpy(malloc(chunk.size), chunk.bytes, chunk.size);
    pass_through(&chunk, copy);
    /* The grid keeps its promise however often the result is encoded again. */
    if (lossy_codecs == PROF_LOSSY_GRID)
        pass_through(&chunk, copy);
    free(copy);
    free(chunk.bytes);
    return 0;
}

#endif
