#include "h5tools/job/owner.h"
#include "test/unit/suite.h"

static void only_root_and_accounting_can_name_another_user(void)
{
    static const struct {
        struct custody custody;
        const char *stated, *accounted, *user;
    } cases[] = {
        {{.owner = 1000, .user = "ann"}, NULL, NULL, "ann"},
        {{.owner = 1000, .user = "ann"}, "bob", NULL, "ann"},
        {{.owner = 1000, .user = "ann"}, "bob", "bob", "ann"},
        {{.owner = 1000, .user = "ann", .is_callers = true}, "bob", NULL, "ann"},
        {{.owner = 1000, .user = "ann", .is_callers = true}, NULL, "bob", "bob"},
        {{.user = "ann"}, "", "", "ann"},
        {{.user = "ann"}, "bob", NULL, "bob"},
        {{.user = "ann"}, "bob", "eve", "eve"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CU_ASSERT_STRING_EQUAL(user_of_job(&cases[i].custody, cases[i].stated, cases[i].accounted),
                               cases[i].user);
    CU_ASSERT_PTR_NULL(user_of_job(&(struct custody){0}, NULL, ""));
}

CU_TestInfo suite_tests[] = {TEST(only_root_and_accounting_can_name_another_user),
                             CU_TEST_INFO_NULL};
