#include "h5tools/analysis/basis.h"
#include "h5tools/analysis/outcome.h"
#include "test/unit/suite.h"

#include <stdio.h>

static void a_total_counts_unless_the_samples_know_better(void)
{
    /* Of a job that held 4 CPUs for 100 s. */
    static const struct {
        double total;
        struct cpu_samples samples;
        struct cpu_total expected;
    } cases[] = {
        {0, {50, 60, false, false}, {BASIS_SAMPLED, NAN, false}},
        {0, {NAN, NAN, false, false}, {BASIS_NONE, NAN, false}},
        {300, {1, 2, false, false}, {BASIS_MEASURED, 300, false}},
        {300, {NAN, NAN, false, false}, {BASIS_MEASURED, 300, false}},
        {300, {1, 2, false, true}, {BASIS_SAMPLED, 300, false}},
        {300, {1, 2, true, false}, {BASIS_SAMPLED, NAN, false}},
        {10, {50, 60, false, false}, {BASIS_SAMPLED, NAN, false}},
        {410, {1, 2, false, false}, {BASIS_MEASURED, 410, false}},
        {18400, {390, 400, false, false}, {BASIS_SAMPLED, NAN, true}},
        {18400, {NAN, NAN, false, false}, {BASIS_NONE, NAN, true}},
        {800, {700, 790, false, false}, {BASIS_MEASURED, 800, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct job_facts facts = {
            .cpus = 4, .elapsed = 100, .cpu_microseconds = (int64_t)(cases[i].total * 1e6)};
        const struct cpu_total total = measured_cpu_time(&facts, NAN, cases[i].samples);
        CU_ASSERT_EQUAL(total.basis, cases[i].expected.basis);
        CU_ASSERT_EQUAL(or_zero(total.seconds), or_zero(cases[i].expected.seconds));
        CU_ASSERT_EQUAL(total.is_impossible, cases[i].expected.is_impossible);
    }
    /* A recorded total holds for a killed job too, unless accounting or the samples have more. */
    const struct job_facts facts = {.cpus = 4, .elapsed = 100, .cpu_microseconds = 50000000};
    const struct cpu_samples killed = {10, 10, false, true};
    CU_ASSERT_EQUAL(measured_cpu_time(&facts, 200, killed).basis, BASIS_MEASURED);
    CU_ASSERT_EQUAL(measured_cpu_time(&facts, 200, killed).seconds, 200);
    CU_ASSERT_EQUAL(measured_cpu_time(&facts, 20, killed).seconds, 50);
    CU_ASSERT_EQUAL(measured_cpu_time(&facts, 5, killed).basis, BASIS_SAMPLED);
}

static void a_run_ends_as_the_worst_of_its_job_and_steps(void)
{
    static const struct {
        const char *state, *step_state;
        bool ended_over_limit;
        enum run_outcome expected;
    } cases[] = {
        {"", "", true, OUTCOME_UNKNOWN},
        {"RUNNING", "", false, OUTCOME_UNKNOWN},
        {"COMPLETED", "", true, OUTCOME_COMPLETED},
        {"COMPLETED", "FAILED", false, OUTCOME_FAILED},
        {"COMPLETED", "TIMEOUT", false, OUTCOME_KILLED},
        {"COMPLETED", "CANCELLED", true, OUTCOME_PROBABLY_OUT_OF_MEMORY},
        {"FAILED", "", true, OUTCOME_PROBABLY_OUT_OF_MEMORY},
        {"NODE_FAIL", "", false, OUTCOME_KILLED},
        {"TIMEOUT", "CANCELLED", true, OUTCOME_TIMEOUT},
        {"FAILED", "OUT_OF_MEMORY", false, OUTCOME_OUT_OF_MEMORY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job_facts facts = {0};
        snprintf(facts.state, sizeof facts.state, "%s", cases[i].state);
        snprintf(facts.step_state, sizeof facts.step_state, "%s", cases[i].step_state);
        CU_ASSERT_EQUAL(outcome_of(&facts, cases[i].ended_over_limit), cases[i].expected);
    }
}

static void running_time_stands_still_in_each_pause(void)
{
    struct pause both[] = {{{100, 150}, 50}, {{160, 1160}, 1050}};
    const struct pauses pauses = {.all = {both, COUNT_OF(both), COUNT_OF(both)}};
    static const int64_t times[][2] = {{0, 0}, {100, 100}, {151, 101}, {160, 110}, {1200, 150}};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        CU_ASSERT_EQUAL(running_time(&pauses, times[i][0]), times[i][1]);
        CU_ASSERT_EQUAL(clock_time(&pauses, times[i][1]), times[i][0]);
    }
    CU_ASSERT_EQUAL(running_time(&pauses, 500), 110);
    CU_ASSERT_EQUAL(pauses_seconds(&pauses), 1050);
}

CU_TestInfo suite_tests[] = {TEST(a_total_counts_unless_the_samples_know_better),
                             TEST(a_run_ends_as_the_worst_of_its_job_and_steps),
                             TEST(running_time_stands_still_in_each_pause), CU_TEST_INFO_NULL};
