#include "h5tools/base/memory.h"
#include "h5tools/job/programs.h"
#include "plugins/slurm/cgroup.h"
#include "plugins/slurm/measurements.h"
#include "test/unit/suite.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void put(const struct cgroup *cgroup, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/memory.%s", cgroup->folder, name);
    FILE *const file = text ? fopen(path, "w") : NULL;
    CU_ASSERT(file ? fputs(text, file) >= 0 && fclose(file) == 0 : unlink(path) == 0);
}

static void a_cgroups_peak_leaves_out_its_cache(void)
{
    static const struct {
        const char *mark, *stat;
        int64_t expected;
    } looks[] = {
        {"100", "anon 90\nfile 10\nshmem 0\n", 90},
        {"900", "anon 90\nfile 800\nshmem 0\nslab_reclaimable 10\n", 90}, /* It read a file. */
        {"2110", "anon 90\nfile 0\nshmem 0\n", 1300}, /* A peak has come and gone. */
        {"2110", "anon 90\nfile 250\nshmem 200\ninactive_anon 7\n", 290},
    };
    struct cgroup cgroup = {.folder = "/tmp/h5prof-cgroup-XXXXXX"};
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(cgroup.folder));
    CU_ASSERT_EQUAL(cgroup_look(&cgroup), -1);
    for (size_t i = 0; i < COUNT_OF(looks); i++) {
        put(&cgroup, "peak", looks[i].mark);
        put(&cgroup, "stat", looks[i].stat);
        CU_ASSERT_EQUAL(cgroup_look(&cgroup), looks[i].expected);
    }
    put(&cgroup, "events", "oom 5\noom_kill 2\noom_group_kill 1\n");
    CU_ASSERT_EQUAL(cgroup_count_kills(&cgroup), 2);
    put(&cgroup, "peak", NULL);
    put(&cgroup, "stat", NULL);
    put(&cgroup, "events", NULL);
    rmdir(cgroup.folder);
}

static void a_task_ends_as_slurm_would_say(void)
{
    static const struct {
        struct task_end end;
        const char *expected;
    } cases[] = {
        {{0, false, false, 1000, 1000}, "COMPLETED"},
        {{W_EXITCODE(3, 0), false, false, 900, 1000}, "FAILED"},
        {{SIGTERM, false, false, 900, 1000}, "CANCELLED"},
        {{SIGTERM, false, false, 1020, 0}, "CANCELLED"},
        {{SIGTERM, false, false, 1020, 1000}, "TIMEOUT"},
        {{0, true, false, 1020, 1000}, "TIMEOUT"},
        {{0, false, true, 900, 1000}, "OUT_OF_MEMORY"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT_STRING_EQUAL(end_state_name(end_state_of(cases[i].end)), cases[i].expected);
}

static void a_full_list_keeps_the_costliest_programs_and_the_sum(void)
{
    static struct programs programs;
    int64_t sum = 0;
    for (int64_t i = 0; i < 1000; i++) {
        struct program_use use = {.cpu_microseconds = i % 100 == 7 ? 1000000 : 10};
        snprintf(use.name, sizeof use.name, "p%d", (int)(i % 100));
        programs_add(&programs, &use, (struct span){100 + 3 * i, 101 + 3 * i});
        sum += use.cpu_microseconds;
    }
    programs_sort(&programs);
    CU_ASSERT_EQUAL(programs.count, MOST_PROGRAMS);
    CU_ASSERT_STRING_EQUAL(programs.items[0].use.name, "p7");
    CU_ASSERT_EQUAL(programs.items[0].span_count, 10);
    CU_ASSERT_STRING_EQUAL(programs.items[1].use.name, OTHER_PROGRAMS);
    CU_ASSERT_EQUAL(programs.items[1].span_count, MOST_PROGRAM_SPANS);
    for (size_t i = 0; i < programs.count; i++)
        sum -= programs.items[i].use.cpu_microseconds;
    CU_ASSERT_EQUAL(sum, 0);
}

CU_TestInfo suite_tests[] = {
    TEST(a_cgroups_peak_leaves_out_its_cache), TEST(a_task_ends_as_slurm_would_say),
    TEST(a_full_list_keeps_the_costliest_programs_and_the_sum), CU_TEST_INFO_NULL};
