/* What goes in comes back, on both paths alike. */
#include "filter/entropy/bits.h"
#include "filter/table/transpose.h"
#include "test/unit/codec_support.h"
#include "test/unit/suite.h"

#include <math.h>
#include <stdlib.h>

static unsigned last_version;

/* Returns the encoded size. */
static size_t check_exact(const struct prof_layout *layout, const void *raw, size_t size)
{
    const struct encoded encoded = encode_on_all_paths(layout, raw, size);
    uint8_t *const decoded = malloc(size);
    size_t declared = 0;
    CU_ASSERT_EQUAL(prof_decoded_size(encoded.bytes, encoded.size, &declared), PROF_OK);
    CU_ASSERT_EQUAL(declared, size);
    CU_ASSERT_EQUAL(decode_on_all_paths(encoded.bytes, encoded.size, decoded, size), PROF_OK);
    CU_ASSERT_EQUAL(memcmp(raw, decoded, size), 0);
    CU_ASSERT(encoded.size <= size + 5);
    last_version = encoded.bytes[0] >> 4;
    free(decoded);
    free(encoded.bytes);
    return encoded.size;
}

/* Returns how many of the chunks are of version 2. */
static unsigned check_samples(void (*make)(struct sample_chunk *, uint64_t, size_t),
                              uint64_t first_seed, unsigned count, size_t most_numbers)
{
    unsigned newer = 0;
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        struct sample_chunk chunk;
        make(&chunk, seed, most_numbers);
        chunk.layout.level = seed % 4 ? PROF_LEVEL_DEFAULT : PROF_LEVEL_FAST;
        check_exact(&chunk.layout, chunk.bytes, chunk.size);
        newer += last_version == 2;
        free(chunk.bytes);
    }
    return newer;
}

static void small_chunks_of_every_kind(void)
{
    check_samples(make_sample_chunk, 0, 3000, 3000);
}

static void chunks_of_several_blocks(void)
{
    check_samples(make_sample_chunk, 5000, 80, 600000);
}

static void logs_of_every_kind(void)
{
    CU_ASSERT(check_samples(make_sample_log, 0, 800, 3000) > 400);
    CU_ASSERT(check_samples(make_sample_log, 5000, 12, 300000) > 6);
}

/* Around the most symbols that a table can have, and the most cells that the encoder counts. */
static void full_blocks_with_each_number_of_distinct_values(void)
{
    enum {
        COUNT = 65536
    };
    static uint8_t raw[8 * COUNT];
    static const unsigned ranges[] = {2,    255,  1023, 1024, 1025, 2000,
                                      4094, 4095, 4096, 4097, 70000};
    const struct prof_field field = {.width = 8, .count = 1};
    const struct prof_layout layout = {
        .fields = &field, .field_count = 1, .rank = 1, .dims = {COUNT}};
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        for (size_t j = 0; j < COUNT; j++)
            prof_store_le64(raw + 8 * j, 1 + next_random(&random) % ranges[i]);
        CU_ASSERT(8.0 * (double)check_exact(&layout, raw, sizeof raw) <
                  COUNT * (log2(ranges[i]) + 0.15));
    }
}

static void every_length_of_vector_tail(void)
{
    for (uint64_t seed = 9000; seed < 9012; seed++) {
        struct sample_chunk chunk;
        make_sample_chunk(&chunk, seed, 100000);
        const size_t rows = chunk.layout.dims[0], row_size = chunk.size / rows;
        for (uint32_t kept = 1; kept <= PROF_MIN(rows, 280); kept += kept == 40 ? 210 : 1) {
            chunk.layout.dims[0] = kept;
            check_exact(&chunk.layout, chunk.bytes, kept * row_size);
        }
        free(chunk.bytes);
    }
}

static void shuffled_bytes_cost_no_more_and_lose_nothing(void)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct sample_chunk chunk;
        make_sample_chunk(&chunk, seed, 3000);
        const size_t plain_size = check_exact(&chunk.layout, chunk.bytes, chunk.size);
        size_t element_size = chunk.size;
        for (uint32_t i = 0; i < chunk.layout.rank; i++)
            element_size /= chunk.layout.dims[i];
        for (uint32_t i = 0; i < chunk.layout.field_count; i++)
            chunk.fields[i].bound = 1000;
        uint8_t *const shuffled = malloc(chunk.size);
        for (size_t i = 0; i < chunk.size; i++)
            shuffled[i % element_size * (chunk.size / element_size) + i / element_size] =
                chunk.bytes[i];
        chunk.layout.shuffled = true;
        CU_ASSERT(check_exact(&chunk.layout, shuffled, chunk.size) <= plain_size + 3);
        free(shuffled);
        free(chunk.bytes);
    }
}

