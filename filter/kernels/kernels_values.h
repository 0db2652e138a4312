/*
 * The kernels on whole values, in plain C. Each set compiles them for its own processor. Those that
 * compilers do not vectorize well have other forms in the vector sets, which end on these.
 */
#ifndef FILTER_KERNELS_KERNELS_VALUES_H
#define FILTER_KERNELS_KERNELS_VALUES_H

#include "filter/column/floats.h"
#include "filter/entropy/bins.h"
#include "filter/kernels/kernels.h"
#include "filter/sequence/estimate.h"

static inline void rows_to_lanes(const uint8_t *rows, size_t row_size, size_t count,
                                 uint64_t *const lanes[PROF_LANE_GROUP])
{
    for (size_t lane = 0; lane < PROF_LANE_GROUP; lane++) {
        uint64_t *const out = lanes[lane];
        for (size_t i = 0; i < count; i++)
            out[i] = prof_load_le64(rows + i * row_size + 8 * lane);
    }
}

static inline void lanes_to_rows(uint8_t *rows, size_t row_size, size_t count,
                                 uint64_t *const lanes[PROF_LANE_GROUP])
{
    for (size_t lane = 0; lane < PROF_LANE_GROUP; lane++) {
        const uint64_t *const in = lanes[lane];
        for (size_t i = 0; i < count; i++)
            prof_store_le64(rows + i * row_size + 8 * lane, in[i]);
    }
}

static inline void rows_to_narrow_lanes(const uint8_t *rows, size_t row_size, size_t count,
                                        uint64_t *const lanes[PROF_LANE_GROUP],
                                        const uint64_t signs[PROF_LANE_GROUP])
{
    for (size_t lane = 0; lane < PROF_LANE_GROUP; lane += 2) {
        uint64_t *const low = lanes[lane], *const high = lanes[lane + 1];
        const uint64_t low_sign = signs[lane], high_sign = signs[lane + 1];
        for (size_t i = 0; i < count; i++) {
            const uint64_t pair = prof_load_le64(rows + i * row_size + 4 * lane);
            low[i] = ((uint32_t)pair ^ low_sign) - low_sign;
            high[i] = (pair >> 32 ^ high_sign) - high_sign;
        }
    }
}

static inline void narrow_lanes_to_rows(uint8_t *rows, size_t row_size, size_t count,
                                        uint64_t *const lanes[PROF_LANE_GROUP])
{
    for (size_t lane = 0; lane < PROF_LANE_GROUP; lane += 2) {
        const uint64_t *const low = lanes[lane], *const high = lanes[lane + 1];
        for (size_t i = 0; i < count; i++)
            prof_store_le64(rows + i * row_size + 4 * lane, (uint32_t)low[i] | high[i] << 32);
    }
}

/* Pairs that fill their rows can be moved in vectors, once the compiler knows that they do. */
static inline void rows_to_pairs(const uint8_t *rows, size_t row_size, size_t count,
                                 uint64_t *restrict first, uint64_t *restrict second)
{
    for (size_t i = 0; row_size == 16 && i < count; i++) {
        first[i] = prof_load_le64(rows + 16 * i);
        second[i] = prof_load_le64(rows + 16 * i + 8);
    }
    for (size_t i = 0; row_size != 16 && i < count; i++, rows += row_size) {
        first[i] = prof_load_le64(rows);
        second[i] = prof_load_le64(rows + 8);
    }
}

static inline void pairs_to_rows(uint8_t *restrict rows, size_t row_size, size_t count,
                                 const uint64_t *first, const uint64_t *second)
{
    for (size_t i = 0; row_size == 16 && i < count; i++) {
        prof_store_le64(rows + 16 * i, first[i]);
        prof_store_le64(rows + 16 * i + 8, second[i]);
    }
    for (size_t i = 0; row_size != 16 && i < count; i++, rows += row_size) {
        prof_store_le64(rows, first[i]);
        prof_store_le64(rows + 8, second[i]);
    }
}

/* Takes in the values from `start` on. */
static inline struct prof_survey extend_survey(struct prof_survey found, const uint64_t *values,
                                               size_t start, size_t count)
{
    for (size_t i = start; i < count; i++) {
        found.min = PROF_MIN(found.min, (int64_t)values[i]);
        found.max = PROF_MAX(found.max, (int64_t)values[i]);

        found.varying_bits |= values[i] ^ values[0];
    }
    return found;
}

static inline struct prof_survey survey(const uint64_t *values, size_t count)
{
    const struct prof_survey first = {(int64_t)values[0], (int64_t)values[0], 0};
    return extend_survey(first, values, 1, count);
}

