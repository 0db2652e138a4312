#include "h5tools/job/identity.h"
#include "test/unit/suite.h"

#define T INT64_C(1700000000)
#define DAY INT64_C(86400)

static enum kinship mirrored(enum kinship kinship)
{
    return kinship == EARLIER_RUN ? LATER_RUN : kinship == LATER_RUN ? EARLIER_RUN : kinship;
}

static void each_pair_has_its_kinship_from_either_side(void)
{
    static const struct {
        struct sighting one, other;
        enum kinship kinship;
    } cases[] = {
        {{.start = 0}, {.start = T}, SAME_RUN},
        {{.start = T, .end = T + 100}, {.start = T + 99}, SAME_RUN},
        {{.start = T, .end = T + 100}, {.start = T + 100}, EARLIER_RUN},
        {{.start = T}, {.start = T + CLOCK_SLACK_SECONDS}, SAME_RUN},
        {{.start = T, .node = "a"}, {.start = T + 2, .node = "b"}, SAME_RUN},
        {{.start = T, .node = "a"}, {.start = T + 2, .node = "a"}, EARLIER_RUN},
        {{.start = T}, {.start = T + 7 * DAY}, EARLIER_RUN},
        {{.start = T}, {.start = T + 7 * DAY + 1}, ANOTHER_JOB},
        {{.start = T, .end = T + 195 * DAY}, {.start = T + 200 * DAY}, EARLIER_RUN},
        {{.start = T, .is_open = true, .last_step = 1},
         {.start = T + 20 * DAY, .first_step = 2},
         EARLIER_RUN},
        {{.start = T, .is_open = true, .last_step = 1},
         {.start = T + 20 * DAY, .first_step = 1},
         ANOTHER_JOB},
        {{.user = "ann", .start = T}, {.user = "bob", .start = T}, ANOTHER_JOB},
        {{.user = "ann", .start = T}, {.user = "", .start = T}, SAME_RUN},
        {{.cluster = "east", .start = T}, {.cluster = "west", .start = T}, ANOTHER_JOB},
        {{.cluster = "east", .start = T}, {.start = T}, SAME_RUN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CU_ASSERT_EQUAL(kinship_of(&cases[i].one, &cases[i].other), cases[i].kinship);
        CU_ASSERT_EQUAL(kinship_of(&cases[i].other, &cases[i].one), mirrored(cases[i].kinship));
    }
}

static void a_long_step_bridges_the_pause_between_two_others(void)
{
    struct sighting steps[] = {sighting_of_step("1", "a", T + 30 * DAY, 0),
                               sighting_of_step("0", "a", T, T + 60),
                               sighting_of_step("batch", "a", T, T + 30 * DAY)};
    struct sighting without_batch[] = {steps[0], steps[1]};
    CU_ASSERT_EQUAL(start_of_latest_job(steps, 3), 0);
    CU_ASSERT_EQUAL(start_of_latest_job(without_batch, 2), T + 30 * DAY);
}

CU_TestInfo suite_tests[] = {TEST(each_pair_has_its_kinship_from_either_side),
                             TEST(a_long_step_bridges_the_pause_between_two_others),
                             CU_TEST_INFO_NULL};
