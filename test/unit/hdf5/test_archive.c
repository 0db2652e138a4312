#include "h5tools/hdf5/shape.h"
#include "h5tools/hdf5/tolerance.h"
#include "h5tools/hdf5/values.h"
#include "test/unit/suite.h"

#include <math.h>
#include <string.h>

static void tolerances_keep_names_and_bounds_as_typed(void)
{
    struct error error;
    struct tolerances list;
    CU_ASSERT_FATAL(tolerances_parse("ReadMB=0.5, Network.InMB = 1e-3,/a,b=2", &list, &error));
    CU_ASSERT_FATAL(list.entries.count == 3);
    const struct tolerance *const entries = list.entries.items;
    CU_ASSERT(strcmp(entries[0].field, "ReadMB") == 0 && entries[0].bound == 0.5);
    CU_ASSERT(strcmp(entries[1].field, "Network.InMB") == 0 && entries[1].bound == 1e-3);
    CU_ASSERT_STRING_EQUAL(entries[1].bound_text, "1e-3");
    CU_ASSERT(strcmp(entries[2].field, "/a,b") == 0 && entries[2].bound == 2);
    tolerances_free(&list);

    static const char *const refused[] = {
        "", "a", "=1", "a=", "a=0", "a=1,", "a=1,a=1", "a=1e-999"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CU_ASSERT(!tolerances_parse(refused[i], &list, &error) && list.entries.count == 0);
}

static void chunks_are_small_and_cover_any_array_once(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct shape array = {.rank = 1 + round % 5, .count = 1};
        const uint64_t longest = UINT64_C(1) << (24 / array.rank);
        for (int d = 0; d < array.rank; d++) {
            array.most[d] = array.dims[d] = 1 + next_random(&seed) % longest;
            array.count *= array.dims[d];
        }
        const size_t element_size = 1 + next_random(&seed) % 200;
        const struct shape chunk = shape_choose_chunk(&array, element_size);
        CU_ASSERT(chunk.count * element_size <= CHUNK_BYTES_TARGET);
        for (int d = 0; d < array.rank; d++)
            CU_ASSERT(chunk.dims[d] >= 1 && chunk.dims[d] <= array.dims[d]);
        hsize_t offset[H5S_MAX_RANK] = {0};
        uint64_t covered = 0;
        do
            covered += shape_clip_chunk(&array, &chunk, offset).count;
        while (shape_next_chunk(&array, &chunk, offset));
        CU_ASSERT_EQUAL(covered, array.count);
    }
}

static bool doubles_match(double value, double original, double bound, double *largest)
{
    struct error error;
    struct element element;
    CU_ASSERT_FATAL(element_describe(H5T_NATIVE_DOUBLE, &element, &error));
    element.leaves.items[0].past_bound = bound;
    *largest = 0;
    struct value_comparison comparison = {
        .element = &element, .allowance = ALLOW_PAST_BOUNDS, .largest_errors = largest};
    const bool same = values_match(&comparison, &value, &original, 1);
    element_free(&element);
    return same;
}

static void floats_match_by_their_bits_or_within_their_bound(void)
{
    double largest;
    CU_ASSERT(doubles_match((double)NAN, (double)NAN, 0, &largest) && largest == 0);
    CU_ASSERT(!doubles_match(-0.0, 0.0, 0, &largest));
    CU_ASSERT(doubles_match(1.5, 1, 0.5, &largest) && largest == 0.5);
    CU_ASSERT(!doubles_match(nextafter(1.5, 2), 1, 0.5, &largest) && largest > 0.5);
    CU_ASSERT(!doubles_match((double)NAN, 1, 1e300, &largest) && isinf(largest));
    CU_ASSERT(!doubles_match(1e308, (double)INFINITY, 1e308, &largest));
}

CU_TestInfo suite_tests[] = {
    TEST(tolerances_keep_names_and_bounds_as_typed),
    TEST(chunks_are_small_and_cover_any_array_once),
    TEST(floats_match_by_their_bits_or_within_their_bound),
    CU_TEST_INFO_NULL,
};
