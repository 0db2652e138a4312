/*
 * The kernels for AVX2 and BMI2. This file, which is compiled for those, recompiles the
 * plain kernels, and replaces the ones that compilers do not vectorize well.
 */
#include "filter/kernels/kernels_avx2.h"

#include "filter/kernels/kernels_plain.h"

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

void prof_rows_to_lanes_avx2(const uint8_t *rows, size_t row_size, size_t count,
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
    if (count > 0)
        rows_to_lanes(rows, row_size, count, (uint64_t *const[]){a, b, c, d});
}

void prof_lanes_to_rows_avx2(uint8_t *rows, size_t row_size, size_t count,
                             uint64_t *const lanes[PROF_LANE_GROUP])
{
    uint64_t *const a = lanes[0], *const b = lanes[1], *const c = lanes[2], *const d = lanes[3];
    size_t i = 0;
    for (; i + 4 <= count; i += 4, rows += 4 * row_size) {
        const __m256i even_ab = _mm256_unpacklo_epi64(load(a + i), load(b + i));
        const __m256i odd_ab = _mm256_unpackhi_epi64(load(a + i), load(b + i));
        const __m256i even_cd = _mm256_unpacklo_epi64(load(c + i), load(d + i));
        const __m256i odd_cd = _mm256_unpackhi_epi64(load(c + i), load(d + i));
        store(rows, _mm256_permute2x128_si256(even_ab, even_cd, 0x20));
        store(rows + row_size, _mm256_permute2x128_si256(odd_ab, odd_cd, 0x20));
        store(rows + 2 * row_size, _mm256_permute2x128_si256(even_ab, even_cd, 0x31));
        store(rows + 3 * row_size, _mm256_permute2x128_si256(odd_ab, odd_cd, 0x31));
    }
    if (i < count)
        lanes_to_rows(rows, row_size, count - i, (uint64_t *const[]){a + i, b + i, c + i, d + i});
}

void prof_rows_to_narrow_lanes_avx2(const uint8_t *rows, size_t row_size, size_t count,
                                    uint64_t *const lanes[PROF_LANE_GROUP],
                                    const uint64_t signs[PROF_LANE_GROUP])
{
    uint64_t *const a = lanes[0], *const b = lanes[1], *const c = lanes[2], *const d = lanes[3];
    const __m256i low = broadcast(UINT32_MAX), sign[] = {broadcast(signs[0]), broadcast(signs[1]),
                                                         broadcast(signs[2]), broadcast(signs[3])};
    size_t i = 0;
    for (; i + 4 <= count; i += 4, rows += 4 * row_size) {
        const __m256i even = load_halves(rows, rows + 2 * row_size);
        const __m256i odd = load_halves(rows + row_size, rows + 3 * row_size);
        const __m256i ab = _mm256_unpacklo_epi64(even, odd), cd = _mm256_unpackhi_epi64(even, odd);
        store(a + i, ((ab & low) ^ sign[0]) - sign[0]);
        store(b + i, (_mm256_srli_epi64(ab, 32) ^ sign[1]) - sign[1]);
        store(c + i, ((cd & low) ^ sign[2]) - sign[2]);
        store(d + i, (_mm256_srli_epi64(cd, 32) ^ sign[3]) - sign[3]);
    }
    if (i < count)
        rows_to_narrow_lanes(rows, row_size, count - i,
                             (uint64_t *const[]){a + i, b + i, c + i, d + i}, signs);
}

/* The low halves of two lanes' values, in turn. */
static inline __m256i pair_up(const uint64_t *low, const uint64_t *high)
{
    return _mm256_blend_epi32(load(low), _mm256_slli_epi64(load(high), 32), 0xaa);
}

