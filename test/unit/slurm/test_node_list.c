#include "h5tools/base/memory.h"
#include "h5tools/slurm/node_list.h"
#include "test/unit/suite.h"

#include <stdio.h>

static struct error error;

static void lists_hold_exactly_their_names(void)
{
    static const char list[] = "n[01-04,9],gpu7 r[1-2]x[8-11]-ib";
    static const char *const inside[] = {"n01", "n04", "n9", "gpu7", "r1x8-ib", "r2x11-ib"};
    static const char *const outside[] = {"",     "n",     "n1",  "n05",      "n09",     "n001",
                                          "n011", "gpu77", "gpu", "r1x08-ib", "r3x8-ib", "r1x8"};
    uint64_t count = 0;
    CU_ASSERT(node_list_check(list, &count, &error) && count == 14);
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        CU_ASSERT(node_list_contains(list, inside[i]));
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        CU_ASSERT_FALSE(node_list_contains(list, outside[i]));
    CU_ASSERT(node_list_contains(NULL, "any"));
}

static void matching_agrees_with_expansion(void)
{
    uint64_t seed = 2;
    for (int round = 0; round < 50; round++) {
        const int low = (int)(next_random(&seed) % 120),
                  high = low + (int)(next_random(&seed) % 99);
        const int width = 1 + (int)(next_random(&seed) % 4);
        char list[40], name[40];
        snprintf(list, sizeof list, "c1[%0*d-%0*d]0", width, low, width, high);
        for (int number = 0; number < 250; number++) {
            snprintf(name, sizeof name, "c1%0*d0", width, number);
            CU_ASSERT_EQUAL(node_list_contains(list, name), number >= low && number <= high);
        }
    }
}

static void huge_and_adjacent_ranges_are_not_expanded(void)
{
    uint64_t count = 0;
    CU_ASSERT(node_list_check("n[1-999999999][0-999999999]", &count, &error));
    CU_ASSERT_EQUAL(count, UINT64_C(999999999000000000));
    CU_ASSERT(node_list_contains("n[1-999999999][0-999999999]", "n123456789012"));
    CU_ASSERT_FALSE(node_list_contains("n[1-999999999][0-999999999]", "n1"));
}

static void broken_lists_are_refused(void)
{
    static const char *const wrong[] = {"",
                                        ",",
                                        "n[",
                                        "n]",
                                        "n[]",
                                        "n[1-]",
                                        "n[4-1]",
                                        "n[a]",
                                        "n[1,]",
                                        "n[[1]]",
                                        "n[1-2-3]",
                                        "n[1234567890123456789]",
                                        "[1][1][1][1][1][1][1][1][1]"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(node_list_check(wrong[i], NULL, &error));
}

CU_TestInfo suite_tests[] = {
    TEST(lists_hold_exactly_their_names),
    TEST(matching_agrees_with_expansion),
    TEST(huge_and_adjacent_ranges_are_not_expanded),
    TEST(broken_lists_are_refused),
    CU_TEST_INFO_NULL,
};
