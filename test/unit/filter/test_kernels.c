/* The vector kernels load more bytes than they use, so they are tried up to a buffer's very end. */
#include "filter/kernels/kernels.h"
#include "test/unit/suite.h"

#include <stdlib.h>

#define MOST_OFFSETS 40U
#define SEEDS 20000U

/* The data is sometimes too short for the widths, as that of a damaged chunk may be. */
static bool adds_offsets_bit_by_bit(const struct prof_kernels *kernels, uint64_t seed)
{
    const size_t count = next_random(&seed) % MOST_OFFSETS;
    const uint64_t widest = next_random(&seed) % 64, centre = next_random(&seed);
    const size_t size = 1 + next_random(&seed) % (20 + count * widest / 4);
    uint8_t *const data = malloc(size);
    if (!data)
        return false;
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)next_random(&seed);
    struct prof_reader reader = {data, size, .position = next_random(&seed) % 8};

    uint64_t slots[MOST_OFFSETS], expected[MOST_OFFSETS], position = reader.position;
    for (size_t i = 0; i < count; i++) {
        const uint64_t width = widest - next_random(&seed) % (widest / 2 + 1);
        slots[i] = (next_random(&seed) & ~(UINT64_C(0xff) << PROF_SLOT_WIDTH_SHIFT)) |
                   width << PROF_SLOT_WIDTH_SHIFT;
        const int16_t multiple = (int16_t)(slots[i] >> PROF_SLOT_MULTIPLE_SHIFT);
        expected[i] = centre + ((uint64_t)(int64_t)multiple << width);
        for (uint64_t bit = 0; bit < width; bit++, position++)
            if (position / 8 < size)
                expected[i] += (uint64_t)(data[position / 8] >> position % 8 & 1) << bit;
    }
    kernels->add_offsets(&reader, slots, count, centre);
    free(data);
    return reader.position == position && memcmp(slots, expected, count * sizeof *slots) == 0;
}

static void each_set_reads_offsets_of_every_width(void)
{
    static const enum prof_cpu_path paths[] = {PROF_CPU_BEST, PROF_CPU_UP_TO_AVX2,
                                               PROF_CPU_PORTABLE};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        const struct prof_kernels *const kernels = prof_choose_kernels(paths[i]);
        for (uint64_t seed = 1; seed <= SEEDS; seed++)
            CU_ASSERT_FATAL(adds_offsets_bit_by_bit(kernels, seed));
    }
}

CU_TestInfo suite_tests[] = {
    TEST(each_set_reads_offsets_of_every_width),
    CU_TEST_INFO_NULL,
};
