/* Each kind of structure in a profile is found: a column that has it costs what it should. */
#include "filter/column/floats.h"
#include "test/unit/codec_support.h"
#include "test/unit/suite.h"

#include <stdlib.h>

#define ROWS 2000U
#define MOST_COLUMNS 3U

static uint64_t cells[MOST_COLUMNS][ROWS];
static uint64_t random_state = 1;

static uint64_t noise(unsigned bits)
{
    return next_random(&random_state) >> (64 - bits);
}

/* `kinds` has an f for each float column. */
static size_t encoded_size(const char *kinds, size_t count)
{
    static uint8_t raw[sizeof cells];
    struct prof_field fields[MOST_COLUMNS];
    for (size_t column = 0; column < count; column++) {
        fields[column] = (struct prof_field){.kind = kinds[column] == 'f' ? PROF_FIELD_FLOAT
                                                                          : PROF_FIELD_UNSIGNED,
                                             .width = 8,
                                             .count = 1};
        for (size_t row = 0; row < ROWS; row++)
            prof_store_le64(raw + 8 * (row * count + column), cells[column][row]);
    }
    const struct prof_layout layout = {
        .fields = fields, .field_count = (uint32_t)count, .rank = 1, .dims = {ROWS}};
    const struct encoded encoded = encode_on_all_paths(&layout, raw, 8 * count * ROWS);
    free(encoded.bytes);
    return encoded.size;
}

/* The bits a row that the last column adds. */
static double last_column_bits(const char *kinds)
{
    const size_t count = strlen(kinds), before = count > 1 ? encoded_size(kinds, count - 1) : 0;
    return 8.0 * (double)(encoded_size(kinds, count) - before) / ROWS;
}

static void an_offset_column_is_free(void)
{
    for (size_t row = 0; row < ROWS; row++) {
        cells[0][row] = 2 * row + noise(1);
        cells[1][row] = cells[0][row] + 1700000000;
    }
    CU_ASSERT(last_column_bits("uu") < 0.04);
}

static void a_scaled_column_costs_its_noise(void)
{
    for (size_t row = 0; row < ROWS; row++) {
        cells[0][row] = noise(12);
        cells[1][row] = cells[0][row] * 3 / 2 + noise(4);
    }
    CU_ASSERT(last_column_bits("uu") < 4.6);
}

static void make_rates(double (*store)(double))
{
    for (size_t row = 0; row < ROWS; row++) {
        const uint64_t interval = 29 + noise(2);
        const double seconds = (double)noise(15) / 1000;
        cells[0][row] = row ? cells[0][row - 1] + interval : 0;
        cells[1][row] = prof_bits_of(seconds);
        cells[2][row] = prof_bits_of(store((100.0 * seconds) / (double)interval));
    }
}

static double to_six_decimals(double value)
{
    return rint(value * 1e6) / 1e6;
}

static void a_rate_is_free_even_after_a_trip_through_text(void)
{
    make_rates(fabs);
    CU_ASSERT(last_column_bits("uff") < 0.08);
    make_rates(to_six_decimals);
    CU_ASSERT(last_column_bits("uff") < 0.3);
}

static void quotients_cost_their_integers(void)
{
    static const double divisors[] = {1, 100, 1000, 1e6, 1048576};
    for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++) {
        for (size_t row = 0; row < ROWS; row++)
            cells[0][row] =
                prof_bits_of(row % 400 == 7 ? (double)NAN : (double)noise(10) / divisors[i]);
        CU_ASSERT(last_column_bits("f") < 10.3);
    }
}

static void differences_of_rounded_totals_cost_their_integers(void)
{
    static const double starts[] = {0, 37, 1234567};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        double total = starts[i];
        for (size_t row = 0; row < ROWS; row++) {
            const double before = total;
            total += (double)(90 + noise(3));
            cells[0][row] = prof_bits_of(total / 100 - before / 100);
        }
        CU_ASSERT(last_column_bits("f") < 3.3);
    }
}

static void steady_steps_of_a_rounded_total_are_free(void)
{
    for (size_t row = 0; row < ROWS; row++) {
        const double total = (double)(3000000 + 37 * row);
        cells[0][row] = prof_bits_of((total + 37) / 100 - total / 100);
    }
    CU_ASSERT(last_column_bits("f") < 0.1);
}

static void multiples_cost_their_quotients_despite_exceptions(void)
{
    static const uint64_t divisors[] = {4096, 1000, 77};
    for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++) {
        for (size_t row = 0; row < ROWS; row++)
            cells[0][row] = noise(8) * divisors[i] + (row % 100 == 5 ? noise(6) : 0);
        CU_ASSERT(last_column_bits("u") < 8.4);
    }
}

static void a_few_large_values_cost_their_index(void)
{
    for (size_t row = 0; row < ROWS; row++)
        cells[0][row] = next_random(&(uint64_t){noise(3)});
    CU_ASSERT(last_column_bits("u") < 3.4);
}

static void a_cycle_costs_its_noise(void)
{
    for (size_t row = 0; row < ROWS; row++)
        cells[0][row] = row % 3 * 20000 + noise(10);
    CU_ASSERT(last_column_bits("u") < 11.5);
}

static void each_phase_costs_its_own_noise(void)
{
    for (size_t row = 0; row < ROWS; row++)
        cells[0][row] = noise(row < ROWS / 2 ? 12 : 4);
    CU_ASSERT(last_column_bits("u") < 8.3);
}

static void unwritten_rows_cost_a_count(void)
{
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < MOST_COLUMNS; column++)
            cells[column][row] = row < 100 ? 7 + column : 0;
    CU_ASSERT(encoded_size("uuu", MOST_COLUMNS) <= 17);
}

CU_TestInfo suite_tests[] = {
    TEST(an_offset_column_is_free),
    TEST(a_scaled_column_costs_its_noise),
    TEST(a_rate_is_free_even_after_a_trip_through_text),
    TEST(quotients_cost_their_integers),
    TEST(differences_of_rounded_totals_cost_their_integers),
    TEST(steady_steps_of_a_rounded_total_are_free),
    TEST(multiples_cost_their_quotients_despite_exceptions),
    TEST(a_few_large_values_cost_their_index),
    TEST(a_cycle_costs_its_noise),
    TEST(each_phase_costs_its_own_noise),
    TEST(unwritten_rows_cost_a_count),
    CU_TEST_INFO_NULL,
};
