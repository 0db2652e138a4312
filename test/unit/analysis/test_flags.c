#include "h5tools/analysis/flags/judges.h"
#include "test/unit/suite.h"

#include <string.h>

#define MIB (1024.0 * 1024.0)
#define LIFE 2000

static struct error error;

static void thresholds_take_their_own_units(void)
{
    struct thresholds thresholds = thresholds_default();
    CU_ASSERT(thresholds_parse("small-io=4K, Min-Duration = 1.5h,stall=off,low-cpu=.1,low-cpu=.2",
                               &thresholds, &error));
    CU_ASSERT_EQUAL(thresholds.of[FLAG_SMALL_IO], 4096);
    CU_ASSERT_EQUAL(thresholds.of[MIN_DURATION], 5400);
    CU_ASSERT(isnan(thresholds.of[FLAG_STALL]));
    CU_ASSERT_EQUAL(thresholds.of[FLAG_LOW_CPU], 0.2);
    CU_ASSERT_EQUAL(thresholds.of[MIN_CPU_TIME], 300);

    static const char *const wrong[] = {
        "",          "stall",        "stall=",     "stall=2",
        "stall=nan", "imbalance=-1", "stall=0.1,", "min-growth=off"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(thresholds_parse(wrong[i], &thresholds, &error));
}

static void expect_list(const char *expected, uint32_t count, uint32_t stride)
{
    struct finding finding = {0};
    for (uint32_t i = count; i-- > 0;)
        CU_ASSERT(array_push(&finding.tasks, UINT32_C(3) + i * stride, &error));
    const struct task_list list = finding_list_tasks(&finding);
    CU_ASSERT_STRING_EQUAL(list.text, expected);
    finding_free(&finding);
}

static void tasks_are_listed_in_order_and_briefly(void)
{
    expect_list("Task 3", 1, 1);
    expect_list("Tasks 3, 4 and 5", 3, 1);
    expect_list("Tasks 3-1002", 1000, 1);
    expect_list("Tasks 3, 5, 7, 9, 11, 13, 15 and 993 more", 1000, 2);
}

/* Memory that is freed every `period` seconds, on top of a leak of `leak` bytes in all. */
static struct memory_rise rise_of_sawtooth(int64_t period, int64_t phase, double leak)
{
    struct memory_trend trend = memory_trend_start((struct span){1, 1 + LIFE});
    for (int64_t time = 0; time < LIFE; time += 10) {
        const double tooth = (double)((time + phase) % period) / (double)period;
        memory_trend_add(&trend, (struct span){1 + time, 11 + time},
                         (100 + 1000 * tooth) * MIB + leak * (double)time / LIFE);
    }
    return memory_trend_rise(&trend);
}

static void no_sawtooth_is_a_leak_and_none_hides_a_large_one(void)
{
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        const int64_t period = 50 + (int64_t)(next_random(&seed) % (LIFE / 2 - 50));
        const int64_t phase = (int64_t)(next_random(&seed) % LIFE);
        const struct memory_rise rise = rise_of_sawtooth(period, phase, 0);
        CU_ASSERT(rise.to <= 1.25 * rise.from);
        CU_ASSERT(rise_of_sawtooth(period, phase, 10000 * MIB).to > 9000 * MIB);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(thresholds_take_their_own_units),
    TEST(tasks_are_listed_in_order_and_briefly),
    TEST(no_sawtooth_is_a_leak_and_none_hides_a_large_one),
    CU_TEST_INFO_NULL,
};
