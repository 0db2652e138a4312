#include "filter/sequence/divisor.h"

#include "filter/sequence/estimate.h"

/* How many triples of the sample may propose an odd divisor. */
#define PROPOSALS 4U
/* A divisor that so many values share is likely to hold, and worth a test without division. */
#define SETTLING_VALUES 4U

uint64_t prof_greatest_common_divisor(uint64_t a, uint64_t b)
{
    if (a == 0 || b == 0)
        return a | b;
    /* Stein's algorithm, whose steps take a fraction of a division's time. */
    const int twos = __builtin_ctzll(a | b);
    a >>= __builtin_ctzll(a);
    b >>= __builtin_ctzll(b);
    while (a != b && PROF_MIN(a, b) > 1) {
        const uint64_t smaller = PROF_MIN(a, b);
        a = (PROF_MAX(a, b) - smaller) >> __builtin_ctzll(a - b);
        b = smaller;
    }
    return PROF_MIN(a, b) << twos;
}

static struct prof_multiple_test test_for(uint64_t divisor)
{
    const uint64_t odd = divisor >> __builtin_ctzll(divisor);
    return (struct prof_multiple_test){prof_odd_inverse(odd), UINT64_MAX / odd,
                                       (divisor - 1) & ~divisor};
}

uint64_t prof_common_divisor(const uint64_t *values, size_t count, const struct prof_survey *survey)
{
    const unsigned twos = (unsigned)__builtin_ctzll(survey->varying_bits);
    uint64_t odd = (uint64_t)survey->max - (uint64_t)survey->min;
    odd >>= __builtin_ctzll(odd);
    for (size_t i = 0; i < count && odd > 1; i++) {
        odd = prof_greatest_common_divisor(odd, (values[i] - (uint64_t)survey->min) % odd);
        if (odd == 1 || i < SETTLING_VALUES)
            continue;
        const struct prof_multiple_test test = test_for(odd);
        while (i + 1 < count && prof_is_multiple(test, values[i + 1] - (uint64_t)survey->min))
            i++;
    }
    return odd << twos <= INT64_MAX ? odd << twos : 1;
}

struct candidate {
    uint64_t divisor;
    double saved_bits;
};

static void consider(struct candidate *best, uint64_t divisor, size_t multiples, size_t count)
{
    const double saved_bits =
        (double)multiples * prof_log2((double)divisor) - prof_choice_bits(multiples, count);
    /* One or two multiples of anything are no evidence. */
    if (multiples > 3 && saved_bits > best->saved_bits)
        *best = (struct candidate){divisor, saved_bits};
}

uint64_t prof_likely_divisor(const struct prof_kernels *kernels, const uint64_t *sample,
                             size_t sample_size, uint64_t most)
{
    /* Zero is a multiple of everything, and cheap without a divisor. */
    uint32_t by_twos[64] = {0};
    size_t count = 0,
           tens = most < 10 ? 0 : kernels->count_multiples(sample, sample_size, test_for(10));
    for (size_t i = 0; i < sample_size; i++) {
        by_twos[__builtin_ctzll(sample[i] | UINT64_C(1) << 63)]++;
        count += sample[i] != 0;
    }
    struct candidate best = {1, 0.3 * (double)count};
    size_t multiples = count - by_twos[0];
    for (unsigned twos = 1; twos < 63 && UINT64_C(1) << twos <= most && multiples * 8 > count;
         twos++) {
        consider(&best, UINT64_C(1) << twos, multiples, count);
        multiples -= by_twos[twos];
    }
    for (uint64_t power = 10; power <= most && power <= INT64_MAX / 10 && tens * 4 > count;
         power *= 10) {
        consider(&best, power, tens, count);
        tens = kernels->count_multiples(sample, sample_size, test_for(power * 10));
    }
    for (size_t i = 0; i < PROPOSALS && sample_size >= 64 && most >= 3; i++) {
        const uint64_t *const triple = sample + i * (sample_size / PROPOSALS);
        const uint64_t divisor = prof_greatest_common_divisor(
            prof_greatest_common_divisor(prof_magnitude(triple[0]), prof_magnitude(triple[1])),
            prof_magnitude(triple[2]));
        if (divisor & (divisor - 1) && divisor <= most && divisor != best.divisor)
            consider(&best, divisor,
                     kernels->count_multiples(sample, sample_size, test_for(divisor)), count);
    }
    return best.divisor;
}
