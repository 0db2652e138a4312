#include "h5tools/analysis/timeline.h"
#include "test/unit/suite.h"

#include <math.h>

#define START INT64_C(1700000000)

static struct error error;

static struct span from_to(int64_t start, int64_t end)
{
    return (struct span){START + start, START + end};
}

static void the_sum_is_that_of_each_second(void)
{
    enum {
        SECONDS = 500
    };
    uint64_t seed = 1;
    for (int round = 0; round < 50; round++) {
        struct timeline timeline;
        double sums[SECONDS] = {0};
        bool is_sampled[SECONDS] = {0};
        CU_ASSERT_FATAL(timeline_create(&timeline, from_to(0, SECONDS), &error));
        for (int table = 0; table < 5; table++) {
            timeline_next_table(&timeline);
            int64_t time = (int64_t)(next_random(&seed) % SECONDS);
            for (int64_t end; (end = time + 1 + (int64_t)(next_random(&seed) % 40)) <= SECONDS;) {
                const double value = (double)(next_random(&seed) % 1000);
                timeline_add(&timeline, from_to(time, end), value);
                for (; time < end; time++) {
                    sums[time] += value;
                    is_sampled[time] = true;
                }
            }
        }
        timeline_finish(&timeline);
        for (size_t second = 0; second < SECONDS; second++) {
            const double sum = timeline_condense(&timeline, second, 1).mean;
            CU_ASSERT(is_sampled[second] ? sum == sums[second] : isnan(sum));
        }
        timeline_free(&timeline);
    }
}

static void condensing_keeps_the_extremes_and_skips_gaps(void)
{
    struct timeline timeline;
    CU_ASSERT_FATAL(timeline_create(&timeline, from_to(0, 20), &error));
    timeline_add(&timeline, from_to(0, 9), 2);
    timeline_add(&timeline, from_to(9, 10), 52);
    timeline_finish(&timeline);
    const struct timeline_point point = timeline_condense(&timeline, 0, 99);
    CU_ASSERT(point.low == 2 && point.mean == 7 && point.high == 52);
    timeline_free(&timeline);
}

static void wide_slots_keep_peaks_and_do_not_add_steps_in_a_row(void)
{
    const int64_t year = 365 * 86400;
    struct timeline timeline;
    CU_ASSERT_FATAL(timeline_create(&timeline, from_to(0, year), &error));
    CU_ASSERT(timeline.bins.width > 30);
    timeline_add(&timeline, from_to(0, 1000), 5);
    timeline_add(&timeline, from_to(1000, 1001), 8);
    timeline_next_table(&timeline);
    timeline_add(&timeline, from_to(1001, year), 6);
    timeline_finish(&timeline);
    CU_ASSERT_EQUAL(timeline_condense(&timeline, 0, timeline.bins.count).high, 8);
    timeline_free(&timeline);
}

static void a_sample_is_shared_out_among_the_bins_that_it_touches(void)
{
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        const uint64_t seconds = 1 + next_random(&seed) % 100000;
        const uint64_t start = next_random(&seed) % seconds;
        const uint64_t end = start + 1 + next_random(&seed) % (seconds - start);
        const struct bins bins = (round % 2 ? bins_exactly : bins_at_most)(
            from_to(0, (int64_t)seconds), 1 + next_random(&seed) % 256);
        const struct span sample = from_to((int64_t)start, (int64_t)end);
        const struct bin_range range = bins_touched(&bins, sample);
        double covered = 0;
        for (size_t bin = range.first; bin < range.end; bin++)
            covered += bin_overlap(&bins, bin, sample);
        CU_ASSERT(range.first < range.end && range.end <= bins.count);
        CU_ASSERT_DOUBLE_EQUAL(covered, span_seconds(sample), 1e-2);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(the_sum_is_that_of_each_second),
    TEST(condensing_keeps_the_extremes_and_skips_gaps),
    TEST(wide_slots_keep_peaks_and_do_not_add_steps_in_a_row),
    TEST(a_sample_is_shared_out_among_the_bins_that_it_touches),
    CU_TEST_INFO_NULL,
};
