/*
 * Entropy coding of integers of any size. A value's distance from a centre falls in a bin, whose
 * number is entropy coded; its offset within the bin follows as plain bits.
 *
 * Bins are 2^shift wide near the centre, and further out there are 2^precision to each doubling of
 * the distance. Two small numbers thus place every bin, where a list of bounds would cost a short
 * table more than its values.
 */
#ifndef FILTER_ENTROPY_BINS_H
#define FILTER_ENTROPY_BINS_H

#include "filter/entropy/bits.h"
#include "filter/workspace.h"

#define PROF_MAX_PRECISION 10U
#define PROF_MAX_SHIFT 63U
#define PROF_TABLE_LOG_BITS 3U

struct prof_binning {
    unsigned precision;
    unsigned shift;
};

/* Bins from 0 up hold the distances from 0 up. Bin -1 - b mirrors bin b. */
static inline int prof_bin_of(uint64_t distance, struct prof_binning binning)
{
    const uint64_t sign = prof_sign_mask(distance), magnitude = (distance ^ sign) >> binning.shift;
    const unsigned top_bit = 63U ^ (unsigned)__builtin_clzll(magnitude | 1U << binning.precision);
    const unsigned doublings = top_bit - binning.precision;
    return (int)((((uint64_t)doublings << binning.precision) + (magnitude >> doublings)) ^ sign);
}

static inline unsigned prof_bin_doublings(int bin, struct prof_binning binning)
{
    const unsigned octave = (unsigned)(bin < 0 ? ~bin : bin) >> binning.precision;
    return octave ? octave - 1 : 0;
}

/* A bin holds 2^width distances. */
static inline unsigned prof_bin_width(int bin, struct prof_binning binning)
{
    return prof_bin_doublings(bin, binning) + binning.shift;
}

/* The lowest distance in a bin whose width is below 64. */
static inline uint64_t prof_bin_start(int bin, struct prof_binning binning)
{
    const unsigned doublings = prof_bin_doublings(bin, binning);
    const int skipped = (int)(doublings << binning.precision);
    return (uint64_t)(int64_t)(bin < 0 ? bin + skipped : bin - skipped)
           << (doublings + binning.shift);
}

/* A level is coded as its step from the level before, which grows with that level. */
static inline unsigned prof_level_order(unsigned previous_level)
{
    return prof_bit_length(previous_level + 1) * 3 / 4;
}

/* The work space that either direction takes for `count` values. */
size_t prof_bins_space(size_t count);

struct prof_survey;

/* Writes the node for two or more values, unless it would take `bits_to_beat` or more. */
__attribute__((warn_unused_result)) bool
prof_bins_encode(struct prof_codec *codec, struct prof_writer *writer, const uint64_t *values,
                 size_t count, const struct prof_survey *survey, double bits_to_beat);

/* Reads what follows the node's tag. */
bool prof_bins_decode(struct prof_codec *codec, struct prof_reader *reader, uint64_t *values,
                      size_t count);

#endif
