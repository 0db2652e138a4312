/* A phase shows in how large its steps are, so this looks for a jump in their mean bit length. */
#include "filter/sequence/phases.h"

#include "filter/sequence/estimate.h"

#define MAX_POINTS 64U
#define MIN_POINTS_PER_PHASE 6U
/* A second set of headers and tables. */
#define PHASE_BITS 60.0
#define MIN_GAIN 0.15

static unsigned step_length(const uint64_t *values, size_t position)
{
    const uint64_t step = values[position] - values[position - 1];
    return prof_bit_length((step ^ prof_sign_mask(step)) + (step >> 63));
}

/* Moves a cut that is known to within `stride` to where the lengths cross `middle`. */
static size_t sharpen(const uint64_t *values, size_t cut, size_t stride, double middle, double sign)
{
    double sum = 0, best_sum = 0;
    size_t best = cut - stride;
    for (size_t position = cut - stride; position < cut + stride; position++) {
        sum += sign * (step_length(values, position) - middle);
        if (sum > best_sum) {
            best_sum = sum;
            best = position + 1;
        }
    }
    /* The last large step leads into the quiet phase's first value. */
    return sign > 0 ? best - 1 : best;
}

size_t prof_find_phase(const uint64_t *values, size_t count)
{
    const size_t stride = (count - 2) / MAX_POINTS + 1, points = (count - 1) / stride;
    uint32_t sums[MAX_POINTS + 1] = {0}, squares = 0;
    for (size_t i = 0; i < points; i++) {
        const unsigned length = step_length(values, 1 + i * stride);
        sums[i + 1] = sums[i] + length;
        squares += length * length;
    }
    const double size = (double)points, mean = sums[points] / size;
    double best_explained = 0;
    size_t best = 0;
    for (size_t i = MIN_POINTS_PER_PHASE; i + MIN_POINTS_PER_PHASE <= points; i++) {
        const double first = (double)(int)i, excess = sums[i] - mean * first;
        const double explained = excess * excess * size / (first * (size - first));
        if (explained > best_explained) {
            best_explained = explained;
            best = i;
        }
    }
    /* Lengths are whole numbers, so they are never known to better than this. */
    const double variation = squares - mean * mean * size + 0.25 * size;
    const double gain = prof_log2(variation / (variation - best_explained)) / 2;
    if (gain < MIN_GAIN + PHASE_BITS / (double)count)
        return 0;
    const double before = sums[best] / (double)best;
    const double after = (sums[points] - sums[best]) / (double)(points - best);
    return sharpen(values, 1 + best * stride, stride, (before + after) / 2,
                   before > after ? 1 : -1);
}
