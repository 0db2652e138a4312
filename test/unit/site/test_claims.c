#include "h5tools/site/claims.h"
#include "test/unit/suite.h"

#define T INT64_C(1700000000)

/* Job 7, which ran for an hour. */
static struct claim claim(const char *user, int64_t owner, int64_t start, const char *path,
                          size_t node_steps)
{
    return (struct claim){{.user = user, .start = start, .end = start + 3600},
                          7,
                          path,
                          owner,
                          node_steps,
                          .has_samples = node_steps > 0};
}

static void a_record_displaces_only_its_own_users_lesser_one(void)
{
    const struct claim stored = claim("ann", 1000, T, "/a/ann/job_7.h5", 4);
    const struct {
        struct claim next;
        enum likeness likeness;
        bool stored_stays;
    } cases[] = {
        {claim("ann", 1000, T, "/a/ann/job_7.h5", 2), IN_THE_SAME_PLACE, false},
        {claim("ann", 1000, T, "/p/ann", 2), OF_THE_SAME_RUN, true},
        {claim("ann", 1000, T, "/p/ann", 6), OF_THE_SAME_RUN, false},
        {claim("ann", 1000, T, "/logs/7.txt", 0), OF_THE_SAME_RUN, true},
        {claim("ann", 1000, T + 7200, "/p/ann", 1), OF_ANOTHER_RUN, false},
        {claim("ann", 1000, T - 7200, "/p/ann", 9), OF_ANOTHER_RUN, true},
        {claim("ann", 1000, T + 200 * INT64_C(86400), "/a/ann/job_7.h5", 4), UNLIKE, true},
        {claim("bob", 1001, T, "/a/bob/job_7.h5", 9), UNLIKE, true},
        {claim("bob", 1001, T, "/a/ann/job_7.h5", 4), IN_THE_SAME_PLACE, false},
        {claim("renamed", 1000, T, "/a/renamed/job_7.h5", 4), OF_THE_SAME_RUN, false},
        {claim(NULL, OWNER_ROOT_WITHOUT_USER, T, "/a/job_7.h5", 9), UNLIKE, true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const enum likeness likeness = claim_likeness(&stored, &cases[i].next);
        CU_ASSERT_EQUAL(likeness, cases[i].likeness);
        CU_ASSERT_EQUAL(likeness == UNLIKE || claim_stays(&stored, &cases[i].next),
                        cases[i].stored_stays);
    }
}

CU_TestInfo suite_tests[] = {TEST(a_record_displaces_only_its_own_users_lesser_one),
                             CU_TEST_INFO_NULL};
