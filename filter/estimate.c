#include "filter/estimate.h"

#include "filter/bins.h"

static int64_t median_of_three(int64_t a, int64_t b, int64_t c)
{
    const int64_t low = PROF_MIN(a, b), high = PROF_MAX(a, b), capped = PROF_MIN(high, c);
    return PROF_MAX(low, capped);
}

uint64_t prof_rough_median(const uint64_t *values, size_t count)
{
    int64_t picks[81];
    size_t pick_count = count >= 512 ? 81 : count >= 27 ? 27 : count >= 6 ? 9 : 3;
    const size_t third = pick_count / 3, step = (count << 8) / pick_count;
    /* Each first triple spans the whole, so that a drift does not decide it. */
    for (size_t i = 0; i < third; i++)
        picks[i] = median_of_three((int64_t)values[(i * step + step / 2) >> 8],
                                   (int64_t)values[((i + third) * step + step / 2) >> 8],
                                   (int64_t)values[((i + 2 * third) * step + step / 2) >> 8]);
    for (pick_count = third / 3; pick_count > 0; pick_count /= 3)
        for (size_t i = 0; i < pick_count; i++)
            picks[i] = median_of_three(picks[i], picks[i + pick_count], picks[i + 2 * pick_count]);
    return (uint64_t)picks[0];
}

double prof_estimate_bits(const uint64_t *sample, size_t sample_size, size_t count)
{
    if (sample_size == 0)
        return 0;
    const struct prof_binning binning = {1, 0};
    const uint64_t centre = prof_rough_median(sample, sample_size);
    uint16_t counts[256] = {0};
    uint8_t used[256];
    size_t used_count = 0;
    for (size_t i = 0; i < sample_size; i++) {
        const uint8_t bin = (uint8_t)prof_bin_of(sample[i] - centre, binning);
        used[used_count] = bin;
        used_count += counts[bin]++ == 0;
    }
    double bits = prof_entropy_term(sample_size);
    for (size_t i = 0; i < used_count; i++)
        bits += counts[used[i]] * prof_bin_width((int8_t)used[i], binning) -
                prof_entropy_term(counts[used[i]]);

    /* A sample fits its own histogram too well, by 1 / (2 ln 2) bits a bin (Miller and Madow). */
    const double scale = (double)count / (double)sample_size, bins = (double)used_count - 1;
    const double table_bits_per_bin = 4;
    return bits * scale + 0.72 * bins * (scale - 1) + table_bits_per_bin * bins +
           prof_number_bits(prof_fold_sign(centre));
}

void prof_sort(uint64_t *values, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + (gap > 2);
        gap += gap == 0;
        for (size_t i = gap; i < count; i++) {
            const uint64_t value = values[i];
            size_t j = i;
            for (; j >= gap && (int64_t)values[j - gap] > (int64_t)value; j -= gap)
                values[j] = values[j - gap];
            values[j] = value;
        }
    }
}
