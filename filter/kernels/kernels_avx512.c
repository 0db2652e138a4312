/*
 * The kernels for AVX-512 with VBMI. This file, which is compiled for that, recompiles the plain
 * kernels and replaces some. Masks let most of them end without a scalar loop.
 */
#include "filter/kernels/kernels_avx2.h"
#include "filter/kernels/kernels_plain.h"

#include <immintrin.h>

/* Eight values. Unlike those of __m512i they are unsigned, so their sums may wrap. */
typedef uint64_t vector __attribute__((vector_size(64)));

static inline vector broadcast(uint64_t value)
{
    return (vector)_mm512_set1_epi64((long long)value);
}

/* The lanes that `left` more values fill. */
static inline __mmask8 lanes_for(size_t left)
{
    return (__mmask8)_bzhi_u32(0xff, (unsigned)PROF_MIN(left, 8));
}

static inline vector load(const uint64_t *from, __mmask8 lanes)
{
    return (vector)_mm512_maskz_loadu_epi64(lanes, from);
}

static inline void store(uint64_t *to, __mmask8 lanes, vector values)
{
    _mm512_mask_storeu_epi64(to, lanes, (__m512i)values);
}

static inline __mmask8 unequal(__mmask8 lanes, vector a, vector b)
{
    return _mm512_mask_cmpneq_epu64_mask(lanes, (__m512i)a, (__m512i)b);
}

static inline bool any_above(vector values, uint64_t limit)
{
    return _mm512_cmpgt_epu64_mask((__m512i)values, (__m512i)broadcast(limit)) != 0;
}

static inline vector sign_masks(vector values)
{
    return (vector)_mm512_srai_epi64((__m512i)values, 63);
}

static inline vector bit_lengths(vector values)
{
    return 64 - (vector)_mm512_lzcnt_epi64((__m512i)values);
}

/* A count of 64 or more gives 0. */
static inline vector shift_left(vector values, vector counts)
{
    return (vector)_mm512_sllv_epi64((__m512i)values, (__m512i)counts);
}

static inline vector low_bits(vector values, vector counts)
{
    return values & ~shift_left(broadcast(UINT64_MAX), counts);
}

static struct prof_survey survey_avx512(const uint64_t *values, size_t count)
{
    const __m512i first = (__m512i)broadcast(values[0]);
    __m512i min = first, max = first, varying = _mm512_setzero_si512();
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        const __m512i a = _mm512_loadu_si512(values + i), b = _mm512_loadu_si512(values + i + 8);
        min = _mm512_min_epi64(min, _mm512_min_epi64(a, b));
        max = _mm512_max_epi64(max, _mm512_max_epi64(a, b));
        varying |= (a ^ first) | (b ^ first);
    }
    for (; i < count; i += 8) {
        const __m512i a = _mm512_mask_loadu_epi64(first, lanes_for(count - i), values + i);
        min = _mm512_min_epi64(min, a);
        max = _mm512_max_epi64(max, a);
        varying |= a ^ first;
    }
    return (struct prof_survey){_mm512_reduce_min_epi64(min), _mm512_reduce_max_epi64(max),
                                (uint64_t)_mm512_reduce_or_epi64(varying)};
}

/* Compares up to 16 values with b[i * b_step]. */
static inline unsigned unequal_16(const uint64_t *a, const uint64_t *b, size_t b_step, size_t count)
{
    const size_t half = PROF_MIN(count, 8);
    const __mmask8 low = lanes_for(count), high = lanes_for(count - half);
    return _mm512_kunpackb(
        unequal(high, load(a + half, high), b_step ? load(b + half, high) : broadcast(*b)),
        unequal(low, load(a, low), b_step ? load(b, low) : broadcast(*b)));
}

static inline size_t list_compared_avx512(const uint64_t *a, const uint64_t *b, size_t b_step,
                                          bool equal, size_t count, uint32_t *positions)
{
    __m512i places = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    size_t found = 0, i = 0;
    for (; i + 16 <= count; i += 16) {
        const unsigned marks =
            unequal_16(a + i, b + i * b_step, b_step, 16) ^ (equal ? 0xffffU : 0);
        /* Compressing straight into memory is very slow on some processors. */
        _mm512_storeu_si512(positions + found,
                            _mm512_maskz_compress_epi32((__mmask16)marks, places));
        found += prof_count_ones(marks);
        places = _mm512_add_epi32(places, _mm512_set1_epi32(16));
    }
    return found + list_compared(a, b, b_step, equal, i, count, positions + found);
}

