/*
 * The tables of the entropy coder, a tabled asymmetric numeral system (tANS).
 *
 * Each symbol gets a share of a table's slots that matches its frequency. The decoder's state is a
 * slot: it emits that slot's symbol, and reads a few bits that lead to the next slot. A symbol with
 * 24 of 32 slots reads no bit in 16 of them and one bit in the other 8, so it costs a fraction of a
 * bit, which no Huffman code can. The encoder walks the same path backwards.
 */
#ifndef FILTER_ENTROPY_TANS_H
#define FILTER_ENTROPY_TANS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A table has 2^log slots. Four states that each read up to 12 bits take 48, and one load gives 56.
 * At 8 bytes a slot, 2^12 also just fill a first-level cache of 32 KiB. The format's three bits for
 * the log then reach down to 5.
 */
#define PROF_TANS_STATES 4U
#define PROF_TANS_MAX_LOG 12U
#define PROF_TANS_MIN_LOG 5U
/* Each symbol needs one slot. This leaves three quarters of the largest table to share by count. */
#define PROF_TANS_MAX_SYMBOLS 1024U
/* A byte. It stands for a count of 97,410 (see below), and no sequence has over 65,536 values. */
#define PROF_TANS_MAX_LEVEL 255U

/*
 * Interleaved states overlap their table look-ups, but each must be stored. From 256 values on,
 * three more states of 6 to 12 bits cost at most about 0.1 bit a value.
 */
static inline size_t prof_tans_state_count(size_t value_count)
{
    return value_count >= 256 ? PROF_TANS_STATES : 1;
}

/*
 * How often each symbol occurs, as a level. Level L stands for the count L (3L - 1) / 2: 1, 5, 12,
 * 22 and so on. These lie about 3L, or 2.4 square roots of the count, apart. Coding a symbol that
 * occurs c times as if it occurred c + e times wastes 0.72 e^2 / c bits, so this rounding wastes a
 * third of a bit a symbol on average. Steps half as large would save a quarter of a bit, and cost a
 * whole one to store.
 */
struct prof_frequencies {
    unsigned log; /* The table has 2^log slots, no fewer than there are symbols. */
    uint32_t symbol_count;
    uint8_t levels[PROF_TANS_MAX_SYMBOLS];
};

/*
 * The nearest level, for a count from 1 to 65,536. Solving c = L (3L - 1) / 2 gives L = sqrt(2c / 3
 * + 1/36) + 1/6. The 1/36 is negligible, and 0.67 is the 1/6 and a half for rounding.
 */
static inline unsigned prof_tans_level(uint32_t count)
{
    return (unsigned)(int)(sqrtf((float)(int)count * (2.0F / 3)) + 0.67F);
}

struct prof_tans_symbol {
    uint32_t bit_count_bias; /* Added to a state, it leaves the bits to emit in the high half. */
    int16_t state_offset;
    uint16_t first_state;
};

/* The encoder's input names its symbols by numbers below this, of which several may name one. */
#define PROF_TANS_MAX_NAMES 4096U

struct prof_tans_encoder {
    unsigned log;
    struct prof_tans_symbol symbols[PROF_TANS_MAX_NAMES]; /* By name. */
    uint16_t states[1U << PROF_TANS_MAX_LOG];
};

/*
 * A decoder's slot is one word, so that a single load gives all of it. Its lowest byte is the
 * number of bits to read, and its high half is the state to which those are added. The other bits
 * say what the slot's symbol stands for, and are the caller's.
 */
#define PROF_TANS_STATE_SHIFT 32U

struct prof_tans_decoder {
    unsigned log;
    uint64_t meanings[PROF_TANS_MAX_SYMBOLS]; /* The caller's bits of each symbol's slots. */
    uint64_t slots[1U << PROF_TANS_MAX_LOG];
};

/* How many slots are dealt at once. */
#define PROF_TANS_BURST 16U

/* The slots' symbols in the order in which they were dealt. Slot i was the (i * step)-th. */
struct prof_tans_deal {
    uint16_t symbols[(1U << PROF_TANS_MAX_LOG) + PROF_TANS_BURST];
    uint32_t step;
};

/* Gives each symbol one slot, and shares out the rest by mass. */
void prof_tans_deal_slots(const struct prof_frequencies *frequencies, uint16_t *weights,
                          struct prof_tans_deal *deal);

/* Fills `symbols`, and leaves it to the caller to enter them under their names. */
void prof_tans_build_encoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_encoder *encoder, struct prof_tans_symbol *symbols);

#endif
