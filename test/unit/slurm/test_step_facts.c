#include "h5tools/base/memory.h"
#include "h5tools/slurm/step_names.h"
#include "h5tools/slurm/submit_line.h"
#include "test/unit/suite.h"

#include <stdio.h>
#include <string.h>

static void only_the_options_before_the_script_count(void)
{
    static const struct {
        const char *line;
        int64_t cpus_per_task;
        bool sets_cpu_memory, has_no_script;
    } cases[] = {
        {"", 0, false, false},
        {"sbatch job.sh", 0, false, false},
        {"sbatch -c4 job.sh", 4, false, false},
        {"sbatch -J name -c 4 --mem-per-cpu 1G job.sh", 4, true, false},
        {"sbatch --job-name x --cpus-per-task=12 --mem-per-cpu=1G job.sh", 12, true, false},
        {"sbatch job.sh -c 4 --mem-per-cpu=1G", 0, false, false},
        {"sbatch --exclusive job.sh -c 4", 0, false, false},
        {"sbatch -n4 --wrap srun -c 2 work", 0, false, true},
        {"sbatch --mem=1G --wrap=srun --mem-per-cpu=1G work", 0, false, true},
        {"/usr/bin/srun -c2 bash -c work", 2, false, true},
        {"srun bash -c 7z", 0, false, true},
        {"sbatch -c 99999999999999999999 -c", 0, false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct submit_options options = submit_line_read(cases[i].line);
        CU_ASSERT_EQUAL(options.cpus_per_task, cases[i].cpus_per_task);
        CU_ASSERT_EQUAL(options.sets_cpu_memory, cases[i].sets_cpu_memory);
        CU_ASSERT_EQUAL(options.has_no_script, cases[i].has_no_script);
    }
}

static void steps_in_a_row_share_a_line(void)
{
    static const char *const steps[][2] = {{"batch", "batch"}, {"0", "a b"}, {"1", "a b"},
                                           {"2", "a b"},       {"3", ""},    {"4", "a b"},
                                           {"5", "orted"}};
    struct job_facts facts = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        step_names_add(&facts, steps[i][0], steps[i][1]);
    CU_ASSERT_STRING_EQUAL(facts.step_names, "0-2 a b\n4 a b\n5 orted");
    for (size_t i = 1; i < COUNT_OF(steps); i++)
        CU_ASSERT_STRING_EQUAL(step_name_of(&facts, steps[i][0]).text, steps[i][1]);
    CU_ASSERT_STRING_EQUAL(step_name_of(&facts, "batch").text, "");
}

static void a_step_past_the_room_has_no_name_and_none_has_a_wrong_one(void)
{
    struct job_facts facts = {0};
    char step[16];
    for (int i = 0; i < 1000; i++) {
        snprintf(step, sizeof step, "%d", i);
        step_names_add(&facts, step, i % 2 ? "odd" : "even");
    }
    for (int i = 0; i < 1000; i++) {
        snprintf(step, sizeof step, "%d", i);
        const struct step_label name = step_name_of(&facts, step);
        CU_ASSERT(strcmp(name.text, i % 2 ? "odd" : "even") == 0 || (i > 50 && !*name.text));
    }
}

CU_TestInfo suite_tests[] = {
    TEST(only_the_options_before_the_script_count), TEST(steps_in_a_row_share_a_line),
    TEST(a_step_past_the_room_has_no_name_and_none_has_a_wrong_one), CU_TEST_INFO_NULL};
