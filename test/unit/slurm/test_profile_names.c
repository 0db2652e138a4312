#include "h5tools/base/memory.h"
#include "h5tools/base/name_list.h"
#include "h5tools/job/listing.h"
#include "h5tools/slurm/node_list.h"
#include "h5tools/slurm/node_ranges.h"
#include "test/unit/suite.h"

#include <string.h>

static void node_step_names_split(void)
{
    static const struct {
        const char *path;
        uint32_t job;
        const char *step, *node;
    } cases[] = {{"7_0_n1.h5", 7, "0", "n1"},
                 {"/a_b/c.d/42_batch_gpu_a-1.site.org.h5", 42, "batch", "gpu_a-1.site.org"},
                 {"1_4294967292_n.h5", 1, "-4", "n"},
                 {"4294967295_4294967290_3_4.h5", UINT32_MAX, "-6", "3_4"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct node_step_name name;
        CU_ASSERT_FATAL(node_step_name_parse(cases[i].path, &name));
        CU_ASSERT_EQUAL(name.job, cases[i].job);
        CU_ASSERT_STRING_EQUAL(name.step.text, cases[i].step);
        CU_ASSERT_EQUAL(name.node_length, strlen(cases[i].node));
        CU_ASSERT_NSTRING_EQUAL(name.node, cases[i].node, name.node_length);
    }
}

static void other_names_are_passed_over(void)
{
    static const char *const names[] = {
        "",           ".h5",       "1_0_.h5",      "1_0.h5",  "job_1.h5",          "1_0_n.h5.bak",
        "1_x_n.h5",   "-1_0_n.h5", "1__n.h5",      "_0_n.h5", "4294967296_0_n.h5", "1_0_n.h5/",
        "job_1_0.h5", "job_.h5",   "job_1.bak1.h5"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct node_step_name name;
        uint32_t job = 0;
        CU_ASSERT_FALSE(node_step_name_parse(names[i], &name));
        CU_ASSERT_EQUAL(job_file_name_parse(names[i], &job), strcmp(names[i], "job_1.h5") == 0);
    }
}

static void selections_hold_exactly_what_was_asked(void)
{
    struct job_selection jobs;
    struct error error;
    CU_ASSERT_FATAL(job_selection_parse("3.1,5,3.batch,6.extern", &jobs, &error));
    CU_ASSERT(job_selection_contains(&jobs, 3, "1") && job_selection_contains(&jobs, 3, "batch"));
    CU_ASSERT(job_selection_contains(&jobs, 5, "9") && job_selection_contains(&jobs, 6, "-4"));
    CU_ASSERT(job_selection_contains(&jobs, 3, NULL));
    CU_ASSERT_FALSE(job_selection_contains(&jobs, 3, "0") ||
                    job_selection_contains(&jobs, 3, "10"));
    CU_ASSERT_FALSE(job_selection_contains(&jobs, 4, NULL));
    CU_ASSERT(job_selection_is_first(&jobs, 1) && !job_selection_is_first(&jobs, 2));
    job_selection_free(&jobs);

    CU_ASSERT(step_list_contains("0,extern", "-4") && step_list_contains(NULL, "7"));
    CU_ASSERT_FALSE(step_list_contains("10,batch", "1"));
    CU_ASSERT_FALSE(step_list_check("0,", &error) || step_list_check("first", &error));
}

static void wrong_selections_say_why(void)
{
    static const char *const cases[][2] = {
        {"1_0", "Job array IDs not supported"}, {"2,1+0", "Het job IDs not supported"},
        {"1a", "Failed to parse job ID"},       {"", "Failed to parse job ID"},
        {"1,", "Failed to parse job ID"},       {"1.", "Failed to parse job ID"},
        {"0", "Failed to parse job ID"},        {"4294967296", "Failed to parse job ID"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job_selection jobs;
        struct error error;
        CU_ASSERT_FALSE_FATAL(job_selection_parse(cases[i][0], &jobs, &error));
        CU_ASSERT_NSTRING_EQUAL(error.message, cases[i][1], strlen(cases[i][1]));
    }
}

static void name_lists_sort_as_sh5util_does(void)
{
    static const char *const names[] = {"2", "batch", "10", "2", "-4", "1", "3", "4", "10"};
    struct name_list list = {0};
    struct error error;
    CU_ASSERT_STRING_EQUAL(name_list_phrase(&list, "step", "steps").text, "no steps");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CU_ASSERT(name_list_append(&list, names[i], &error));
    name_list_sort(&list);
    CU_ASSERT(name_list_insert(&list, "0", &error) && name_list_insert(&list, "3", &error));
    CU_ASSERT_STRING_EQUAL(name_list_phrase(&list, "step", "steps").text,
                           "steps -4, 0, 1, 10, 2, 3 and 2 more");
    name_list_free(&list);
}

static void nodes_fold_into_ranges(void)
{
    const char *names[] = {"n10", "gpu7", "n9", "login", "n8", "n", "e0102", "e0105", "e0103"};
    char *const text = node_ranges(names, COUNT_OF(names));
    CU_ASSERT_STRING_EQUAL(text, "e[0102-0103,0105],gpu7,login,n,n[8-10]");
    free(text);
}

static void folded_nodes_are_the_same_nodes(void)
{
    enum {
        CANDIDATES = 220
    };
    char candidates[CANDIDATES][8];
    for (int i = 0; i < CANDIDATES; i++)
        snprintf(candidates[i], sizeof *candidates, "n%0*d",
                 i < 110   ? 1
                 : i < 210 ? 3
                           : 2,
                 i < 210 ? i % 110 : i - 210);
    uint64_t seed = 1;
    for (int trial = 0; trial < 50; trial++) {
        const char *names[CANDIDATES];
        bool chosen[CANDIDATES];
        size_t count = 0;
        for (int i = 0; i < CANDIDATES; i++)
            if ((chosen[i] = next_random(&seed) % 4 != 0))
                names[count++] = candidates[i];
        char *const text = node_ranges(names, count);
        struct error error;
        CU_ASSERT_FATAL(node_list_check(text, NULL, &error));
        for (int i = 0; i < CANDIDATES; i++)
            CU_ASSERT_EQUAL(node_list_contains(text, candidates[i]), chosen[i]);
        free(text);
    }
}

CU_TestInfo suite_tests[] = {TEST(node_step_names_split),
                             TEST(other_names_are_passed_over),
                             TEST(selections_hold_exactly_what_was_asked),
                             TEST(wrong_selections_say_why),
                             TEST(name_lists_sort_as_sh5util_does),
                             TEST(nodes_fold_into_ranges),
                             TEST(folded_nodes_are_the_same_nodes),
                             CU_TEST_INFO_NULL};
