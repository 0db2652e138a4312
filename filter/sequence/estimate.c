#include "filter/sequence/estimate.h"

#include "filter/kernels/kernels.h"

/* So many counts cannot overflow a double. */
#define FACTORS 96U
#define MIDDLE_BIN 128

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
    /* The bins are those of bins.h, with a precision of 1 and no shift. */
    const uint64_t centre = prof_rough_median(sample, sample_size);
    uint16_t counts[2 * MIDDLE_BIN] = {0}, bins[PROF_MAX_SAMPLE], used_count = 0, offset_bits = 0;
    codec->kernels->find_bins(bins, sample, sample_size, centre, (struct prof_binning){1, 0},
                              -MIDDLE_BIN);
    for (size_t i = 0; i < sample_size; i++)
        counts[bins[i]]++;
    for (size_t i = 0; i < sample_size; i++) {
        const int16_t up = (int16_t)(bins[i] - MIDDLE_BIN), down = (int16_t)~up;
        const int16_t octave = (int16_t)(PROF_MAX(up, down) >> 1);
        offset_bits = (uint16_t)(offset_bits + PROF_MAX(octave, 1) - 1);
    }
    for (size_t bin = 0; bin < 2 * MIDDLE_BIN; bin++)
        used_count = (uint16_t)(used_count + (counts[bin] != 0));
    /* One logarithm of a product takes the place of one for each bin. */
    double bits = prof_entropy_term(sample_size) + offset_bits;
    for (size_t start = 0; start < sample_size; start += FACTORS) {
        const size_t end = PROF_MIN(start + FACTORS, sample_size);
        double product = 1;
        size_t i = start;
        for (; i + 4 <= end; i += 4)
            product *= (double)((int64_t)counts[bins[i]] * counts[bins[i + 1]] *
                                counts[bins[i + 2]] * counts[bins[i + 3]]);
        for (; i < end; i++)
            product *= counts[bins[i]];
        bits -= prof_log2(product);
    }

    const double scale = (double)count / (double)sample_size, spare_bins = (double)used_count - 1;
    const double table_bits_per_bin = 4;
    return bits * scale + PROF_OVERFIT_BITS * spare_bins * (scale - 1) +
           table_bits_per_bin * spare_bins + prof_number_bits(prof_fold_sign(centre));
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
