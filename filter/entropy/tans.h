/* The tables of the entropy coder, a tabled asymmetric numeral system (tANS). */
#ifndef FILTER_ENTROPY_TANS_H
#define FILTER_ENTROPY_TANS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define PROF_TANS_MIN_LOG 5U
#define PROF_TANS_MAX_LOG 12U
#define PROF_TANS_MAX_SYMBOLS 1024U
#define PROF_TANS_MAX_LEVEL 255U
#define PROF_TANS_STATES 4U

/* Interleaved states overlap their table look-ups, but each costs a few bits. */
static inline size_t prof_tans_state_count(size_t value_count)
{
    return value_count >= 256 ? PROF_TANS_STATES : 1;
}

/*
 * How often each symbol occurs, as a level that grows with the square root of its count. A count is
 * only known to within its square root anyway, so finer steps would cost more than they save.
 */
struct prof_frequencies {
    unsigned log; /* The table has 2^log slots, no fewer than there are symbols. */
    uint32_t symbol_count;
    uint8_t levels[PROF_TANS_MAX_SYMBOLS];
};

/* From 1 to PROF_TANS_MAX_LEVEL, for a count from 1 to 65,536. */
static inline unsigned prof_tans_level(uint32_t count)
{
    return (unsigned)(int)(sqrtf((float)(int)count * (2.0F / 3)) + 0.67F);
}

struct prof_tans_symbol {
    uint32_t bit_count_bias; /* Added to a state, it leaves the bits to emit in the high half. */
    int16_t state_offset;
    uint16_t first_state;
    uint32_t width; /* Of the offset that follows; not the entropy coder's concern. */
};

struct prof_tans_encoder {
    unsigned log;
    const struct prof_tans_symbol *symbols;
    uint16_t states[1U << PROF_TANS_MAX_LOG];
};

struct prof_tans_slot {
    uint16_t next_state;
    uint16_t symbol;
    uint8_t bit_count;
    uint8_t width;
    uint16_t unused; /* A power of two makes indexing free. */
};

struct prof_tans_decoder {
    unsigned log;
    uint64_t bases[PROF_TANS_MAX_SYMBOLS];
    uint8_t widths[PROF_TANS_MAX_SYMBOLS];
    struct prof_tans_slot slots[1U << PROF_TANS_MAX_LOG];
};

/* Fills all of `symbols` but their widths, and leaves it to the caller to point to them. */
void prof_tans_build_encoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_encoder *encoder, struct prof_tans_symbol *symbols);

/* The decoder's bases and widths are already in place. */
void prof_tans_build_decoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_decoder *decoder);

#endif
