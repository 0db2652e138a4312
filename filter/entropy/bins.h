/*
 * Entropy coding of integers of any size. A value's distance from a centre falls in a bin, whose
 * number is entropy coded; its offset within the bin follows as plain bits.
 *
 * Bins are 2^shift wide near the centre, and further out there are 2^precision to each doubling of
 * the distance. Two small numbers thus place every bin, where a list of bounds would cost a short
 * table more than its values. With a precision of 1 and no shift:
 *
 *     bin          0  1  2  3  4    5    6     7      8
 *     distances    0  1  2  3  4-5  6-7  8-11  12-15  16-23
 *
 * The distance 13 is then bin 7 and the two bits 01.
 */
#ifndef FILTER_ENTROPY_BINS_H
#define FILTER_ENTROPY_BINS_H

#include "filter/entropy/bits.h"
#include "filter/workspace.h"

/* At this precision 2^10 neighbouring values each have a bin, as many as tANS has symbols. */
#define PROF_MAX_PRECISION 10U
/* The two bins beside the centre then hold all 2^64 distances. */
#define PROF_MAX_SHIFT 63U
/* For the eight logs from PROF_TANS_MIN_LOG to PROF_TANS_MAX_LOG. */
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

/* The lowest distance in a bin, as a multiple of the bin's size. */
static inline int prof_bin_multiple(int bin, struct prof_binning binning)
{
    const int skipped = (int)(prof_bin_doublings(bin, binning) << binning.precision);
    return bin < 0 ? bin + skipped : bin - skipped;
}

/* The lowest distance in a bin whose width is below 64. */
static inline uint64_t prof_bin_start(int bin, struct prof_binning binning)
{
    return (uint64_t)(int64_t)prof_bin_multiple(bin, binning) << prof_bin_width(bin, binning);
}

/* In a tANS slot, a bin's width is the second byte, and its multiple the next two. */
#define PROF_SLOT_WIDTH_SHIFT 8U
#define PROF_SLOT_MULTIPLE_SHIFT 16U

/*
 * A level is coded as its step from the level before, in a Golomb code of this order. Where counts
 * are noise around a smooth curve, that step stays small at any level, which calls for order 0.
 * Where they rise or fall steeply, it is as long as the level. Three quarters of that
 * length lies between the two.
 */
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