static void random_bytes_are_stored(void)
{
    uint64_t words[5000], random = 1;
    for (size_t i = 0; i < 5000; i++)
        words[i] = next_random(&random);
    const struct prof_field field = {.kind = PROF_FIELD_FLOAT, .width = 8, .count = 5};
    const struct prof_layout layout = {
        .fields = &field, .field_count = 1, .rank = 1, .dims = {1000}};
    CU_ASSERT_EQUAL(check_exact(&layout, words, sizeof words), sizeof words + 5);
}

/* Too many fields, too many numbers in a field, and a row too broad for a block. */
static void elements_past_the_limits_still_shrink(void)
{
    enum {
        FIELDS = 1500,
        SIZE = 3 * FIELDS * 8 * 50
    };
    static struct prof_field fields[FIELDS];
    static uint8_t raw[SIZE];
    for (size_t i = 0; i < SIZE; i += 8)
        prof_store_le64(raw + i, i);
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] =
            (struct prof_field){.kind = (enum prof_field_kind)(i % 3), .width = 8, .count = 1};
    struct prof_layout layout = {.fields = fields, .field_count = FIELDS, .rank = 1, .dims = {150}};
    CU_ASSERT(check_exact(&layout, raw, SIZE) < SIZE / 100);

    layout = (struct prof_layout){
        .fields = fields, .field_count = 1, .rank = 3, .dims = {2, 3, SIZE / 48}};
    CU_ASSERT(check_exact(&layout, raw, SIZE) < SIZE / 100);

    fields[0].count = SIZE / 24 - 1;
    layout = (struct prof_layout){.fields = fields, .field_count = 2, .rank = 1, .dims = {3}};
    CU_ASSERT(check_exact(&layout, raw, SIZE) < SIZE / 100);
}

/* The characters' sequences are then far longer than any column. */
static void a_few_long_strings(void)
{
    enum {
        ROWS = 3,
        SIZE = 50000
    };
    static uint8_t raw[ROWS * SIZE];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof raw; i++)
        raw[i] = i % 40 < 9 || i < 500 ? (uint8_t)('a' + next_random(&random) % 26) : raw[i - 480];
    const struct prof_field field = {.kind = PROF_FIELD_TEXT, .width = 1, .count = SIZE};
    const struct prof_layout layout = {
        .fields = &field, .field_count = 1, .rank = 1, .dims = {ROWS}};
    CU_ASSERT(check_exact(&layout, raw, sizeof raw) < sizeof raw / 4);
}

static void a_layout_that_does_not_fit_is_refused(void)
{
    uint8_t raw[64] = {0}, encoded[64 + PROF_MAX_OVERHEAD];
    size_t size;
    struct prof_codec *const codec = plain_codec(PROF_CPU_BEST);
    const struct prof_field word = {.width = 8, .count = 1}, odd = {.width = 3, .count = 1};
    const struct prof_field half_float = {.kind = PROF_FIELD_FLOAT, .width = 2, .count = 1};
    const struct prof_layout layouts[] = {
        {.fields = &word, .field_count = 1, .rank = 1, .dims = {7}},
        {.fields = &word, .field_count = 1, .rank = 0},
        {.fields = &word, .field_count = 1, .rank = 4, .dims = {1U << 31, 1U << 30, 8, 8}},
        {.fields = &word, .field_count = 0, .rank = 1, .dims = {8}},
        {.fields = &odd, .field_count = 1, .rank = 1, .dims = {21}},
        {.fields = &half_float, .field_count = 1, .rank = 1, .dims = {32}},
    };
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        CU_ASSERT_EQUAL(prof_encode(codec, &layouts[i], raw, sizeof raw, encoded, &size),
                        PROF_ERROR_ARGUMENT);
    CU_ASSERT_EQUAL(prof_encode(codec, layouts, raw, UINT32_MAX, encoded, &size),
                    PROF_ERROR_TOO_LARGE);
    prof_codec_destroy(codec);
}

CU_TestInfo suite_tests[] = {
    TEST(small_chunks_of_every_kind),
    TEST(chunks_of_several_blocks),
    TEST(logs_of_every_kind),
    TEST(full_blocks_with_each_number_of_distinct_values),
    TEST(every_length_of_vector_tail),
    TEST(shuffled_bytes_cost_no_more_and_lose_nothing),
    TEST(random_bytes_are_stored),
    TEST(elements_past_the_limits_still_shrink),
    TEST(a_few_long_strings),
    TEST(a_layout_that_does_not_fit_is_refused),
    CU_TEST_INFO_NULL,
};
