/* The bound, and what it may never touch. */
#include "filter/column/floats.h"
#include "filter/frame.h"
#include "test/unit/codec_support.h"
#include "test/unit/suite.h"

#include <stdlib.h>

#define EDGE 24U
#define FIELD_SIZE (EDGE * EDGE * EDGE)

static const double bounds[] = {5e-324, 1e-310, 1e-9, 0.001, 0.01, 0.5, 3, 1e6, 1e300, INFINITY};

/* Replaces `bytes` by what a reader would get, and returns the chunk's first byte and size. */
static struct prof_frame pass_through(const struct prof_layout *layout, void *bytes, size_t size)
{
    const struct encoded encoded = encode_on_all_paths(layout, bytes, size);
    struct prof_frame frame = {0};
    CU_ASSERT_EQUAL(prof_frame_open(encoded.bytes, encoded.size, &frame), PROF_OK);
    CU_ASSERT_EQUAL(decode_on_all_paths(encoded.bytes, encoded.size, bytes, size), PROF_OK);
    free(encoded.bytes);
    frame.body = NULL;
    return frame;
}

static void set_bound(struct sample_chunk *chunk, double bound)
{
    for (uint32_t i = 0; i < chunk->layout.field_count; i++)
        chunk->fields[i].bound = bound;
}

static void the_bound_holds_and_never_costs_size(void)
{
    size_t shrunk = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct sample_chunk chunk;
        make_sample_chunk(&chunk, seed, seed % 100 ? 3000 : 300000);
        uint8_t *const copy = memcpy(malloc(chunk.size), chunk.bytes, chunk.size);
        const struct prof_frame exact = pass_through(&chunk.layout, copy, chunk.size);
        set_bound(&chunk, bounds[seed % (sizeof bounds / sizeof *bounds)]);
        chunk.layout.lossy_codecs = (enum prof_lossy_codecs)(1 + seed % 3);
        const struct prof_frame lossy = pass_through(&chunk.layout, copy, chunk.size);
        CU_ASSERT(keeps_promise(&chunk.layout, chunk.bytes, copy, chunk.size));
        /* Staying in the older version is worth 3%. */
        const size_t slack = lossy.version < exact.version ? exact.body_size / 32 + 1 : 0;
        CU_ASSERT(lossy.body_size <= exact.body_size + slack);
        shrunk += lossy.body_size < exact.body_size;
        free(copy);
        free(chunk.bytes);
    }
    CU_ASSERT(shrunk > 400);
}

static void rewriting_on_the_grid_adds_no_error(void)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct sample_chunk chunk;
        make_sample_chunk(&chunk, seed, 1000);
        set_bound(&chunk, bounds[2 + seed % 6]);
        uint8_t *const stored = calloc(1, chunk.size);
        const size_t rows = chunk.layout.dims[0], row_size = chunk.size / rows;
        for (size_t step = rows / 8 + 1, row = 0; row < rows; row += step) {
            memcpy(stored + row * row_size, chunk.bytes + row * row_size,
                   PROF_MIN(step, rows - row) * row_size);
            pass_through(&chunk.layout, stored, chunk.size);
        }
        CU_ASSERT(keeps_promise(&chunk.layout, chunk.bytes, stored, chunk.size));
        free(stored);
        free(chunk.bytes);
    }
}

/* Smooth, with a floor of zeros and near zeros for zfp to undershoot, and negative at one corner.
 */
static void make_field(double *field, bool with_negatives)
{
    for (unsigned i = 0; i < FIELD_SIZE; i++) {
        const unsigned z = i / (EDGE * EDGE), y = i / EDGE % EDGE, x = i % EDGE;
        field[i] = fmax(sin(0.21 * x + 0.1 * y) * cos(0.17 * z + 0.13 * y) + 0.9, i % 2 ? 1e-9 : 0);
    }
    field[0] = with_negatives ? -1 : 1;
    field[1000] = NAN;
    field[2000] = with_negatives ? -HUGE_VAL : HUGE_VAL;
    field[3000] = -0.0;
    field[4000] = 9.97e36;
}

static void zfp_keeps_special_values_and_signs(void)
{
    static double original[FIELD_SIZE], decoded[FIELD_SIZE];
    const struct prof_field field = {
        .kind = PROF_FIELD_FLOAT, .width = 8, .count = 1, .bound = 0.01};
    const struct prof_layout layouts[] = {
        {&field, 1, 1, {FIELD_SIZE}, PROF_LOSSY_ZFP, false, PROF_LEVEL_DEFAULT},
        {&field, 1, 2, {EDGE * EDGE, EDGE}, PROF_LOSSY_ZFP, false, PROF_LEVEL_DEFAULT},
        {&field, 1, 3, {EDGE, EDGE, EDGE}, PROF_LOSSY_ZFP, false, PROF_LEVEL_DEFAULT},
        {&field, 1, 4, {4, EDGE / 4, EDGE, EDGE}, PROF_LOSSY_ZFP, false, PROF_LEVEL_DEFAULT},
    };
    for (unsigned i = 0; i < 8; i++) {
        make_field(original, i % 2);
        memcpy(decoded, original, sizeof decoded);
        struct prof_field native = field;
        native.big_endian = PROF_HOST_IS_BIG_ENDIAN;
        struct prof_layout layout = layouts[i / 2];
        layout.fields = &native;
        CU_ASSERT_EQUAL(pass_through(&layout, decoded, sizeof decoded).method, PROF_METHOD_ZFP);
        CU_ASSERT(keeps_promise(&layout, (uint8_t *)original, (uint8_t *)decoded, sizeof decoded));
        size_t turned_negative = 0;
        for (unsigned j = 0; j < FIELD_SIZE; j++)
            turned_negative += original[j] > 0 && signbit(decoded[j]);
        CU_ASSERT_EQUAL(turned_negative, 0);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(the_bound_holds_and_never_costs_size),
    TEST(rewriting_on_the_grid_adds_no_error),
    TEST(zfp_keeps_special_values_and_signs),
    CU_TEST_INFO_NULL,
};