static size_t find_unequal_avx512(const uint64_t *a, const uint64_t *b, size_t count,
                                  uint32_t *positions)
{
    return list_compared_avx512(a, b, 1, false, count, positions);
}

static size_t find_other_than_avx512(const uint64_t *values, uint64_t common, size_t count,
                                     uint32_t *positions)
{
    return list_compared_avx512(values, &common, 0, false, count, positions);
}

static size_t find_equal_avx512(const uint64_t *values, uint64_t wanted, size_t count,
                                uint32_t *positions)
{
    return list_compared_avx512(values, &wanted, 0, true, count, positions);
}

static size_t mark_unequal_avx512(const uint64_t *a, const uint64_t *b, size_t count,
                                  uint64_t *marks)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i += 64) {
        uint64_t word = 0;
        if (i + 64 <= count)
            for (size_t j = 0; j < 64; j += 16)
                word |= (uint64_t)unequal_16(a + i + j, b + i + j, 1, 16) << j;
        else
            for (size_t j = 0; i + j < count; j += 16)
                word |= (uint64_t)unequal_16(a + i + j, b + i + j, 1, count - i - j) << j;
        *marks++ = word;
        found += prof_count_ones(word);
    }
    return found;
}

static size_t find_last_avx512(const uint64_t *values, uint64_t wanted, size_t count)
{
    for (; count >= 16; count -= 16) {
        const unsigned found = unequal_16(values + count - 16, &wanted, 0, 16) ^ 0xffff;
        if (found)
            return count - 16 + prof_bit_length(found);
    }
    return find_last(values, wanted, count);
}

/* Each run but the last few overshoots, so that short ones take no branch on their length. */
static size_t fill_runs_avx512(uint64_t *out, const uint64_t *items, const uint32_t *ends,
                               size_t start, size_t stop)
{
    size_t run = 0;
    for (; (size_t)ends[run] + 16 <= stop; start = ends[run++]) {
        const vector value = broadcast(items[run]);
        uint64_t *const end = out + (ends[run] - start);
        do {
            store(out, 0xff, value);
            store(out + 8, 0xff, value);
            out += 16;
        } while (out < end);
        out = end;
    }
    return run + fill_runs(out, items + run, ends + run, start, stop);
}

static void accumulate_avx512(uint64_t *values, size_t count)
{
    const __m512i zero = _mm512_setzero_si512();
    vector carry = broadcast(0);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        vector sums = load(values + i, 0xff);
        sums += (vector)_mm512_alignr_epi64((__m512i)sums, zero, 7);
        sums += (vector)_mm512_alignr_epi64((__m512i)sums, zero, 6);
        sums += (vector)_mm512_alignr_epi64((__m512i)sums, zero, 4);
        store(values + i, 0xff, sums + carry);
        carry += (vector)_mm512_permutexvar_epi64((__m512i)broadcast(7), (__m512i)sums);
    }
    if (i < count)
        values[i] += carry[0];
    accumulate(values + i, count - i);
}

static inline __m128i bins_of(vector distances, struct prof_binning binning)
{
    const vector precision = broadcast(binning.precision), signs = sign_masks(distances);
    const vector magnitudes = (distances ^ signs) >> broadcast(binning.shift);
    const vector doublings = bit_lengths(magnitudes >> (precision + 1));
    return _mm512_cvtepi64_epi16(
        (__m512i)(((doublings << precision) + (magnitudes >> doublings)) ^ signs));
}

static void find_bins_avx512(uint16_t *out, const uint64_t *values, size_t count, uint64_t centre,
                             struct prof_binning binning, int first_bin)
{
    const __m128i first = _mm_set1_epi16((short)first_bin);
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm_sub_epi16(bins_of(load(values + i, 0xff) - centre, binning), first));
    const __mmask8 rest = lanes_for(count - i);
    _mm_mask_storeu_epi16(out + i, rest,
                          _mm_sub_epi16(bins_of(load(values + i, rest) - centre, binning), first));
}

/* In each lane, the sum of the widths that `bytes` picks from the eight slots. */
static inline vector sum_widths(vector slots, __mmask64 bytes)
{
    const vector widths = broadcast(UINT64_C(0x3931292119110901));
    return (vector)_mm512_sad_epu8(
        _mm512_maskz_permutexvar_epi8(bytes, (__m512i)widths, (__m512i)slots),
        _mm512_setzero_si512());
}

/*
 * Eight offsets lie within one load, from which each lane picks the eight bytes around its own.
 * Stops at an offset that is too wide for that, or at the end of the data. Returns how many it
 * read.
 */
