/* The limits on steps and nodes, which take too many files to reach from outside. */
#include "h5tools/base/limits.h"
#include "h5tools/merge/capacity.h"
#include "h5tools/merge/plan.h"
#include "test/unit/suite.h"

#include <string.h>

static struct error error;

/* Only neighbours are compared, so two names are enough for any number of steps. */
static bool fits(size_t nodes, size_t in_each_step)
{
    struct plan plan = {0};
    CU_ASSERT_FATAL(array_reserve(&plan.nodes, nodes, &error));
    for (; plan.nodes.count < nodes; plan.nodes.count++)
        plan.nodes.items[plan.nodes.count].step = plan.nodes.count / in_each_step % 2 ? "1" : "0";
    const bool does_fit = capacity_check_nodes(&plan, &error);
    plan_free(&plan);
    return does_fit;
}

static void each_limit_can_be_reached_but_not_passed(void)
{
    CU_ASSERT(fits(MAX_NODE_STEPS, MAX_GROUP_MEMBERS));
    CU_ASSERT(!fits(MAX_NODE_STEPS + 1, 1000) && strstr(error.message, "1000000 node-steps"));
    CU_ASSERT(fits(MAX_GROUP_MEMBERS, 1));
    CU_ASSERT(!fits(MAX_GROUP_MEMBERS + 1, 1) && strstr(error.message, "500000 steps"));
    CU_ASSERT(!fits(MAX_GROUP_MEMBERS + 1, MAX_NODE_STEPS) && strstr(error.message, "step 0"));
}

CU_TestInfo suite_tests[] = {
    TEST(each_limit_can_be_reached_but_not_passed),
    CU_TEST_INFO_NULL,
};