void prof_narrow_lanes_to_rows_avx2(uint8_t *rows, size_t row_size, size_t count,
                                    uint64_t *const lanes[PROF_LANE_GROUP])
{
    uint64_t *const a = lanes[0], *const b = lanes[1], *const c = lanes[2], *const d = lanes[3];
    size_t i = 0;
    for (; i + 4 <= count; i += 4, rows += 4 * row_size) {
        const __m256i ab = pair_up(a + i, b + i), cd = pair_up(c + i, d + i);
        _mm256_storeu2_m128i((void *)(rows + 2 * row_size), (void *)rows,
                             _mm256_unpacklo_epi64(ab, cd));
        _mm256_storeu2_m128i((void *)(rows + 3 * row_size), (void *)(rows + row_size),
                             _mm256_unpackhi_epi64(ab, cd));
    }
    if (i < count)
        narrow_lanes_to_rows(rows, row_size, count - i,
                             (uint64_t *const[]){a + i, b + i, c + i, d + i});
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

static inline size_t list_compared_avx2(const uint64_t *a, const uint64_t *b, size_t b_step,
                                        bool equal, size_t count, uint32_t *positions)
{
    const __m256i common = broadcast(b_step ? 0 : *b);
    size_t found = 0, i = 0;
    for (; i + 16 <= count; i += 16) {
        __m256i skipped[4];
        for (unsigned j = 0; j < 4; j++)
            skipped[j] =
                _mm256_cmpeq_epi64(load(a + i + 4 * j), b_step ? load(b + i + 4 * j) : common) ^
                broadcast(equal ? UINT64_MAX : 0);
        if (lane_mask(skipped[0] & skipped[1] & skipped[2] & skipped[3]) == 15)
            continue;
        /* A table, because PEXT is very slow on some processors that have it. */
        static const uint8_t set_bits[16][4] = {
            {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
            {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
        for (unsigned j = 0; j < 4; j++) {
            const unsigned mask = lane_mask(skipped[j]) ^ 15;
            const __m128i offsets = _mm_cvtepu8_epi32(_mm_loadu_si32(set_bits[mask]));
            _mm_storeu_si128((void *)(positions + found),
                             _mm_add_epi32(offsets, _mm_set1_epi32((int)(i + 4 * j))));
            found += (size_t)__builtin_popcount(mask);
        }
    }
    return found + list_compared(a, b, b_step, equal, i, count, positions + found);
}

static size_t find_unequal_avx2(const uint64_t *a, const uint64_t *b, size_t count,
                                uint32_t *positions)
{
    return list_compared_avx2(a, b, 1, false, count, positions);
}

static size_t find_other_than_avx2(const uint64_t *values, uint64_t common, size_t count,
                                   uint32_t *positions)
{
    return list_compared_avx2(values, &common, 0, false, count, positions);
}

static size_t find_equal_avx2(const uint64_t *values, uint64_t wanted, size_t count,
                              uint32_t *positions)
{
    return list_compared_avx2(values, &wanted, 0, true, count, positions);
}

static inline __m256i equal_at(const uint64_t *a, const uint64_t *b)
{
    return _mm256_cmpeq_epi64(load(a), load(b));
}

/* Narrows four vectors of small numbers to one of 16-bit numbers, in their order. */
static inline __m256i narrow_to_16(const __m256i parts[4])
{
    const __m256i packed = _mm256_packs_epi32(_mm256_packs_epi32(parts[0], parts[1]),
                                              _mm256_packs_epi32(parts[2], parts[3]));
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

static inline __m128i narrow_to_8(const __m256i parts[4])
{
    const __m256i words = narrow_to_16(parts);
    return _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
}

static inline uint64_t mark_16_equal(const uint64_t *a, const uint64_t *b)
{
    const __m256i equal[] = {equal_at(a, b), equal_at(a + 4, b + 4), equal_at(a + 8, b + 8),
                             equal_at(a + 12, b + 12)};
    return (uint32_t)_mm_movemask_epi8(narrow_to_8(equal));
}

static size_t mark_unequal_avx2(const uint64_t *a, const uint64_t *b, size_t count, uint64_t *marks)
{
    if (count < 16)
        return mark_unequal(a, b, count, marks);
    size_t found = 0, i = 0;
    for (; i + 64 <= count; i += 64) {
        uint64_t equal = 0;
        for (unsigned j = 0; j < 64; j += 16)
            equal |= mark_16_equal(a + i + j, b + i + j) << j;
        *marks++ = ~equal;
        found += prof_count_ones(~equal);
    }
    if (i == count)
        return found;
    /* The rest is read from its end, and may overlap what came before. */
    uint64_t last = 0;
    for (size_t end = count; end > i; end -= PROF_MIN(end, 16)) {
        const size_t start = end < 16 ? 0 : end - 16;
        const uint64_t unequal = mark_16_equal(a + start, b + start) ^ 0xffff;
        last |= start >= i ? unequal << (start - i) : unequal >> (i - start);
    }
    *marks = last;
    return found + prof_count_ones(last);
}

static size_t find_last_avx2(const uint64_t *values, uint64_t wanted, size_t count)
{
    const __m256i key = broadcast(wanted);
    for (; count >= 8; count -= 8) {
        const unsigned found = lane_mask(_mm256_cmpeq_epi64(load(values + count - 8), key)) |
                               lane_mask(_mm256_cmpeq_epi64(load(values + count - 4), key)) << 4;
        if (found)
            return count - 8 + prof_bit_length(found);
    }
    return find_last(values, wanted, count);
}

void prof_find_classes_avx2(uint8_t *out, const uint64_t *values, size_t count,
                            const uint64_t *thresholds, size_t threshold_count)
{
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        __m256i classes[4];
        for (size_t j = 0; j < 4; j++)
            classes[j] = broadcast(threshold_count);
        for (size_t t = 0; t < threshold_count; t++)
            for (size_t j = 0; j < 4; j++)
                classes[j] +=
                    _mm256_cmpgt_epi64(broadcast(thresholds[t]), load(values + i + 4 * j));
        _mm_storeu_si128((void *)(out + i), narrow_to_8(classes));
    }
    find_classes(out + i, values + i, count - i, thresholds, threshold_count);
}

void prof_score_near_avx2(uint8_t *scores, size_t count, const uint64_t *const *windows,
                          const uint64_t *centres, const uint64_t *reaches, size_t window_count)
{
    /* Flipping the top bit of both sides makes a signed comparison an unsigned one. */
    const uint64_t top = UINT64_C(1) << 63;
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        __m256i sums[8];
        for (size_t j = 0; j < 8; j++)
            sums[j] = broadcast(window_count);
        for (size_t w = 0; w < window_count; w++) {
            const __m256i bias = broadcast(top - centres[w] + reaches[w]);
            const __m256i span = broadcast(2 * reaches[w] ^ top);
            for (size_t j = 0; j < 8; j++)
                sums[j] +=
                    _mm256_cmpgt_epi64(_mm256_add_epi64(load(windows[w] + i + 4 * j), bias), span);
        }
        _mm_storeu_si128((void *)(scores + i), narrow_to_8(sums));
        _mm_storeu_si128((void *)(scores + i + 16), narrow_to_8(sums + 4));
    }
    score_from(scores, i, count, windows, centres, reaches, window_count);
}

/* A double's exponent and first digits are a bin's number. Magnitudes are below 2^52. */
static inline __m256i bins_of(__m256i magnitudes, unsigned precision)
{
    const __m256d bias = _mm256_set1_pd(0x1p52);
    const __m256i reals = (__m256i)((__m256d)(magnitudes | (__m256i)bias) - bias);
    const __m256i far = _mm256_srl_epi64(reals, _mm_cvtsi32_si128(52 - (int)precision)) -
                        broadcast((1022U + precision) << precision);
    return _mm256_blendv_epi8(far, magnitudes,
                              _mm256_cmpgt_epi64(broadcast(1U << precision), magnitudes));
}

static void find_bins_avx2(uint16_t *out, const uint64_t *values, size_t count, uint64_t centre,
                           struct prof_binning binning, int first_bin)
{
    if (count < 16) {
        find_bins(out, values, count, centre, binning, first_bin);
        return;
    }
    /* The last 16 overlap those before. */
    for (size_t next = 0; next < count; next += 16) {
        const size_t i = PROF_MIN(next, count - 16);
        __m256i signs[4], magnitudes[4], bins[4];
        for (size_t j = 0; j < 4; j++) {
            const __m256i distances = _mm256_sub_epi64(load(values + i + 4 * j), broadcast(centre));
            signs[j] = _mm256_cmpgt_epi64(_mm256_setzero_si256(), distances);
            magnitudes[j] = _mm256_srlv_epi64(distances ^ signs[j], broadcast(binning.shift));
            bins[j] = bins_of(magnitudes[j], binning.precision) ^ signs[j];
        }
        if (_mm256_testz_si256(magnitudes[0] | magnitudes[1] | magnitudes[2] | magnitudes[3],
                               broadcast(UINT64_MAX << 52)))
            store(out + i,
                  _mm256_sub_epi16(narrow_to_16(bins), _mm256_set1_epi16((short)first_bin)));
        else
            find_bins(out + i, values + i, 16, centre, binning, first_bin);
    }
}

void prof_correlate_avx2(double *sums, const double *in, size_t count)
{
    __m256d near = _mm256_loadu_pd(sums), far = _mm256_loadu_pd(sums + 4);
    for (size_t i = 0; i < count; i++) {
        near += in[i] * _mm256_loadu_pd(in + i + 1);
        far += in[i] * _mm256_loadu_pd(in + i + 5);
    }
    _mm256_storeu_pd(sums, near);
    _mm256_storeu_pd(sums + 4, far);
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

static inline __m256i low_bits(__m256i values, __m256i counts)
{
    return _mm256_andnot_si256(_mm256_sllv_epi64(broadcast(UINT64_MAX), counts), values);
}

/*
 * Two offsets lie within 16 bytes, from which each lane picks the eight around its own. Stops at an
 * offset that is too wide for that, or near the end of the data. Returns how many it read.
 */
static inline size_t add_narrow_offsets(struct prof_reader *reader, uint64_t *slots, size_t count,
                                        uint64_t centre)
{
    const __m256i own_first_byte = _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808);
    const uint8_t *const data = reader->data;
    const size_t size = reader->size;
    uint64_t position = reader->position;
    __m256i positions = broadcast(position);
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const __m256i bins = load(slots + i);
        const __m256i widths = _mm256_srli_epi64(bins, PROF_SLOT_WIDTH_SHIFT) & 0xff;
        const uint64_t middle = position + width_in(slots[i]) + width_in(slots[i + 1]);
        if (middle / 8 + 16 > size || lane_mask(widths > PROF_WORD_BITS))
            break;
        const __m256i bytes = load_halves(data + position / 8, data + middle / 8);
        position = middle + width_in(slots[i + 2]) + width_in(slots[i + 3]);

        const __m256i pair_sums = widths + _mm256_shuffle_epi32(widths, 0x4e);
        const __m256i swapped = _mm256_permute2x128_si256(pair_sums, pair_sums, 1);
        const __m256i pair_starts =
            positions + _mm256_blend_epi32(swapped, _mm256_setzero_si256(), 0x0f);
        positions += pair_sums + swapped;
        const __m256i starts = (pair_starts & 7) + _mm256_slli_si256(widths, 8);
        const __m256i picks =
            _mm256_shuffle_epi8(_mm256_srli_epi64(starts, 3), own_first_byte) + 0x0706050403020100;
        const __m256i words = _mm256_srlv_epi64(_mm256_shuffle_epi8(bytes, picks), starts & 7);
        /* The product extends the sign from the low half of each lane. */
        const __m256i multiples =
            _mm256_mul_epi32(_mm256_srai_epi32(bins, PROF_SLOT_MULTIPLE_SHIFT), broadcast(1));
        store(slots + i,
              _mm256_add_epi64(_mm256_sllv_epi64(multiples, widths) | low_bits(words, widths),
                               broadcast(centre)));
    }
    reader->position = position;
    return i;
}

static void add_offsets_avx2(struct prof_reader *reader, uint64_t *slots, size_t count,
                             uint64_t centre)
{
    add_offsets_with(add_narrow_offsets, reader, slots, count, centre);
}

const struct prof_kernels prof_avx2_kernels = {
    PROF_PLAIN_KERNELS,
    PROF_SHARED_AVX2_KERNELS,
    .survey = survey_avx2,
    .find_unequal = find_unequal_avx2,
    .find_other_than = find_other_than_avx2,
    .find_equal = find_equal_avx2,
    .mark_unequal = mark_unequal_avx2,
    .find_last = find_last_avx2,
    .fill_runs = fill_runs_avx2,
    .accumulate = accumulate_avx2,
    .find_bins = find_bins_avx2,
    .add_offsets = add_offsets_avx2,
    .put_offsets = put_offsets,
};
