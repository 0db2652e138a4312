#include "h5tools/base/human.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/parse.h"
#include "test/unit/suite.h"

#include <math.h>
#include <string.h>

static struct error error;

static void whole_numbers_are_digits_within_bounds(void)
{
    uint64_t value = 0;
    CU_ASSERT(parse_unsigned("007", 1, 7, &value, &error) && value == 7);
    CU_ASSERT(parse_unsigned("18446744073709551615", 0, UINT64_MAX, &value, &error));
    CU_ASSERT_EQUAL(value, UINT64_MAX);
    static const char *const wrong[] = {
        "", "0", "-1", "+1", " 1", "1 ", "1.0", "0x1", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(parse_unsigned(wrong[i], 1, UINT64_MAX, &value, &error));
    CU_ASSERT_FALSE(parse_unsigned("8", 1, 7, &value, &error));
    CU_ASSERT_STRING_EQUAL(error.message, "'8' is not between 1 and 7");
}

static void numbers_are_finite_and_decimal(void)
{
    double value = 0;
    CU_ASSERT(parse_number("-1.5e3", &value, &error) && value == -1500);
    CU_ASSERT(parse_number(".25", &value, &error) && value == 0.25);
    static const char *const wrong[] = {"", ".", "nan", "inf", "1e999", "0x10", "1,5", " 1", "1e"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(parse_number(wrong[i], &value, &error));
}

struct example {
    const char *text;
    uint64_t value;
};

static void durations_have_units(void)
{
    static const struct example right[] = {{"90s", 90},    {"30m", 1800}, {"12H", 43200},
                                           {"7d", 604800}, {"0", 0},      {"1.5h", 5400}};
    static const char *const wrong[] = {"", "m", "-1s", "1w", "1e3", "1h30m", "99999999999999999d"};
    uint64_t seconds = 0;
    for (size_t i = 0; i < COUNT_OF(right); i++)
        CU_ASSERT(parse_duration(right[i].text, &seconds, &error) && seconds == right[i].value);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(parse_duration(wrong[i], &seconds, &error));
}

static void sizes_are_powers_of_1024(void)
{
    static const struct example right[] = {
        {"4096", 4096}, {"64k", 65536}, {"1.5 MiB", 1572864}, {"2GB", UINT64_C(2) << 30}};
    static const char *const wrong[] = {"", "K", "-1", "1X", "0x10", "9999999999T"};
    uint64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(right); i++)
        CU_ASSERT(parse_byte_size(right[i].text, &bytes, &error) && bytes == right[i].value);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(parse_byte_size(wrong[i], &bytes, &error));
}

static void dates_are_local_unless_they_name_a_zone(void)
{
    static const struct example right[] = {
        {"2024-03-01", 1709247600},           {"20240301", 1709247600},
        {"2024-07-01", 1719784800},           {"2024-03-01 01:00", 1709251200},
        {"2024-03-01_01:00:07", 1709251207},  {"2024-03-01T00:00:00.250Z", 1709251200},
        {"20240301T053000+0530", 1709251200}, {"2024-02-29T19:00-05:00", 1709251200}};
    static const char *const wrong[] = {
        "",          "24-03-01",   "2023-02-29",       "2024-00-10",        "2024-3-1",
        "2024-0301", "01/02/2024", "2024-03-01T25:00", "2024-03-01T10:00x", "2024-03-01T"};
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    int64_t epoch = 0;
    for (size_t i = 0; i < COUNT_OF(right); i++)
        CU_ASSERT(parse_date(right[i].text, &epoch, &error) && epoch == (int64_t)right[i].value);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CU_ASSERT_FALSE(parse_date(wrong[i], &epoch, &error));
}

static void printed_dates_read_back(void)
{
    setenv("TZ", "NST3:30", 1);
    CU_ASSERT_STRING_EQUAL(human_date(1709251200).text, "2024-02-29T20:30:00-03:30");
    CU_ASSERT_STRING_EQUAL(human_date(INT64_MAX).text, "unknown");
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        const int64_t epoch = (int64_t)(next_random(&seed) >> 30);
        int64_t read = -1;
        CU_ASSERT(parse_date(human_date(epoch).text, &read, &error) && read == epoch);
    }
}

static void sizes_and_durations_print_briefly(void)
{
    CU_ASSERT_STRING_EQUAL(human_size(512).text, "512 B");
    CU_ASSERT_STRING_EQUAL(human_size(1536).text, "1.50 KiB");
    CU_ASSERT_STRING_EQUAL(human_size(1048575).text, "1.00 MiB");
    CU_ASSERT_STRING_EQUAL(human_size(455.2 * 1048576).text, "455 MiB");
    CU_ASSERT_STRING_EQUAL(human_size((double)NAN).text, "unknown");
    CU_ASSERT_STRING_EQUAL(human_duration(59.6).text, "1m 00s");
    CU_ASSERT_STRING_EQUAL(human_duration(7380).text, "2h 03m");
    CU_ASSERT_STRING_EQUAL(human_duration(273600).text, "3d 04h");
    CU_ASSERT_STRING_EQUAL(human_duration(-1).text, "unknown");
}

CU_TestInfo suite_tests[] = {
    TEST(whole_numbers_are_digits_within_bounds),
    TEST(numbers_are_finite_and_decimal),
    TEST(durations_have_units),
    TEST(sizes_are_powers_of_1024),
    TEST(dates_are_local_unless_they_name_a_zone),
    TEST(printed_dates_read_back),
    TEST(sizes_and_durations_print_briefly),
    CU_TEST_INFO_NULL,
};
