/* Damaged chunks and failing allocations are errors, never wrong numbers. */
#include "filter/column/floats.h"
#include "filter/frame.h"
#include "test/unit/codec_support.h"
#include "test/unit/suite.h"

#include <stdlib.h>
#include <string.h>

#define SEEDS 150U

/* Only such data is left to zfp. */
static void make_smooth(struct sample_chunk *chunk)
{
    chunk->fields[0] =
        (struct prof_field){.kind = PROF_FIELD_FLOAT, .width = 8, .count = 1, .bound = 0.01};
    chunk->layout = (struct prof_layout){.fields = chunk->fields,
                                         .field_count = 1,
                                         .rank = 1,
                                         .dims = {(uint32_t)chunk->size / 8 + 40},
                                         .lossy_codecs = PROF_LOSSY_ZFP};
    chunk->size = 8 * (size_t)chunk->layout.dims[0];
    free(chunk->bytes);
    chunk->bytes = malloc(chunk->size);
    for (uint32_t i = 0; i < chunk->layout.dims[0]; i++)
        prof_store_le64(chunk->bytes + 8 * i, prof_bits_of(i == 9 ? (double)NAN : sin(0.1 * i)));
}

static struct encoded encode_sample(struct sample_chunk *chunk, uint64_t seed)
{
    make_sample_chunk(chunk, seed, seed % 10 ? 400 : 1);
    chunk->layout.lossy_codecs = PROF_LOSSY_ZFP;
    chunk->layout.shuffled = seed % 16 == 0;
    chunk->fields[0].bound = seed % 2 ? 0.5 : 0;
    if (seed % 10 == 1)
        make_smooth(chunk);
    return encode_on_all_paths(&chunk->layout, chunk->bytes, chunk->size);
}

static void every_truncation_and_flipped_bit_is_an_error(void)
{
    struct prof_codec *const codec = plain_codec(PROF_CPU_BEST);
    size_t accepted = 0, by_method[PROF_METHOD_ZFP + 1] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample_chunk chunk;
        const struct encoded good = encode_sample(&chunk, seed);
        by_method[good.bytes[0] & 15]++;
        for (size_t size = 0; size < good.size; size++)
            accepted += prof_decode(codec, good.bytes, size, chunk.bytes, chunk.size) == PROF_OK;
        for (size_t bit = 0; bit < 8 * good.size; bit++) {
            good.bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
            accepted += prof_decode(codec, good.bytes, good.size, chunk.bytes, chunk.size) !=
                        PROF_ERROR_CHECKSUM;
            good.bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        }
        free(good.bytes);
        free(chunk.bytes);
    }
    CU_ASSERT_EQUAL(accepted, 0);
    CU_ASSERT(by_method[PROF_METHOD_STORED] && by_method[PROF_METHOD_TABLE] &&
              by_method[PROF_METHOD_ZFP]);
    prof_codec_destroy(codec);
}

static void a_shortened_body_is_malformed_under_a_valid_checksum(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample_chunk chunk;
        const struct encoded good = encode_sample(&chunk, seed);
        for (size_t body = 1; body < good.size - PROF_FRAME_OVERHEAD; body += 1 + body / 8) {
            uint8_t *const cut =
                memcpy(malloc(body + PROF_FRAME_OVERHEAD), good.bytes, body + PROF_FRAME_HEAD);
            const size_t size = prof_frame_seal(cut, good.bytes[0] >> 4,
                                                (enum prof_method)(good.bytes[0] & 15), body);
            CU_ASSERT_NOT_EQUAL(decode_on_all_paths(cut, size, chunk.bytes, chunk.size), PROF_OK);
            free(cut);
        }
        free(good.bytes);
        free(chunk.bytes);
    }
}

static void another_size_than_expected_is_an_error(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample_chunk chunk;
        const struct encoded good = encode_sample(&chunk, seed);
        uint8_t *const larger = malloc(chunk.size + 8);
        CU_ASSERT_EQUAL(decode_on_all_paths(good.bytes, good.size, larger, chunk.size + 8),
                        PROF_ERROR_WRONG_SIZE);
        free(larger);
        free(good.bytes);
        free(chunk.bytes);
    }
}

struct budget {
    int allocations_left;
    int held;
};

