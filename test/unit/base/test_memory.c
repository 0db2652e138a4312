#include "h5tools/base/memory.h"
#include "test/unit/suite.h"

static struct error error;

static void arrays_keep_their_items_as_they_grow(void)
{
    ARRAY(size_t) numbers = {0};
    for (size_t i = 0; i < 1000; i++)
        CU_ASSERT(array_push(&numbers, i * i, &error));
    CU_ASSERT_EQUAL(numbers.count, 1000);
    for (size_t i = 0; i < numbers.capacity; i++)
        CU_ASSERT_EQUAL(numbers.items[i], i < numbers.count ? i * i : 0);
    array_free(&numbers);
    CU_ASSERT(!numbers.items && numbers.count == 0 && numbers.capacity == 0);
}

static void nothing_is_no_failure(void)
{
    void *const memory = allocate(0, 8, &error);
    CU_ASSERT_PTR_NOT_NULL(memory);
    free(memory);
}

CU_TestInfo suite_tests[] = {
    TEST(arrays_keep_their_items_as_they_grow),
    TEST(nothing_is_no_failure),
    CU_TEST_INFO_NULL,
};