static inline size_t add_narrow_offsets(struct prof_reader *reader, uint64_t *slots, size_t count,
                                        uint64_t centre)
{
    const __mmask64 earlier_lanes = UINT64_C(0x7f3f1f0f07030100);
    const uint8_t *const data = reader->data;
    const size_t size = reader->size;
    uint64_t position = reader->position;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const vector bins = load(slots + i, 0xff), widths = bins >> PROF_SLOT_WIDTH_SHIFT & 0xff;
        const vector starts = sum_widths(bins, earlier_lanes) + position % 8;
        const vector multiples =
            (vector)_mm512_srai_epi64((__m512i)(bins << PROF_TANS_STATE_SHIFT),
                                      PROF_TANS_STATE_SHIFT + PROF_SLOT_MULTIPLE_SHIFT);
        /* Each byte of a lane gets the lane's start over 8, and then its own place. */
        const vector picks =
            (vector)_mm512_multishift_epi64_epi8(_mm512_set1_epi8(3), (__m512i)starts) +
            UINT64_C(0x0706050403020100);
        const vector shifts = starts & 7;
        const size_t byte = (size_t)(position / 8);
        if (any_above(widths, PROF_WORD_BITS) || byte > size)
            break;
        const __m512i bytes =
            __builtin_expect(byte + 64 <= size, 1)
                ? _mm512_loadu_si512(data + byte)
                : _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)(size - byte)),
                                          data + byte);
        const vector words = (vector)_mm512_permutexvar_epi8((__m512i)picks, bytes);
        store(slots + i, 0xff,
              ((multiples << widths) | low_bits(words >> shifts, widths)) + centre);
        position += sum_widths(bins, UINT64_MAX)[0];
    }
    reader->position = position;
    return i;
}

static void add_offsets_avx512(struct prof_reader *reader, uint64_t *slots, size_t count,
                               uint64_t centre)
{
    add_offsets_with(add_narrow_offsets, reader, slots, count, centre);
}

/* Appends the bits of the lane `distance` further on to each lane's own. */
static inline void join_lanes(vector *bits, vector *widths, uint64_t distance)
{
    const __m512i further = (__m512i)((vector){0, 1, 2, 3, 4, 5, 6, 7} + distance);
    *bits |= shift_left((vector)_mm512_permutexvar_epi64(further, (__m512i)*bits), *widths);
    *widths += (vector)_mm512_permutexvar_epi64(further, (__m512i)*widths);
}

/* Writes every `stride`-th lane, unless one of those is too long for a word. */
static inline bool put_lanes(struct prof_writer *writer, vector bits, vector widths, int stride)
{
    const __mmask8 lanes = (__mmask8)(0xff / ((1 << stride) - 1));
    if (_mm512_mask_cmpgt_epu64_mask(lanes, (__m512i)widths, (__m512i)broadcast(PROF_WORD_BITS)))
        return false;
    for (int lane = 0; lane < 8; lane += stride)
        prof_put_word(writer, bits[lane], (unsigned)widths[lane]);
    return true;
}

static void put_offsets_avx512(struct prof_writer *writer, const uint64_t *values, size_t count,
                               uint64_t centre, struct prof_binning binning)
{
    const vector shift = broadcast(binning.shift), kept_bits = broadcast(binning.precision + 1);
    struct prof_writer local = *writer;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const vector distances = load(values + i, 0xff) - centre;
        vector widths = (vector)_mm512_max_epu64(
            (__m512i)bit_lengths((distances ^ sign_masks(distances)) >> kept_bits), (__m512i)shift);
        vector bits = low_bits(distances, widths);
        join_lanes(&bits, &widths, 1);
        const vector pairs = bits, pair_widths = widths;
        join_lanes(&bits, &widths, 2);
        if (!put_lanes(&local, bits, widths, 4) && !put_lanes(&local, pairs, pair_widths, 2)) {
            *writer = local;
            put_offsets(writer, values + i, 8, centre, binning);
            local = *writer;
        }
    }
    *writer = local;
    put_offsets(writer, values + i, count - i, centre, binning);
}

const struct prof_kernels prof_avx512_kernels = {
    PROF_PLAIN_KERNELS,
    PROF_SHARED_AVX2_KERNELS,
    .survey = survey_avx512,
    .find_unequal = find_unequal_avx512,
    .find_other_than = find_other_than_avx512,
    .find_equal = find_equal_avx512,
    .mark_unequal = mark_unequal_avx512,
    .find_last = find_last_avx512,
    .fill_runs = fill_runs_avx512,
    .accumulate = accumulate_avx512,
    .find_bins = find_bins_avx512,
    .add_offsets = add_offsets_avx512,
    .put_offsets = put_offsets_avx512,
};
