/*
 * A mapping is priced by its resolution: how many binary places after the point it keeps. A float's
 * rank keeps all of them, so a mapping saves the difference on each value that it hits.
 */
#include "filter/column/mapping.h"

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
