/*
 * The loops that touch every value. Each set gives the same results; a codec picks the fastest that
 * the processor runs. All decisions are taken outside them, so the bytes cannot depend on the set.
 */
#ifndef FILTER_KERNELS_KERNELS_H
#define FILTER_KERNELS_KERNELS_H

#include "filter/codec.h"
#include "filter/entropy/bins.h"
#include "filter/entropy/tans.h"

/* How many adjacent numbers of each row the transposing kernels move. */
#define PROF_LANE_GROUP 4U
#define PROF_LAGGED_SUMS 8U
#define PROF_MIDDLE_BIN 128

struct prof_survey {
    int64_t min;
    int64_t max;

    uint64_t varying_bits; /* Those that are not the same in all values. */
};

/* Multiplying by an odd number's inverse maps its multiples, and only those, to small numbers. */
struct prof_multiple_test {
    uint64_t inverse;
    uint64_t most;
    uint64_t low_bits; /* Those that the divisor's twos clear. */
};

static inline bool prof_is_multiple(struct prof_multiple_test test, uint64_t value)
{
    return (value * test.inverse <= test.most) & !(value & test.low_bits);
}

enum prof_scaling {
    PROF_MULTIPLY,
    PROF_DIVIDE,
};

struct prof_kernels {
    void (*rows_to_lanes)(const uint8_t *rows, size_t row_size, size_t count,
                          uint64_t *const lanes[PROF_LANE_GROUP]);
    void (*lanes_to_rows)(uint8_t *rows, size_t row_size, size_t count,
                          uint64_t *const lanes[PROF_LANE_GROUP]);
    /* The same for numbers of 4 bytes. A lane's `signs` is bit 31 if it is signed, and else 0. */
    void (*rows_to_narrow_lanes)(const uint8_t *rows, size_t row_size, size_t count,
                                 uint64_t *const lanes[PROF_LANE_GROUP],
                                 const uint64_t signs[PROF_LANE_GROUP]);
    void (*narrow_lanes_to_rows)(uint8_t *rows, size_t row_size, size_t count,
                                 uint64_t *const lanes[PROF_LANE_GROUP]);

    /* The same for two numbers of 8 bytes, such as a time and a value. */
    void (*rows_to_pairs)(const uint8_t *rows, size_t row_size, size_t count, uint64_t *first,
                          uint64_t *second);
    void (*pairs_to_rows)(uint8_t *rows, size_t row_size, size_t count, const uint64_t *first,
                          const uint64_t *second);

    struct prof_survey (*survey)(const uint64_t *values, size_t count);
    /* These three list positions in order, and return how many there are. */
    size_t (*find_unequal)(const uint64_t *a, const uint64_t *b, size_t count, uint32_t *positions);
    size_t (*find_other_than)(const uint64_t *values, uint64_t common, size_t count,
                              uint32_t *positions);

    size_t (*find_equal)(const uint64_t *values, uint64_t wanted, size_t count,
                         uint32_t *positions);
    /* Sets bit i % 64 of word i / 64 where the two differ, and returns how often they do. */
    size_t (*mark_unequal)(const uint64_t *a, const uint64_t *b, size_t count, uint64_t *marks);
    /* Picks `count` of the `total` marked positions, evenly. */
    void (*spread_over_marks)(uint32_t *positions, size_t count, const uint64_t *marks,
                              size_t total);
    size_t (*count_equal)(const uint64_t *values, uint64_t wanted, size_t count);
    /* Of the signed values other than 0. */
    size_t (*count_multiples)(const uint64_t *values, size_t count, struct prof_multiple_test test);
    /* The position after the last value that is `wanted`, or 0. */
    size_t (*find_last)(const uint64_t *values, uint64_t wanted, size_t count);

    void (*fill)(uint64_t *out, uint64_t value, size_t count);
    /* Writes members `start` to `stop` of runs (see outline.h), from the run that holds the first.
     * Returns how many runs end before `stop`, or at it. */
    size_t (*fill_runs)(uint64_t *out, const uint64_t *items, const uint32_t *ends, size_t start,
                        size_t stop);
    /* Adds first, first + slope, first + 2 * slope and so on. */
    void (*add_ramp)(uint64_t *values, uint64_t first, uint64_t slope, size_t count);
    void (*add)(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t count);
    void (*subtract)(uint64_t *out, const uint64_t *a, const uint64_t *b, size_t count);
    void (*multiply_add)(uint64_t *out, const uint64_t *in, size_t count, uint64_t factor,
                         uint64_t term);
    /* (sums[i] + in[i] * factor) >> shift, signed. Sums of NULL stand for zeros. */
    void (*add_term)(uint64_t *out, const uint64_t *sums, const uint64_t *in, size_t count,
                     uint64_t factor, unsigned shift);
    /* Replaces each value by the sum of all up to it. */
    void (*accumulate)(uint64_t *values, size_t count);

    /* Signed and to the nearest, so that a value just under a multiple keeps its quotient. */
    void (*divide)(const uint64_t *values, size_t count, uint64_t divisor, uint64_t *quotients,
                   uint64_t *remainders);

