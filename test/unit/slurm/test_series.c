#include "h5tools/base/memory.h"
#include "h5tools/slurm/fields.h"
#include "h5tools/slurm/series.h"
#include "test/unit/suite.h"

#include <math.h>

static void series_take_the_documented_names(void)
{
    static const char *const cases[][3] = {
        {"Task", "Tasks", ""},     {"TASKS", "Tasks", ""},     {"Task_3", "Tasks", "3"},
        {"task-03", "Tasks", "3"}, {"Tasks_0", "Tasks", "0"},  {"lustre", "Filesystem", ""},
        {"Task_", "Task_", ""},    {"Task_3x", "Task_3x", ""}, {"Energy_1", "Energy_1", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct series_choice choice = series_choose(cases[i][0]);
        CU_ASSERT_STRING_EQUAL(choice.series, cases[i][1]);
        CU_ASSERT_STRING_EQUAL(choice.task, cases[i][2]);
    }
    const struct series_choice third = series_choose("Task_3"), none = series_choose("");
    CU_ASSERT(series_choice_matches(&third, "Tasks", "3"));
    CU_ASSERT_FALSE(series_choice_matches(&third, "Tasks", "30"));
    CU_ASSERT_FALSE(series_choice_matches(&none, "Tasks", "3"));
}

static void items_take_the_documented_names(void)
{
    static const char *const cases[][2] = {
        {"CPU_Time", "CPUTime"},      {"VM_Size", "VMSize"},
        {"Read_Megabytes", "ReadMB"}, {"Megabytes_Write", "WriteMB"},
        {"Packets_In", "PacketsIn"},  {"Megabytes_In", "InMB"},
        {"power", "NodePower"},       {"rss", "RSS"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT(item_match(cases[i][0], cases[i][1]) > 0);
    CU_ASSERT(item_match("power", "Power") > item_match("power", "NodePower"));
    CU_ASSERT(item_match("power", "NodePower") > item_match("power", "GPU0Power"));
    CU_ASSERT_EQUAL(item_match("CPU", "CPUTime"), 0);
}

static void garbage_is_not_plausible(void)
{
    const struct field_meaning memory = field_meaning(SERIES_TASKS, "GPUMemMB");
    CU_ASSERT(value_is_plausible(&memory, 0) && value_is_plausible(&memory, 81920));
    const double garbage[] = {17592186044415, 1.8e19, -1, (double)NAN};
    for (size_t i = 0; i < COUNT_OF(garbage); i++)
        CU_ASSERT_FALSE(value_is_plausible(&memory, garbage[i]));
    CU_ASSERT_EQUAL(field_meaning(SERIES_TASKS, "ReadMB").role, ROLE_AMOUNT);
    CU_ASSERT_EQUAL(field_meaning(SERIES_FILESYSTEM, "ReadMB").role, ROLE_AMOUNT_OR_TOTAL);
    CU_ASSERT_STRING_EQUAL(field_meaning(SERIES_ENERGY, "GPU3Power").unit, "W");
}

static void swapped_network_fields_are_recognised(void)
{
    const struct network_traffic usual = network_traffic(1024, 1);
    const struct network_traffic sysfs = network_traffic(1 << 20, 1024.0 / 65536);
    CU_ASSERT(usual.megabytes == 1 && usual.packets == 1024);
    CU_ASSERT(sysfs.megabytes == 1 && sysfs.packets == 1024);
}

CU_TestInfo suite_tests[] = {TEST(series_take_the_documented_names),
                             TEST(items_take_the_documented_names), TEST(garbage_is_not_plausible),
                             TEST(swapped_network_fields_are_recognised), CU_TEST_INFO_NULL};