static void *allocate_within(void *user, size_t size)
{
    struct budget *const budget = user;
    if (budget->allocations_left-- == 0)
        return NULL;
    budget->held++;
    return malloc(size);
}

static void release_to(void *user, void *memory)
{
    ((struct budget *)user)->held--;
    free(memory);
}

static enum prof_status round_trip_within(struct budget *budget, const struct sample_chunk *chunk)
{
    struct prof_codec *codec = prof_codec_create(
        &(struct prof_allocator){allocate_within, release_to, budget}, PROF_CPU_BEST);
    uint8_t *const encoded = malloc(chunk->size + PROF_MAX_OVERHEAD);
    size_t size = 0;
    enum prof_status status =
        codec ? prof_encode(codec, &chunk->layout, chunk->bytes, chunk->size, encoded, &size)
              : PROF_ERROR_MEMORY;
    prof_codec_destroy(codec);
    if (status == PROF_OK) {
        codec = prof_codec_create(&(struct prof_allocator){allocate_within, release_to, budget},
                                  PROF_CPU_BEST);
        uint8_t *const decoded = malloc(chunk->size);
        status =
            codec ? prof_decode(codec, encoded, size, decoded, chunk->size) : PROF_ERROR_MEMORY;
        prof_codec_destroy(codec);
        free(decoded);
    }
    free(encoded);
    return status;
}

static void each_failing_allocation_is_reported_without_a_leak(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sample_chunk chunk;
        free(encode_sample(&chunk, seed).bytes);
        for (int allowed = 0;; allowed++) {
            struct budget budget = {allowed, 0};
            const enum prof_status status = round_trip_within(&budget, &chunk);
            CU_ASSERT_EQUAL(budget.held, 0);
            CU_ASSERT_EQUAL(status, budget.allocations_left < 0 ? PROF_ERROR_MEMORY : PROF_OK);
            if (budget.allocations_left >= 0)
                break;
        }
        free(chunk.bytes);
    }
}

static void *allocate_noting_largest(void *user, size_t size)
{
    size_t *const largest = user;
    *largest = PROF_MAX(*largest, size);
    return malloc(size);
}

static void release_plainly(void *user, void *memory)
{
    (void)user;
    free(memory);
}

/* glibc maps any larger block anew each time, and writing then takes four times as long. */
static void the_longest_columns_need_less_than_32_mib(void)
{
    const struct prof_field pair[] = {{.kind = PROF_FIELD_FLOAT, .width = 8, .count = 1},
                                      {.kind = PROF_FIELD_SIGNED, .width = 8, .count = 1}};
    const struct prof_layout layout = {
        .fields = pair, .field_count = 2, .rank = 1, .dims = {65536}};
    size_t size = (size_t)16 * layout.dims[0], largest = 0;
    uint8_t *const raw = memset(malloc(size), 1, size), *const encoded =
                                                            malloc(size + PROF_MAX_OVERHEAD);
    struct prof_codec *const codec = prof_codec_create(
        &(struct prof_allocator){allocate_noting_largest, release_plainly, &largest},
        PROF_CPU_BEST);
    CU_ASSERT_EQUAL(prof_encode(codec, &layout, raw, size, encoded, &size), PROF_OK);
    CU_ASSERT(largest > 0 && largest < (size_t)32 << 20);
    prof_codec_destroy(codec);
    free(encoded);
    free(raw);
}

static void each_status_has_its_own_text(void)
{
    for (unsigned a = PROF_OK; a <= PROF_ERROR_OTHER_ZFP + 1; a++)
        for (unsigned b = PROF_OK; b < a; b++)
            CU_ASSERT_STRING_NOT_EQUAL(prof_status_text((enum prof_status)a),
                                       prof_status_text((enum prof_status)b));
}

CU_TestInfo suite_tests[] = {
    TEST(every_truncation_and_flipped_bit_is_an_error),
    TEST(a_shortened_body_is_malformed_under_a_valid_checksum),
    TEST(another_size_than_expected_is_an_error),
    TEST(each_failing_allocation_is_reported_without_a_leak),
    TEST(the_longest_columns_need_less_than_32_mib),
    TEST(each_status_has_its_own_text),
    CU_TEST_INFO_NULL,
};