/* Compares with b[i * b_step] from `start` on, and lists those that are `equal`, or are not. */
static inline size_t list_compared(const uint64_t *a, const uint64_t *b, size_t b_step, bool equal,
                                   size_t start, size_t count, uint32_t *positions)
{
    size_t found = 0;
    for (size_t i = start; i < count; i++) {
        positions[found] = (uint32_t)i;
        found += (a[i] == b[i * b_step]) == equal;
    }
    return found;
}

static inline size_t find_unequal(const uint64_t *a, const uint64_t *b, size_t count,
                                  uint32_t *positions)
{
    return list_compared(a, b, 1, false, 0, count, positions);
}

static inline size_t find_other_than(const uint64_t *values, uint64_t common, size_t count,
                                     uint32_t *positions)
{
    return list_compared(values, &common, 0, false, 0, count, positions);
}

static inline size_t find_equal(const uint64_t *values, uint64_t wanted, size_t count,
                                uint32_t *positions)
{
    return list_compared(values, &wanted, 0, true, 0, count, positions);
}

static inline size_t mark_unequal(const uint64_t *a, const uint64_t *b, size_t count,
                                  uint64_t *marks)
{
    size_t found = 0;
    for (size_t start = 0; start < count; start += 64) {
        uint64_t word = 0;
        for (size_t i = PROF_MIN(count, start + 64); i-- > start;)
            word = 2 * word + (a[i] != b[i]);
        marks[start / 64] = word;
        found += prof_count_ones(word);
    }
    return found;
}

/* The place of the 1 that has `earlier` others below it. */
static inline unsigned place_of_one(uint64_t word, unsigned earlier)
{
    if (earlier == 0 || word == UINT64_MAX)
        return earlier + (unsigned)__builtin_ctzll(word);
    unsigned place = 0;
    for (unsigned half = 32; half > 0; half /= 2)
        place += prof_count_ones(prof_low_bits(word, place + half)) <= earlier ? half : 0;
    return place;
}

static inline void spread_over_marks(uint32_t *positions, size_t count, const uint64_t *marks,
                                     size_t total)
{
    /* In 256ths, to spare a division for each. */
    const size_t stride = count ? (total << 8) / count : 0;
    for (size_t i = 0, word = 0, passed = 0; i < count; i++) {
        const size_t wanted = (i * stride + stride / 2) >> 8;
        for (; passed + prof_count_ones(marks[word]) <= wanted; word++)
            passed += prof_count_ones(marks[word]);
        positions[i] =
            (uint32_t)(64 * word + place_of_one(marks[word], (unsigned)(wanted - passed)));
    }
}

static inline size_t count_equal(const uint64_t *values, uint64_t wanted, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += values[i] == wanted;
    return found;
}

static inline size_t count_multiples(const uint64_t *values, size_t count,
                                     struct prof_multiple_test test)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += (values[i] != 0) & prof_is_multiple(test, prof_magnitude(values[i]));
    return found;
}

static inline size_t find_last(const uint64_t *values, uint64_t wanted, size_t count)
{
    while (count > 0 && values[count - 1] != wanted)
        count--;
    return count;
}

static inline void fill(uint64_t *out, uint64_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = value;
}

static inline size_t fill_runs(uint64_t *out, const uint64_t *items, const uint32_t *ends,
                               size_t start, size_t stop)
{
    size_t run = 0;
    while (start < stop) {
        const size_t end = PROF_MIN(ends[run], stop);
        fill(out, items[run], end - start);
        out += end - start;
        start = end;
        run += ends[run] == end;
    }
    return run;
}

static inline void add_ramp(uint64_t *values, uint64_t first, uint64_t slope, size_t count)
{
    for (size_t i = 0; i < count; i++, first += slope)
        values[i] += first;
}

static inline void add(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + b[i];
}

static inline void subtract(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] - b[i];
}

static inline void multiply_add(uint64_t *out, const uint64_t *in, size_t count, uint64_t factor,
                                uint64_t term)
{
    /* Vectors have no 64-bit product, and most factors are powers of two. */
    const unsigned twos = prof_bit_length(factor >> 1);
    if (factor == UINT64_C(1) << twos)
        for (size_t i = 0; i < count; i++)
            out[i] = (in[i] << twos) + term;
    else
        for (size_t i = 0; i < count; i++)
            out[i] = in[i] * factor + term;
}

static inline void add_term(uint64_t *out, const uint64_t *sums, const uint64_t *in, size_t count,
                            uint64_t factor, unsigned shift)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (uint64_t)((int64_t)((sums ? sums[i] : 0) + in[i] * factor) >> shift);
}

static inline void accumulate(uint64_t *values, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        values[i] = sum += values[i];
}

