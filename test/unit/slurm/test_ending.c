#include "h5tools/slurm/ending.h"
#include "test/unit/suite.h"

#define T 1700000000.0

static struct step_trace open_step(double started)
{
    return (struct step_trace){.started = started,
                               .written = started,
                               .sampled = UNKNOWN_TIME,
                               .lasted = UNKNOWN_TIME,
                               .began_at = UNKNOWN_TIME,
                               .closed_by = UNKNOWN_TIME};
}

static void a_step_is_over_only_on_evidence(void)
{
    static const struct step_trace closed_batch = {.is_closed = true,
                                                   .started = T,
                                                   .written = T + 1000,
                                                   .sampled = 990,
                                                   .lasted = 1020,
                                                   .began_at = T,
                                                   .closed_by = T + 1020};
    static const struct {
        struct ending_evidence evidence;
        double started;
        bool has_closed_batch, recorder_has_ended;
        enum step_ending ending;
    } cases[] = {
        {{.now = T + 1e8}, T, false, false, STEP_MAY_RUN},
        {{.now = T, .caller_says_ended = true}, T, false, false, STEP_IS_OVER},
        {{.now = T}, T, false, true, STEP_IS_OVER},
        {{.now = T + 3700, .max_job_seconds = 3600}, T, false, false, STEP_MAY_RUN},
        {{.now = T + 4000, .max_job_seconds = 3600}, T, false, false, STEP_IS_OVER},
        {{.now = T + 1100, .run_ended_at = T + 1000}, T, false, false, STEP_IS_ENDING},
        {{.now = T + 1400, .run_ended_at = T + 1000}, T, false, false, STEP_IS_OVER},
        {{.now = T + 1100}, T + 10, true, false, STEP_IS_ENDING},
        {{.now = T + 1400}, T + 10, true, false, STEP_IS_OVER},
        /* It began after the batch step closed, so it is of a later run. */
        {{.now = T + 1e8}, T + 2000, true, false, STEP_MAY_RUN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct ending_evidence evidence = cases[i].evidence;
        struct step_trace step = open_step(cases[i].started);
        step.recorder_has_ended = cases[i].recorder_has_ended;
        ending_note_change(&evidence, step.written);
        if (cases[i].has_closed_batch) {
            ending_note_change(&evidence, closed_batch.written);
            ending_note_trace(&evidence, "batch", &closed_batch);
        }
        CU_ASSERT_EQUAL(step_ending_of(&evidence, &step), cases[i].ending);
    }
}

CU_TestInfo suite_tests[] = {TEST(a_step_is_over_only_on_evidence), CU_TEST_INFO_NULL};
