#include "h5tools/merge/removable.h"
#include "test/unit/suite.h"

#define MERGED .is_held = true, .has_samples = true

static void any_one_doubt_keeps_an_input(void)
{
    const struct {
        struct removal_evidence evidence;
        struct last_look look;
        enum removal_verdict verdict;
    } cases[] = {
        {{MERGED}, NOTHING_CHANGES, MAY_REMOVE},
        {{.is_held = true, .is_over = true}, NOTHING_CHANGES, MAY_REMOVE},
        {{0}, NOTHING_CHANGES, KEEP_UNMERGED},
        {{.has_samples = true, .is_over = true}, NOTHING_CHANGES, KEEP_UNMERGED},
        {{.is_held = true}, NOTHING_CHANGES, KEEP_MAY_RUN},
        {{MERGED, .is_unclosed = true}, NOTHING_CHANGES, KEEP_UNCLOSED},
        {{MERGED, .has_damaged_end = true}, NOTHING_CHANGES, KEEP_DAMAGED_END},
        {{MERGED, .companion_may_be_later_run = true}, NOTHING_CHANGES, KEEP_MAY_BE_LATER_RUN},
        {{MERGED, .companion_may_hold_more = true}, NOTHING_CHANGES, KEEP_MAY_HOLD_MORE},
        {{MERGED, .may_hold_more_than_the_merged = true}, NOTHING_CHANGES, KEEP_HOLDS_MORE},
        {{MERGED}, {.is_unchanged = true, .has_no_writer = true}, KEEP_WITHOUT_LOCK},
        {{MERGED}, {.holds_lock = true, .is_unchanged = true}, KEEP_OPEN},
        {{MERGED}, {.holds_lock = true, .has_no_writer = true}, KEEP_CHANGED},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CU_ASSERT_EQUAL(removal_verdict_of(&cases[i].evidence, cases[i].look), cases[i].verdict);
        CU_ASSERT_PTR_NOT_NULL(removal_verdict_text(cases[i].verdict));
    }
}

CU_TestInfo suite_tests[] = {TEST(any_one_doubt_keeps_an_input), CU_TEST_INFO_NULL};
