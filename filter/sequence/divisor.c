#include "filter/sequence/divisor.h"

#include "filter/sequence/estimate.h"

/* How many triples of the sample may propose an odd divisor. */
#define PROPOSALS 4U
/* A divisor that so many values share is likely to hold, and worth a test without division. */
#define SETTLING_VALUES 4U

uint64_t prof_greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* Multiplying by an odd number's inverse maps its multiples, and only those, to small numbers. */
struct multiple_test {
    uint64_t inverse;
    uint64_t most;
    uint64_t low_bits; /* Those that the divisor's twos clear. */
};

static struct multiple_test test_for(uint64_t divisor)
{
    const uint64_t odd = divisor >> __builtin_ctzll(divisor);
    return (struct multiple_test){prof_odd_inverse(odd), UINT64_MAX / odd,
                                  (divisor - 1) & ~divisor};
}

static bool is_multiple(struct multiple_test test, uint64_t value)
{
    return (value * test.inverse <= test.most) & !(value & test.low_bits);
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
        const struct multiple_test test = test_for(odd);
        while (i + 1 < count && is_multiple(test, values[i + 1] - (uint64_t)survey->min))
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

static size_t count_multiples(const uint64_t *sample, size_t sample_size, uint64_t divisor)
{
    const struct multiple_test test = test_for(divisor);
    size_t multiples = 0;
    for (size_t i = 0; i < sample_size; i++)
        multiples += (sample[i] != 0) & is_multiple(test, prof_magnitude(sample[i]));
    return multiples;
}

uint64_t prof_likely_divisor(const uint64_t *sample, size_t sample_size, uint64_t most)
{
    /* Zero is a multiple of everything, and cheap without a divisor. */
    uint32_t by_twos[64] = {0};
    size_t count = 0, tens = most < 10 ? 0 : count_multiples(sample, sample_size, 10);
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
        tens = count_multiples(sample, sample_size, power * 10);
    }
    for (size_t i = 0; i < PROPOSALS && sample_size >= 64 && most >= 3; i++) {
        const uint64_t *const triple = sample + i * (sample_size / PROPOSALS);
        const uint64_t divisor = prof_greatest_common_divisor(
            prof_greatest_common_divisor(prof_magnitude(triple[0]), prof_magnitude(triple[1])),
            prof_magnitude(triple[2]));
        if (divisor & (divisor - 1) && divisor <= most && divisor != best.divisor)
            consider(&best, divisor, count_multiples(sample, sample_size, divisor), count);
    }
    return best.divisor;
}
