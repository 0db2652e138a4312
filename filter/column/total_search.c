/*
 * Some Slurm versions divide a running total of clock ticks by 100, and record its steps. Those lie
 * many last places from k / 100, but follow exactly once the first total is known.
 */
#include "filter/column/mapping.h"

#include "filter/column/floats.h"

/* A total's rounding repeats every 5^decimals, which is how many there are to try. */
#define MAX_TOTAL_DECIMALS 3
#define ROWS_TO_TEST_TOTAL 160U
#define TRIES_TO_LOWER_TOTAL 2048U

/*
 * A difference of two doubles has no bit below the last place of the smaller. Each value's lowest
 * bit therefore caps the total before it, and the cap is tight where the total crosses a power of
 * two. Returns the highest first total that all caps allow, and the sum of the integers.
 */
static double highest_first_total(const uint64_t *patterns, const uint64_t *integers, size_t count,
                                  double divisor, uint64_t *sum)
{
    double highest = PROF_INTEGER_LIMIT / 2;
    *sum = 0;
    for (size_t i = 0; i < count; *sum += integers[i++]) {
        if (integers[i] == 0)
            continue;

        const double cap =
            ldexp(divisor, 53 - prof_binary_places(patterns[i])) - 1 - prof_real(*sum);
        highest = PROF_MIN(highest, cap);
    }
    return highest;
}

/* A column that may be the steps of a running total. */
struct tally {
    const uint64_t *patterns;
    const uint64_t *integers;
    size_t count;
    double divisor;
    uint64_t period;
};

static bool explains(const struct tally *tally, size_t row, uint64_t total_before)
{
    const double now = prof_real(total_before + tally->integers[row]) / tally->divisor;
    return prof_bits_of(now - prof_real(total_before) / tally->divisor) == tally->patterns[row];
}

/* Counts how many of the last rows that add anything a total fails to explain, up to `most`. */
static size_t count_misses(const struct tally *tally, uint64_t last_total, size_t most)
{
    size_t misses = 0, tested = 0;
    for (size_t i = tally->count; i-- > 0 && tested < ROWS_TO_TEST_TOTAL && misses < most;) {
        last_total -= tally->integers[i];
        misses += !explains(tally, i, last_total);
        tested += tally->integers[i] != 0;
    }
    return misses;
}

/* A total that is too high crosses powers of two too early. Lowers it until those rows fit too. */
static uint64_t lower_total(const struct tally *tally, uint64_t first_total)
{
    uint64_t sum = 0;
    unsigned tries_left = TRIES_TO_LOWER_TOTAL;
    for (size_t i = 0; i < tally->count; sum += tally->integers[i++]) {
        uint64_t total = first_total;
        for (; !explains(tally, i, total + sum) && total >= tally->period && tries_left > 0;
             tries_left--)
            total -= tally->period;
        if (total != first_total && explains(tally, i, total + sum))
            first_total = total;
    }
    return first_total;
}

bool prof_find_total(const uint64_t *patterns, const uint64_t *integers, size_t count,
                     struct prof_mapping *mapping)
{
    if (mapping->kind != PROF_MAPPING_DECIMAL || mapping->narrow || mapping->exponent == 0 ||
        mapping->exponent > MAX_TOTAL_DECIMALS)
        return false;
    const double divisor = prof_power_of_ten(mapping->exponent);
    uint64_t sum;
    const double highest = highest_first_total(patterns, integers, count, divisor, &sum);
    if (!(highest >= 0))
        return false;

    const uint64_t period = (uint64_t)divisor >> mapping->exponent, top = (uint64_t)highest;
    const struct tally tally = {patterns, integers, count, divisor, period};
    size_t fewest = PROF_MIN(count, ROWS_TO_TEST_TOTAL) / 8 + 2;
    for (uint64_t below = 0; below < period && below <= top; below++) {
        const size_t misses = count_misses(&tally, top - below + sum, fewest);
        if (misses < fewest) {
            fewest = misses;
            mapping->kind = PROF_MAPPING_TOTAL;
            mapping->first_total = top - below;
        }
    }
    if (mapping->kind != PROF_MAPPING_TOTAL)
        return false;
    mapping->first_total = lower_total(&tally, mapping->first_total);
    return true;
}