static inline void divide(const uint64_t *values, size_t count, uint64_t divisor,
                          uint64_t *restrict quotients, uint64_t *restrict remainders)
{
    const unsigned twos = (unsigned)__builtin_ctzll(divisor);
    const uint64_t half = divisor / 2, small = UINT64_C(1) << 40;
    if (divisor >> twos == 1) {
        for (size_t i = 0; i < count; i++) {
            const uint64_t sign = prof_sign_mask(values[i] + half);
            quotients[i] = (((values[i] + half) ^ sign) >> twos) ^ sign;
            remainders[i] = values[i] - (quotients[i] << twos);
        }
        return;
    }
    /* Doubles divide small numbers as exactly, and many times faster. The quarter breaks ties. */
    const double factor = (double)divisor, inverse = 1 / factor;
    uint64_t large = divisor;
    for (size_t i = 0; i < count; i++) {
        const double value = prof_real(values[i]),
                     biased = (value + 0.25) * inverse + PROF_CONVERSION_BIAS;
        quotients[i] = prof_unbias(biased);
        remainders[i] =
            prof_unbias(value - (biased - PROF_CONVERSION_BIAS) * factor + PROF_CONVERSION_BIAS);
        large |= values[i] ^ prof_sign_mask(values[i]);
    }
    for (size_t i = 0; large >= small && i < count; i++) {
        const uint64_t sign = prof_sign_mask(values[i] + half);
        quotients[i] = (((values[i] + half) ^ sign) / divisor) ^ sign;
        remainders[i] = values[i] - quotients[i] * divisor;
    }
}

static inline void reorder(uint64_t *out, const uint64_t *in, size_t count, bool narrow)
{
    for (size_t i = 0; i < count; i++)
        out[i] = prof_reorder(in[i], narrow);
}

static inline double scale(double value, enum prof_scaling scaling, double factor)
{
    return scaling == PROF_DIVIDE ? value / factor : value * factor;
}

static inline void floats_to_integers(uint64_t *out, const uint64_t *patterns, size_t count,
                                      bool narrow, enum prof_scaling scaling, double factor)
{
    for (size_t i = 0; i < count; i++)
        out[i] = prof_nearest(scale(prof_value(patterns[i], narrow), scaling, factor));
}

static inline void integers_to_floats(uint64_t *out, const uint64_t *integers, size_t count,
                                      bool narrow, enum prof_scaling scaling, double factor)
{
    for (size_t i = 0; i < count; i++)
        out[i] = prof_pattern(scale(prof_real(integers[i]), scaling, factor), narrow);
}

static inline void percent_rates(uint64_t *out, const uint64_t *amounts, const uint64_t *starts,
                                 const uint64_t *ends, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double rate = (100.0 * prof_double_of(amounts[i])) / prof_real(ends[i] - starts[i]);
        out[i] = prof_bits_of(fabs(rate) <= DBL_MAX ? rate : 0.0);
    }
}

static inline void steady_rates(uint64_t *out, const uint64_t *amounts, uint64_t interval,
                                size_t count)
{
    const double divisor = prof_real(interval);
    for (size_t i = 0; i < count; i++) {
        const double percent = 100.0 * prof_double_of(amounts[i]);
        const double rate = interval == 1 ? percent : percent / divisor;
        out[i] = prof_bits_of(fabs(rate) <= DBL_MAX ? rate : 0.0);
    }
}

/* From score `start` on. */
static inline void score_from(uint8_t *restrict scores, size_t start, size_t count,
                              const uint64_t *const *windows, const uint64_t *centres,
                              const uint64_t *reaches, size_t window_count)
{
    memset(scores + start, 0, count - start);
    for (size_t w = 0; w < window_count; w++)
        for (size_t i = start; i < count; i++)
            scores[i] = (uint8_t)(scores[i] +
                                  (windows[w][i] - (centres[w] - reaches[w]) <= 2 * reaches[w]));
}

static inline void score_near(uint8_t *scores, size_t count, const uint64_t *const *windows,
                              const uint64_t *centres, const uint64_t *reaches, size_t window_count)
{
    score_from(scores, 0, count, windows, centres, reaches, window_count);
}

static inline void find_classes(uint8_t *restrict out, const uint64_t *values, size_t count,
                                const uint64_t *thresholds, size_t threshold_count)
{
    for (size_t i = 0; i < count; i++) {
        out[i] = 0;
        for (size_t j = 0; j < threshold_count; j++)
            out[i] = (uint8_t)(out[i] + ((int64_t)values[i] >= (int64_t)thresholds[j]));
    }
}

static inline void deviations(double *restrict out, const uint64_t *values, size_t count,
                              uint64_t centre, int64_t limit)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t distance = (int64_t)(values[i] - centre), capped = PROF_MIN(distance, limit);
        out[i] = prof_real((uint64_t)PROF_MAX(capped, -limit));
    }
}

static inline void correlate(double *restrict sums, const double *in, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t lag = 0; lag < PROF_LAGGED_SUMS; lag++)
            sums[lag] += in[i] * in[i + 1 + lag];
}

