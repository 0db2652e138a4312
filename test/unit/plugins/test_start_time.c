#include "plugins/slurm/start_time.h"
#include "test/unit/suite.h"

#include <stdlib.h>

static void the_second_is_found_on_any_day_and_in_either_hour_of_autumn(void)
{
    static const struct {
        const char *text;
        time_t second;
    } cases[] = {
        {"Thu Dec 31 23:59:59 2026", 1798757999},
        {"Fri Jan 01 00:00:00 2027", 1798758000}, /* Unlike ctime(), Slurm pads with a zero. */
        {"Sun Oct 25 02:30:00 2026", 1792888200},
        {"Sun Oct 25 02:30:00 2026", 1792891800},
    };
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const time_t second = cases[i].second;
        time_t found = 0;
        CU_ASSERT(find_start_time(cases[i].text, second - 2, second + 2, &found));
        CU_ASSERT_EQUAL(found, second);
        CU_ASSERT_FALSE(find_start_time(cases[i].text, second + 1, second + 2, &found));
    }
}

static void another_form_of_text_is_refused(void)
{
    time_t found = 0;
    CU_ASSERT_FALSE(find_start_time("1970-01-01T00:00:00", 0, 86400, &found));
}

CU_TestInfo suite_tests[] = {
    TEST(the_second_is_found_on_any_day_and_in_either_hour_of_autumn),
    TEST(another_form_of_text_is_refused),
    CU_TEST_INFO_NULL,
};
