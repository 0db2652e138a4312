#include "filter/column/mapping_search.h"

#include "filter/sequence/estimate.h"

#define MAX_SAMPLE 64U
#define BITS_PER_DECIMAL 3.3219
#define MISS_BITS 6.0
/* Subtracting rounded totals leaves errors of this order, relative to the last decimal. */
#define NEAR_MISS 0x1p-18
#define MAX_NEAR_DECIMALS 6

struct number {
    int places;        /* That the float has. */
    int binary_places; /* That it uses. */
    int decimals;      /* That give it, or -1. */
    bool near_miss;
};

static void count_places(double value, bool narrow, struct number *number)
{
    const uint64_t bits = prof_bits_of(value);
    const int exponent = (int)(bits >> 52 & 0x7ff), places = 1075 - PROF_MAX(exponent, 1);
    number->places = narrow ? PROF_MIN(places - 29, 149) : places;
    number->binary_places = prof_binary_places(bits);
}

/* Any float is some decimal, so only one that is much shorter than the float counts. */
static int spare_bits(bool narrow)
{
    return narrow ? 2 : 7;
}

static void count_decimals(double value, bool narrow, struct number *number)
{
    number->decimals = -1;
    number->near_miss = false;
    const int most = PROF_MIN((int)((number->places - spare_bits(narrow)) / BITS_PER_DECIMAL),
                              PROF_MAX_DECIMALS);
    for (int decimals = 0; decimals <= most; decimals++) {
        const double power = prof_power_of_ten(decimals), scaled = value * power;
        const double integer = prof_real(prof_nearest(scaled));
        if (prof_pattern(integer / power, narrow) == prof_pattern(value, narrow)) {
            number->decimals = decimals;
            number->near_miss = false;
            return;
        }
        if (!narrow && !number->near_miss && decimals <= MAX_NEAR_DECIMALS && integer != 0 &&
            fabs(scaled - integer) < NEAR_MISS) {
            number->decimals = decimals;
            number->near_miss = true;
        }
    }
}

static double saving(const struct number *number, double places, bool hit)
{
    const double spare = number->places - places;
    /* A value that is too large for the integers becomes a hole. */
    return spare < 1 || !hit ? PROF_MIN(spare, 0) - MISS_BITS : PROF_MIN(spare, 52);
}

/*
 * Of resolutions that save about as much, the finer is safer: a split takes out a factor that most
 * values do not need, while a miss costs all of a value's places.
 */
static bool outdoes(double saved, double best_saved, double places, double best_places,
                    size_t count)
{
    return saved + 0.9 * (double)count * (places - best_places) > best_saved;
}

static double price_decimal(const struct number *numbers, size_t count, int decimals)
{
    double saved = 0;
    for (size_t i = 0; i < count; i++)
        saved += saving(&numbers[i], decimals * BITS_PER_DECIMAL,
                        numbers[i].decimals >= 0 && numbers[i].decimals <= decimals) -
                 (numbers[i].near_miss ? MISS_BITS : 0);
    return saved;
}

static double price_binary(const struct number *numbers, size_t count, int places)
{
    double saved = 0;
    for (size_t i = 0; i < count; i++)
        saved += saving(&numbers[i], places, numbers[i].binary_places <= places);
    return saved;
}

/* Returns the bits saved on the sample. */
static double best_decimal(const struct number *numbers, size_t count, int *best)
{
    uint32_t needed = 0;
    for (size_t i = 0; i < count; i++)
        needed |= numbers[i].decimals >= 0 ? 1U << numbers[i].decimals : 0;
    double best_saved = -HUGE_VAL;
    for (*best = 0; needed; needed &= needed - 1) {
        const int decimals = __builtin_ctz(needed);
        const double saved = price_decimal(numbers, count, decimals);
        if (outdoes(saved, best_saved, decimals * BITS_PER_DECIMAL, *best * BITS_PER_DECIMAL,
                    count)) {
            best_saved = saved;
            *best = decimals;
        }
    }
    return best_saved;
}

static double best_binary(const struct number *numbers, size_t count, bool narrow, int *best)
{
    *best = -PROF_MAX_STEP_EXPONENT;
    for (size_t i = 0; i < count; i++)
        if (numbers[i].binary_places + spare_bits(narrow) <= numbers[i].places)
            *best = PROF_MAX(*best, numbers[i].binary_places);
    return price_binary(numbers, count, *best);
}

struct prof_mapping prof_find_mapping(const uint64_t *sample, size_t sample_size, bool narrow)
{
    struct number numbers[MAX_SAMPLE];
    size_t count = 0;
    for (size_t i = 0; i < sample_size && count < MAX_SAMPLE; i++) {
        const double value = prof_value(sample[i], narrow);
        if (value != 0 && isfinite(value)) {
            count_places(value, narrow, &numbers[count]);
            count_decimals(value, narrow, &numbers[count++]);
        }
    }
    int decimals, places;
    const double decimal_saved = best_decimal(numbers, count, &decimals);
    const double binary_saved = best_binary(numbers, count, narrow, &places);
    if (PROF_MAX(decimal_saved, binary_saved) <= (double)count)
        return (struct prof_mapping){PROF_MAPPING_RANK, narrow, 0, 0, 0};
    if (decimal_saved >= binary_saved)
        return (struct prof_mapping){PROF_MAPPING_DECIMAL, narrow, decimals, 0, 0};
    return (struct prof_mapping){PROF_MAPPING_STEP, narrow, -places, 1, 0};
}

/*
 * Some Slurm versions divide a running total of clock ticks by 100, and record its steps. Those lie
 * many last places from k / 100, but follow exactly once the first total is known.
 */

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
