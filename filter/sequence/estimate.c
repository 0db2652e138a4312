#include "filter/sequence/estimate.h"

#include "filter/kernels/kernels.h"

#define FEW_TO_SORT 64U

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

double prof_estimate_bits(const struct prof_codec *codec, const uint64_t *sample,
                          size_t sample_size, size_t count)
{
    if (sample_size == 0)
        return 0;
    const uint64_t centre = prof_rough_median(sample, sample_size);
    uint16_t bins[PROF_MAX_SAMPLE];
    codec->kernels->find_bins(bins, sample, sample_size, centre, (struct prof_binning){1, 0},
                              -PROF_MIDDLE_BIN);
    unsigned used_count;
    const double bits = codec->kernels->price_sample(bins, sample_size, &used_count);

    const double scale = (double)count / (double)sample_size, spare_bins = (double)used_count - 1;
    const double table_bits_per_bin = 4;
    return bits * scale + PROF_OVERFIT_BITS * spare_bins * (scale - 1) +
           table_bits_per_bin * spare_bins + prof_number_bits(prof_fold_sign(centre));
}

/* Sorts by one byte after another, which takes no branch on the values. */
static void sort_by_bytes(uint64_t *values, size_t count)
{
    uint64_t spare[PROF_MAX_SAMPLE], varying_bits = 0;
    for (size_t i = 0; i < count; i++)
        varying_bits |= values[i] ^ values[0];
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(varying_bits >> shift) == 0)
            continue;
        const uint8_t sign = shift == 56 ? 0x80 : 0;
        uint32_t starts[256 + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[((uint8_t)(values[i] >> shift) ^ sign) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(values[i] >> shift) ^ sign]++] = values[i];
        memcpy(values, spare, count * sizeof *values);
    }
}

void prof_sort(uint64_t *values, size_t count)
{
    if (count > FEW_TO_SORT) {
        sort_by_bytes(values, count);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const uint64_t value = values[i];
        size_t j = i;
        for (; j > 0 && (int64_t)values[j - 1] > (int64_t)value; j--)
            values[j] = values[j - 1];
        values[j] = value;
    }
}
