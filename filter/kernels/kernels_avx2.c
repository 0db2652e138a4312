/*
 * The kernels for AVX2 and BMI2, and the only file that is compiled for those. It recompiles the
 * plain kernels, and replaces the ones that compilers do not vectorize well.
 */
#include "filter/kernels/kernels_entropy.h"
#include "filter/kernels/kernels_values.h"

#include <immintrin.h>

static inline __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

static inline void store(void *to, __m256i vector)
{
    _mm256_storeu_si256(to, vector);
}

static inline __m256i broadcast(uint64_t value)
{
    return _mm256_set1_epi64x((long long)value);
}

/* Two values from each of two places. */
static inline __m256i load_halves(const void *low, const void *high)
{
    return _mm256_loadu2_m128i(high, low);
}

static void rows_to_lanes_avx2(const uint8_t *rows, size_t row_size, size_t count,
                               uint64_t *const lanes[PROF_LANE_GROUP])
{
    uint64_t *a = lanes[0], *b = lanes[1], *c = lanes[2], *d = lanes[3];
    for (; count >= 4; count -= 4, rows += 4 * row_size, a += 4, b += 4, c += 4, d += 4) {
        const __m256i even_ab = load_halves(rows, rows + 2 * row_size);
        const __m256i odd_ab = load_halves(rows + row_size, rows + 3 * row_size);
        const __m256i even_cd = load_halves(rows + 16, rows + 2 * row_size + 16);
        const __m256i odd_cd = load_halves(rows + row_size + 16, rows + 3 * row_size + 16);
        store(a, _mm256_unpacklo_epi64(even_ab, odd_ab));
        store(b, _mm256_unpackhi_epi64(even_ab, odd_ab));
        store(c, _mm256_unpacklo_epi64(even_cd, odd_cd));
        store(d, _mm256_unpackhi_epi64(even_cd, odd_cd));
    }
    rows_to_lanes(rows, row_size, count, (uint64_t *const[]){a, b, c, d});
}

static void lanes_to_rows_avx2(uint8_t *rows, size_t row_size, size_t count,
                               uint64_t *const lanes[PROF_LANE_GROUP])
{
    uint64_t *a = lanes[0], *b = lanes[1], *c = lanes[2], *d = lanes[3];
    for (; count >= 2; count -= 2, rows += 2 * row_size, a += 2, b += 2, c += 2, d += 2) {
        const __m256i ac = load_halves(a, c), bd = load_halves(b, d);
        store(rows, _mm256_unpacklo_epi64(ac, bd));
        store(rows + row_size, _mm256_unpackhi_epi64(ac, bd));
    }
    lanes_to_rows(rows, row_size, count, (uint64_t *const[]){a, b, c, d});
}

static struct prof_survey survey_avx2(const uint64_t *values, size_t count)
{
    const __m256i first = broadcast(values[0]);
    __m256i min = first, max = first, varying = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const __m256i a = load(values + i), b = load(values + i + 4),
                      swap = _mm256_cmpgt_epi64(a, b);
        const __m256i low = _mm256_blendv_epi8(a, b, swap), high = _mm256_blendv_epi8(b, a, swap);
        min = _mm256_blendv_epi8(min, low, _mm256_cmpgt_epi64(min, low));
        max = _mm256_blendv_epi8(max, high, _mm256_cmpgt_epi64(high, max));
        varying |= (a ^ first) | (b ^ first);
    }
    struct prof_survey found = {min[0], max[0], 0};
    for (int lane = 0; lane < 4; lane++) {
        found.min = PROF_MIN(found.min, min[lane]);
        found.max = PROF_MAX(found.max, max[lane]);
        found.varying_bits |= (uint64_t)varying[lane];
    }
    return extend_survey(found, values, i, count);
}

static inline unsigned lane_mask(__m256i comparison)
{
    return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(comparison));
}

