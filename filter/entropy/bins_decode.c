#include "filter/entropy/bins.h"

#include "filter/kernels/kernels.h"

/* Past any bin whose width is below 64, and small enough that sums cannot overflow. */
#define MAX_BIN_STEP (1U << 18)

static bool read_table(struct prof_reader *reader, struct prof_frequencies *frequencies,
                       struct prof_tans_decoder *decoder, bool *has_offsets)
{
    const uint64_t centre = prof_get_signed(reader);
    struct prof_binning binning;
    binning.precision = prof_get_bounded(reader, PROF_MAX_PRECISION);
    binning.shift = prof_get_bounded(reader, PROF_MAX_SHIFT);
    frequencies->symbol_count = prof_get_bounded(reader, PROF_TANS_MAX_SYMBOLS - 1) + 1;
    int bin = (int)prof_unfold_sign(prof_get_bounded(reader, MAX_BIN_STEP));

    uint64_t level = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++, bin++) {
        level += prof_unfold_sign(prof_get_golomb(reader, prof_level_order((unsigned)level)));
        if (level == 0) {
            const uint64_t more_empty = prof_get_golomb(reader, 0);
            if (more_empty > MAX_BIN_STEP)
                return false;
            bin += 1 + (int)more_empty;
            level = prof_get_golomb(reader, 0) + 1;
        }
        const unsigned width = prof_bin_width(bin, binning);
        if (level - 1 >= PROF_TANS_MAX_LEVEL || width > 63)
            return false;
        frequencies->levels[symbol] = (uint8_t)level;
        decoder->bases[symbol] = centre + prof_bin_start(bin, binning);
        decoder->widths[symbol] = (uint8_t)width;
        *has_offsets |= width != 0;
    }
    frequencies->log = PROF_TANS_MIN_LOG + (unsigned)prof_get(reader, PROF_TABLE_LOG_BITS);
    return frequencies->symbol_count <= 1U << frequencies->log;
}

bool prof_bins_decode(struct prof_codec *codec, struct prof_reader *reader, uint64_t *values,
                      size_t count)
{
    struct prof_frequencies frequencies;
    struct prof_tans_decoder *const decoder = prof_take(codec, sizeof *decoder);
    bool has_offsets = false;
    if (!read_table(reader, &frequencies, decoder, &has_offsets))
        return false;
    prof_tans_build_decoder(&frequencies, decoder);
    uint8_t *const widths = has_offsets ? prof_take(codec, count) : NULL;
    codec->kernels->tans_decode(reader, decoder, values, widths, count);
    if (has_offsets)
        codec->kernels->add_offsets(reader, widths, values, count);
    return true;
}
