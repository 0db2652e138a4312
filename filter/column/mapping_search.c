#include "filter/column/mapping_search.h"

#include "filter/sequence/divisor.h"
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
        return (struct prof_mapping){.kind = PROF_MAPPING_RANK, .narrow = narrow};
    if (decimal_saved >= binary_saved)
        return (struct prof_mapping){
            .kind = PROF_MAPPING_DECIMAL, .narrow = narrow, .exponent = decimals};
    return (struct prof_mapping){
        .kind = PROF_MAPPING_STEP, .narrow = narrow, .exponent = -places, .multiplier = 1};
}

unsigned prof_family_of(uint64_t pattern, bool narrow)
{
    const double value = prof_value(pattern, narrow);
    if (value == 0 || !isfinite(value))
        return 0;
    struct number number;
    count_places(value, narrow, &number);
    if (number.binary_places <= 0)
        return 0;
    count_decimals(value, narrow, &number);
    return number.decimals < 0 ? 3 : number.decimals > 3 ? 2 : 1;
}

/* Fewer different values than this fit too many fractions by chance. */
#define MIN_FOR_FRACTION 10U
#define MAX_DENOMINATOR 0x1p22
/* Few floats fit a denominator by chance, if it is this much coarser than their own last place. */
#define MIN_COARSENING 16.0
/* A mean that was summed up in floats is off by a few of its last places. */
#define LAST_PLACES 4.0

/* The sample's finite values other than 0, each once. */
struct distinct {
    const struct prof_kernels *kernels;
    size_t count;
    uint64_t patterns[MAX_SAMPLE];
    bool narrow;
};

static size_t count_hits(const struct distinct *sample, const struct prof_mapping *mapping)
{
    uint64_t rebuilt[MAX_SAMPLE];
    prof_map_to_integers(sample->kernels, mapping, rebuilt, sample->patterns, sample->count);
    prof_map_to_floats(sample->kernels, mapping, rebuilt, rebuilt, sample->count);
    size_t hits = 0;
    for (size_t i = 0; i < sample->count; i++)
        hits += rebuilt[i] == sample->patterns[i];
    return hits;
}

static bool is_nearly_all(size_t some, size_t all)
{
    return some * 8 >= all * 7;
}

/* The least q up to `most` for which value * q is within q * tolerance of an integer, or else 0. */
static double least_denominator(double value, double tolerance, double most)
{
    /* Euclid's algorithm on the value and 1. Each remainder is the miss of the next best q. */
    double miss = fabs(value - prof_real(prof_nearest(value))), last_miss = 1, q = 1, last_q = 0;
    while (miss > q * tolerance && q <= most) {
        const double times = last_miss < miss * most ? (double)(int32_t)(last_miss / miss) : most;
        const double next_miss = fabs(last_miss - times * miss),
                     next_q = last_q + fmax(times, 1) * q;
        last_miss = miss;
        last_q = q;
        miss = next_miss;
        q = next_q;
    }
    return q <= most ? q : 0;
}

/* Each value may be off by `rounding`, besides its last places. Returns 0 if there is none. */
static uint32_t common_denominator(const struct distinct *sample, double rounding)
{
    double common = 1;
    for (size_t i = 0, misfits = 0; i < sample->count; i++) {
        const double value = fabs(prof_value(sample->patterns[i], sample->narrow));
        const double tolerance =
            rounding + value * (sample->narrow ? 0x1p-24 : LAST_PLACES * 0x1p-53);
        const double most = fmin(MAX_DENOMINATOR, 1 / (2 * MIN_COARSENING * tolerance)) / common;
        const double more = least_denominator(value * common, tolerance * common,
                                              fmin(most, sqrt(0.1 / (tolerance * common))));
        misfits += more == 0;
        if (misfits > 1 + i / 8)
            return 0;
        common *= fmax(more, 1);
    }
    return (uint32_t)common;
}

/* Takes the factor that the sample's integers share into the fraction, and picks its form. */
static size_t fit_fraction(const struct distinct *sample, struct prof_mapping *fraction)
{
    uint64_t integers[MAX_SAMPLE], factor = 0;
    prof_map_to_integers(sample->kernels, fraction, integers, sample->patterns, sample->count);
    for (size_t i = 0; i < sample->count && factor != 1; i++)
        factor = prof_greatest_common_divisor(prof_magnitude(integers[i]), factor);
    size_t hits = count_hits(sample, fraction);
    struct prof_mapping scaled = *fraction;
    scaled.form = PROF_FRACTION_SCALED;
    for (int turn = 0; turn < 2 && hits < sample->count; turn++) {
        scaled.multiplier = turn && factor - 1 < UINT32_MAX ? (uint32_t)factor : 1;
        const size_t scaled_hits = count_hits(sample, &scaled);
        if (scaled_hits > hits) {
            hits = scaled_hits;
            *fraction = scaled;
        }
    }
    return hits;
}