    /* See floats.h for patterns and `narrow`. */
    void (*reorder)(uint64_t *out, const uint64_t *in, size_t count, bool narrow);
    void (*floats_to_integers)(uint64_t *out, const uint64_t *patterns, size_t count, bool narrow,
                               enum prof_scaling scaling, double factor);
    void (*integers_to_floats)(uint64_t *out, const uint64_t *integers, size_t count, bool narrow,
                               enum prof_scaling scaling, double factor);
    /* (100 * amounts[i]) / (ends[i] - starts[i]), or 0 where that is not finite. */
    void (*percent_rates)(uint64_t *out, const uint64_t *amounts, const uint64_t *starts,
                          const uint64_t *ends, size_t count);

    /* The same over one interval. */
    void (*steady_rates)(uint64_t *out, const uint64_t *amounts, uint64_t interval, size_t count);

    /* Score i is the number of windows whose value i is within their reach of their centre. */
    void (*score_near)(uint8_t *scores, size_t count, const uint64_t *const *windows,
                       const uint64_t *centres, const uint64_t *reaches, size_t window_count);

    /* How many of the thresholds each value reaches, all signed. */
    void (*find_classes)(uint8_t *out, const uint64_t *values, size_t count,
                         const uint64_t *thresholds, size_t threshold_count);
    /* Each value's distance from `centre`, limited to `limit` either way, which is below 2^51. */
    void (*deviations)(double *out, const uint64_t *values, size_t count, uint64_t centre,
                       int64_t limit);
    /* Adds in[i] * in[i + lag] to sums[lag - 1], for each i and the first PROF_LAGGED_SUMS lags. */
    void (*correlate)(double *sums, const double *in, size_t count);
    /* sums[i] += weight * in[i]. */
    void (*add_weighted)(double *sums, const double *in, size_t count, double weight);
    /* Puts each value on its point, if that is within the bound and is its own point. */
    void (*snap_to_grid)(uint64_t *out, const uint64_t *patterns, size_t count, bool narrow,
                         double step, double bound);

    /* Numbers each value's bin (see bins.h) from `first_bin` on. */
    void (*find_bins)(uint16_t *out, const uint64_t *values, size_t count, uint64_t centre,
                      struct prof_binning binning, int first_bin);
    /* The bits of each bin's level and offsets, less what its count saves on its symbols. */
    void (*price_bins)(double *bits, const int *bins, const int *counts, size_t count,
                       struct prof_binning binning);
    /*
     * The bits of a sample's symbols and offsets, and how many bins it uses. They have a precision
     * of 1 and no shift, and are numbered from -PROF_MIDDLE_BIN on.
     */
    double (*price_sample)(const uint16_t *bins, size_t count, unsigned *used_count);
    /* Numbers each value from `first` on. */
    void (*find_distances)(uint16_t *out, const uint64_t *values, size_t count, uint64_t first);
    /* Writes backwards from `end`, and returns the number of bits. */
    size_t (*tans_encode)(uint8_t *end, const struct prof_tans_encoder *encoder,
                          const uint16_t *symbols, size_t count);
    /* Fills the slots from the symbols in the order of their dealing. It uses up the meanings. */
    void (*tans_fill_slots)(struct prof_tans_decoder *decoder, const struct prof_tans_deal *deal,
                            const uint16_t *weights, size_t symbol_count);
    /* Gives the slot of each symbol. */
    void (*tans_decode)(struct prof_reader *reader, const struct prof_tans_decoder *decoder,
                        uint64_t *slots, size_t count);
    /* These two replace bins' slots by values. The second is for bins that have no offsets. */
    void (*add_offsets)(struct prof_reader *reader, uint64_t *slots, size_t count, uint64_t centre);
    void (*take_multiples)(uint64_t *slots, size_t count, uint64_t centre);
    void (*put_offsets)(struct prof_writer *writer, const uint64_t *values, size_t count,
                        uint64_t centre, struct prof_binning binning);
    /* These two are for the distances from `base`, folded if `two_sided`. The first counts how many
     * have each length from 0 to 64, and returns the sum of all lengths. */
    size_t (*count_lengths)(uint32_t *counts, const uint64_t *values, size_t count, uint64_t base,
                            bool two_sided);
    void (*put_golombs)(struct prof_writer *writer, const uint64_t *values, size_t count,
                        uint64_t base, bool two_sided, unsigned order);
    void (*get_golombs)(struct prof_reader *reader, uint64_t *values, size_t count, unsigned order,
                        uint64_t base, bool two_sided);
};

/* Both HDF5's shuffle and its inverse transpose a matrix of bytes. */
static inline void prof_transpose_bytes(uint8_t *out, const uint8_t *in, size_t rows,
                                        size_t row_size)
{
    const size_t tile = 64;
    for (size_t top = 0; top < rows; top += tile)
        for (size_t place = 0; place < row_size; place++)
            for (size_t row = top; row < PROF_MIN(top + tile, rows); row++)
                out[place * rows + row] = in[row * row_size + place];
}

extern const struct prof_kernels prof_portable_kernels;
extern const struct prof_kernels prof_avx2_kernels;
extern const struct prof_kernels prof_avx512_kernels;

const struct prof_kernels *prof_choose_kernels(enum prof_cpu_path path);

#endif
