#include "h5tools/output/numbers.h"
#include "test/unit/suite.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TRIALS 100000

static bool prints_unsigned(uint64_t value)
{
    char ours[NUMBER_ROOM], theirs[NUMBER_ROOM];
    *spell_unsigned(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64, value);
    return strcmp(ours, theirs) == 0;
}

static bool prints_signed(int64_t value)
{
    char ours[NUMBER_ROOM], theirs[NUMBER_ROOM];
    *spell_signed(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRId64, value);
    return strcmp(ours, theirs) == 0;
}

static bool prints_fixed(double value)
{
    char ours[NUMBER_ROOM], theirs[NUMBER_ROOM];
    *spell_fixed(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%f", value);
    return strcmp(ours, theirs) == 0;
}

static bool prints_fixed_around(double value)
{
    return prints_fixed(value) && prints_fixed(-value) && prints_fixed(nextafter(value, 0)) &&
           prints_fixed(nextafter(value, HUGE_VAL));
}

static double random_bits(uint64_t *seed)
{
    const uint64_t bits = next_random(seed);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t random_size(uint64_t *seed)
{
    const uint64_t shift = next_random(seed) % 64;
    return next_random(seed) >> shift;
}

static void integers_match_printf(void)
{
    for (uint64_t power = 1, digits = 1; digits <= 20; power *= 10, digits++)
        CU_ASSERT(prints_unsigned(power - 1) && prints_unsigned(power));
    CU_ASSERT(prints_unsigned(UINT64_MAX) && prints_signed(INT64_MIN) && prints_signed(0));
    for (uint64_t half = 0; half < 10000; half++)
        CU_ASSERT_FATAL(prints_unsigned(half) && prints_unsigned(half * 10000 + 9999));
    uint64_t seed = 1;
    for (int i = 0; i < TRIALS; i++) {
        const uint64_t value = random_size(&seed);
        CU_ASSERT_FATAL(prints_unsigned(value) && prints_signed((int64_t)~value));
    }
}

static void doubles_match_printf(void)
{
    const double edges[] = {0,       0.0000005, 0.9999995, 99999999.9999995, 0x1p53,   0x1p63,
                            DBL_MAX, DBL_MIN,   HUGE_VAL,  (double)NAN,      0x1p-1074};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        CU_ASSERT(prints_fixed_around(edges[i]));
    uint64_t seed = 2;
    for (int i = 0; i < TRIALS; i++) {
        const double whole = (double)random_size(&seed);
        CU_ASSERT_FATAL(prints_fixed(ldexp(whole, -(i % 70))));
        CU_ASSERT_FATAL(i % 20 != 0 || prints_fixed(random_bits(&seed)));
    }
}

static void ties_round_as_in_printf(void)
{
    /* Odd multiples of 1/128 lie exactly between two millionths. */
    for (int i = 0; i < 1024; i++)
        CU_ASSERT_FATAL(prints_fixed_around(i / 128.0));
    for (int i = 0; i < 1000000; i += 23)
        CU_ASSERT_FATAL(prints_fixed_around((i + 0.5) / 1e6));
}

static void exact_text_is_short(void)
{
    const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},
                 {-0.0, "-0"},
                 {100, "100"},
                 {0.07, "0.07"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {1.0 / 3, "0.3333333333333333"},
                 {0x1p-20, "9.5367431640625e-07"},
                 {1798199223000, "1798199223000"},
                 {1e300, "1e+300"},
                 {-HUGE_VAL, "-inf"},
                 {(double)NAN, "nan"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[NUMBER_ROOM];
        *spell_exact(text, cases[i].value) = '\0';
        CU_ASSERT_STRING_EQUAL(text, cases[i].text);
    }
}

static void exact_text_reads_back(void)
{
    uint64_t seed = 3;
    for (int i = 0; i < TRIALS; i++) {
        const double whole = (double)random_size(&seed);
        const double values[] = {random_bits(&seed), whole / 1e6, whole / 100, whole / 0x1p20};
        const double value = values[i % 4];
        char text[NUMBER_ROOM];
        *spell_exact(text, value) = '\0';
        CU_ASSERT_FATAL(isnan(value) || strtod(text, NULL) == value);
    }
}

CU_TestInfo suite_tests[] = {TEST(integers_match_printf),   TEST(doubles_match_printf),
                             TEST(ties_round_as_in_printf), TEST(exact_text_is_short),
                             TEST(exact_text_reads_back),   CU_TEST_INFO_NULL};