/* The places after the point that a mapping keeps of the sample, on average. */
static double places_kept(const struct distinct *sample, const struct prof_mapping *mapping)
{
    if (mapping->kind != PROF_MAPPING_RANK)
        return mapping->kind == PROF_MAPPING_STEP ? -mapping->exponent
                                                  : mapping->exponent * BITS_PER_DECIMAL;
    double places = 0;
    for (size_t i = 0; i < sample->count; i++)
        places += prof_binary_places(prof_bits_of(prof_value(sample->patterns[i], sample->narrow)));
    return places / (double)sample->count;
}

static double try_fractions(const struct distinct *sample, struct prof_mapping *mapping)
{
    struct prof_mapping fraction = {
        .kind = PROF_MAPPING_FRACTION, .narrow = sample->narrow, .multiplier = 1};
    const bool is_decimal = mapping->kind == PROF_MAPPING_DECIMAL;
    const size_t plain_hits = is_decimal ? count_hits(sample, mapping) : 0;
    if (is_decimal && !is_nearly_all(plain_hits, sample->count) && mapping->exponent <= 9) {
        /* k * 0.1 often lies one float from k / 10. */
        fraction.denominator = (uint32_t)prof_power_of_ten(mapping->exponent);
        if (fit_fraction(sample, &fraction) == sample->count) {
            *mapping = fraction;
            return 1;
        }
    }
    if (mapping->kind == PROF_MAPPING_STEP ||
        (is_decimal && mapping->exponent < 3 && is_nearly_all(plain_hits, sample->count)))
        return 0;
    fraction = (struct prof_mapping){
        .kind = PROF_MAPPING_FRACTION, .narrow = sample->narrow, .multiplier = 1};
    const bool is_rounded = plain_hits == sample->count;
    fraction.denominator =
        common_denominator(sample, is_rounded ? 0.5 / prof_power_of_ten(mapping->exponent) : 0);
    /* Where the denominator divides a power of ten, a split of the decimals does as well. */
    if (fraction.denominator == 0 || UINT64_C(1000000000) % fraction.denominator == 0)
        return 0;
    if (is_rounded) {
        fraction.form = PROF_FRACTION_ROUNDED;
        fraction.exponent = mapping->exponent;
    }
    if (is_rounded ? count_hits(sample, &fraction) < sample->count
                   : fit_fraction(sample, &fraction) * 4 < sample->count)
        return 0;
    const double saved = places_kept(sample, mapping) - prof_log2(fraction.denominator);
    *mapping = fraction;
    return fmax(saved, 1);
}

static double try_narrow(const struct distinct *sample, struct prof_mapping *mapping)
{
    /* A double has 29 more bits than a float. */
    struct distinct floats = {.kernels = sample->kernels, .narrow = true};
    for (size_t i = 0; i < sample->count; i++)
        if (prof_low_bits(sample->patterns[i], 29) == 0)
            floats.patterns[floats.count++] =
                prof_pattern(prof_double_of(sample->patterns[i]), true);
    const double places = places_kept(sample, mapping);
    if (!is_nearly_all(floats.count, sample->count) || places < 2)
        return 0;
    struct prof_mapping narrow = prof_find_mapping(floats.patterns, floats.count, true);
    const double saved = places - places_kept(&floats, &narrow) + try_fractions(&floats, &narrow);
    if ((narrow.kind != PROF_MAPPING_DECIMAL && narrow.kind != PROF_MAPPING_FRACTION) ||
        saved < 2 || !is_nearly_all(count_hits(&floats, &narrow), floats.count))
        return 0;
    *mapping = narrow;
    mapping->widened = true;
    return saved;
}

double prof_improve_mapping(const struct prof_kernels *kernels, const uint64_t *sample,
                            size_t sample_size, struct prof_mapping *mapping)
{
    struct distinct distinct = {.kernels = kernels, .narrow = mapping->narrow};
    for (size_t i = 0; i < sample_size && distinct.count < MAX_SAMPLE; i++) {
        const double value = prof_value(sample[i], mapping->narrow);
        bool is_new = value != 0 && isfinite(value);
        for (size_t j = 0; j < distinct.count; j++)
            is_new &= distinct.patterns[j] != sample[i];
        distinct.patterns[distinct.count] = sample[i];
        distinct.count += is_new;
    }
    if (distinct.count < MIN_FOR_FRACTION)
        return 0;
    const double saved = mapping->narrow ? 0 : try_narrow(&distinct, mapping);
    return saved > 0 ? saved : try_fractions(&distinct, mapping);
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
    for (size_t i = 0; i < count && highest >= 0; *sum += integers[i++]) {
        if (integers[i] == 0)
            continue;

        const int exponent = 53 - prof_binary_places(patterns[i]);
        const double power =
            prof_double_of((uint64_t)(1023 + PROF_MAX(PROF_MIN(exponent, 64), -64)) << 52);
        const double cap = divisor * power - 1 - prof_real(*sum);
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