static inline size_t list_unequal_avx2(const uint64_t *a, const uint64_t *b, size_t b_step,
                                       size_t count, uint32_t *positions)
{
    const __m256i common = broadcast(b_step ? 0 : *b);
    size_t found = 0, i = 0;
    for (; i + 16 <= count; i += 16) {
        __m256i equal[4];
        for (unsigned j = 0; j < 4; j++)
            equal[j] =
                _mm256_cmpeq_epi64(load(a + i + 4 * j), b_step ? load(b + i + 4 * j) : common);
        if (lane_mask(equal[0] & equal[1] & equal[2] & equal[3]) == 15)
            continue;
        /* A table, because PEXT is very slow on some processors that have it. */
        static const uint8_t set_bits[16][4] = {
            {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
            {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
        for (unsigned j = 0; j < 4; j++) {
            const unsigned mask = lane_mask(equal[j]) ^ 15;
            const __m128i offsets = _mm_cvtepu8_epi32(_mm_loadu_si32(set_bits[mask]));
            _mm_storeu_si128((void *)(positions + found),
                             _mm_add_epi32(offsets, _mm_set1_epi32((int)(i + 4 * j))));
            found += (size_t)__builtin_popcount(mask);
        }
    }
    return found + list_unequal(a, b, b_step, i, count, positions + found);
}

static size_t find_unequal_avx2(const uint64_t *a, const uint64_t *b, size_t count,
                                uint32_t *positions)
{
    return list_unequal_avx2(a, b, 1, count, positions);
}

static size_t find_other_than_avx2(const uint64_t *values, uint64_t common, size_t count,
                                   uint32_t *positions)
{
    return list_unequal_avx2(values, &common, 0, count, positions);
}

/* Each run but the last few overshoots, so that short ones take no branch on their length. */
static size_t fill_runs_avx2(uint64_t *out, const uint64_t *items, const uint32_t *ends,
                             size_t start, size_t stop)
{
    size_t run = 0;
    for (; (size_t)ends[run] + 8 <= stop; start = ends[run++]) {
        const __m256i value = broadcast(items[run]);
        uint64_t *const end = out + (ends[run] - start);
        do {
            store(out, value);
            store(out + 4, value);
            out += 8;
        } while (out < end);
        out = end;
    }
    return run + fill_runs(out, items + run, ends + run, start, stop);
}

static void accumulate_avx2(uint64_t *values, size_t count)
{
    __m256i carry = _mm256_setzero_si256();
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const __m256i in = load(values + i);
        const __m256i pairs = _mm256_add_epi64(in, _mm256_slli_si256(in, 8));
        const __m256i pair_sums = _mm256_unpackhi_epi64(pairs, pairs);
        const __m256i swapped = _mm256_permute2x128_si256(pair_sums, pair_sums, 1);
        const __m256i low_sum = _mm256_blend_epi32(swapped, _mm256_setzero_si256(), 0x0f);
        store(values + i, _mm256_add_epi64(_mm256_add_epi64(pairs, low_sum), carry));
        carry = _mm256_add_epi64(carry, _mm256_add_epi64(pair_sums, swapped));
    }
    if (i < count)
        values[i] += (uint64_t)carry[0];
    accumulate(values + i, count - i);
}

const struct prof_kernels prof_avx2_kernels = {
    .rows_to_lanes = rows_to_lanes_avx2,
    .lanes_to_rows = lanes_to_rows_avx2,
    .survey = survey_avx2,
    .find_unequal = find_unequal_avx2,
    .find_other_than = find_other_than_avx2,
    .fill = fill,
    .fill_runs = fill_runs_avx2,
    .add_ramp = add_ramp,
    .add = add,
    .subtract = subtract,
    .multiply_add = multiply_add,
    .accumulate = accumulate_avx2,
    .divide = divide,
    .reorder = reorder,
    .floats_to_integers = floats_to_integers,
    .integers_to_floats = integers_to_floats,
    .percent_rates = percent_rates,
    .steady_rates = steady_rates,
    .score_near = score_near,
    .find_bins = find_bins,
    .find_distances = find_distances,
    .tans_encode = tans_encode,
    .tans_decode = tans_decode,
    .put_offsets = put_offsets,
    .get_golombs = get_golombs,
    .add_offsets = add_offsets,
};