static inline void add_weighted(double *restrict sums, const double *in, size_t count,
                                double weight)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += weight * in[i];
}

static inline double grid_point(double value, double step, bool narrow)
{
    const double point = prof_real(prof_nearest(value / step)) * step;
    return narrow ? (double)(float)point : point;
}

static inline void snap_to_grid(uint64_t *out, const uint64_t *patterns, size_t count, bool narrow,
                                double step, double bound)
{
    for (size_t i = 0; i < count; i++) {
        const double value = prof_value(patterns[i], narrow);
        const double point = grid_point(value, step, narrow);
        /* Strictly less, since the subtraction may round down to the bound. NaN fails it too. */
        const bool allowed = (fabs(point - value) < bound) & (value != 0) &
                             (prof_bits_of(grid_point(point, step, narrow)) == prof_bits_of(point));
        out[i] = allowed ? prof_pattern(point, narrow) : patterns[i];
    }
}

static inline void find_bins(uint16_t *out, const uint64_t *values, size_t count, uint64_t centre,
                             struct prof_binning binning, int first_bin)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)(prof_bin_of(values[i] - centre, binning) - first_bin);
}

/* Vectors count no bits, but convert to floats. `value` is from 0 to 2^24. */
static inline int length_by_float(int value)
{
    const float real = (float)value;
    int32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return PROF_MAX((bits >> 23) - 126, 0);
}

static inline int golomb_bits(int value, int order)
{
    const int twice = 2 * length_by_float(value);
    return PROF_MAX(twice, 2 * order + 1) - order;
}

/* This follows put_levels in bins.c. Before the first bin stands one with a count of 0. */
static inline void price_bins(double *restrict bits, const int *bins, const int *counts,
                              size_t count, struct prof_binning binning)
{
    /* In one loop, GCC would carry each level over to the next turn, and then not vectorize. */
    int levels[PROF_TANS_MAX_SYMBOLS], previous_levels[PROF_TANS_MAX_SYMBOLS],
        gaps[PROF_TANS_MAX_SYMBOLS];
    for (size_t i = 0; i < count; i++)
        levels[i] = (int)prof_tans_level((uint32_t)counts[i + 1]);
    for (size_t i = 0; i < count; i++) {
        previous_levels[i] = (int)prof_tans_level((uint32_t)counts[i]);
        gaps[i] = bins[i + 1] - bins[i] - 1;
    }
    for (size_t i = 0; i < count; i++) {
        const int level = levels[i], previous = previous_levels[i];
        const int empty = gaps[i], step = (empty ? 0 : level) - previous;
        const int gap_bits = golomb_bits(PROF_MAX(empty - 1, 0), 0) + golomb_bits(level - 1, 0);
        const int table_bits =
            golomb_bits(2 * step ^ step >> 31, length_by_float(previous + 1) * 3 >> 2) +
            (empty ? gap_bits : 0);
        const double real = counts[i + 1];
        bits[i] = table_bits + counts[i + 1] * (int)prof_bin_width(bins[i + 1], binning) -
                  real * prof_log2(real);
    }
}

static inline double price_sample(const uint16_t *bins, size_t count, unsigned *used_count)
{
    /* Some processors count far more slowly in narrower words. */
    uint32_t counts[2 * PROF_MIDDLE_BIN] = {0}, used = 0;
    uint16_t offset_bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        counts[bins[i]]++;
    for (size_t i = 0; i < count; i++) {
        const int16_t up = (int16_t)(bins[i] - PROF_MIDDLE_BIN), down = (int16_t)~up;
        const int16_t octave = (int16_t)(PROF_MAX(up, down) >> 1);
        offset_bits = (uint16_t)(offset_bits + PROF_MAX(octave, 1) - 1);
    }

    /* One logarithm of a product takes the place of one for each bin. */
    const size_t factors_without_overflow = 96;
    double bits = prof_entropy_term(count) + offset_bits;
    for (size_t start = 0; start < count; start += factors_without_overflow) {
        const size_t end = PROF_MIN(start + factors_without_overflow, count);
        double product = 1;
        size_t i = start;
        for (; i + 4 <= end; i += 4)
            product *= (double)((int64_t)counts[bins[i]] * counts[bins[i + 1]] *
                                counts[bins[i + 2]] * counts[bins[i + 3]]);
        for (; i < end; i++)
            product *= counts[bins[i]];
        bits -= prof_log2(product);
    }
    for (size_t bin = 0; bin < 2 * PROF_MIDDLE_BIN; bin++)
        used += counts[bin] != 0;
    *used_count = used;
    return bits;
}

static inline void find_distances(uint16_t *out, const uint64_t *values, size_t count,
                                  uint64_t first)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)(values[i] - first);
}

#endif
