#include "filter/entropy/tans.h"

#include "filter/entropy/bits.h"

/* 1, 5, 12, 22, ...: the count that a level stands for. */
static uint32_t mass_of(uint32_t level)
{
    return level * (3 * level - 1) / 2;
}

/* Gives each symbol one slot, shares out the rest by mass, and scatters them over the table. */
static void deal_slots(const struct prof_frequencies *frequencies, uint16_t *weights,
                       uint16_t *slot_symbols)
{
    const uint32_t size = 1U << frequencies->log, spare = size - frequencies->symbol_count;
    /* Odd, to visit every slot. 633 / 1024 is the golden section, which does so most evenly. */
    const uint32_t stride = size * 633 >> 10 | 1;
    uint64_t total = 0, so_far = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++)
        total += mass_of(frequencies->levels[symbol]);

    uint32_t dealt = 0, slot = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++) {
        so_far += mass_of(frequencies->levels[symbol]);
        const uint32_t end = symbol + 1 + (uint32_t)(so_far * spare / total);
        weights[symbol] = (uint16_t)(end - dealt);
        for (; dealt < end; dealt++, slot = (slot + stride) & (size - 1))
            slot_symbols[slot] = (uint16_t)symbol;
    }
}

void prof_tans_build_encoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_encoder *encoder, struct prof_tans_symbol *symbols)
{
    uint16_t weights[PROF_TANS_MAX_SYMBOLS], next[PROF_TANS_MAX_SYMBOLS];
    uint16_t slot_symbols[1U << PROF_TANS_MAX_LOG];
    deal_slots(frequencies, weights, slot_symbols);
    const uint32_t size = 1U << frequencies->log;
    encoder->log = frequencies->log;

    uint16_t first = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++) {
        const uint32_t weight = weights[symbol];
        const uint32_t most_bits = frequencies->log + 1 - prof_bit_length(weight);
        symbols[symbol].bit_count_bias = (most_bits << 16) - (weight << most_bits);
        symbols[symbol].state_offset = (int16_t)(first - weights[symbol]);
        symbols[symbol].first_state = next[symbol] = first;
        first = (uint16_t)(first + weight);
    }
    for (uint32_t slot = 0; slot < size; slot++)
        encoder->states[next[slot_symbols[slot]]++] = (uint16_t)(size + slot);
}

void prof_tans_build_decoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_decoder *decoder)
{
    uint16_t counters[PROF_TANS_MAX_SYMBOLS], slot_symbols[1U << PROF_TANS_MAX_LOG];
    deal_slots(frequencies, counters, slot_symbols);
    const unsigned log = decoder->log = frequencies->log;
    for (uint32_t slot = 0; slot < 1U << log; slot++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): all slots were dealt. */
        const uint16_t symbol = slot_symbols[slot];
        const uint32_t counter = counters[symbol]++;
        const unsigned bit_count = log - (31U ^ (unsigned)__builtin_clz(counter));
        decoder->slots[slot] =
            (struct prof_tans_slot){(uint16_t)((counter << bit_count) - (1U << log)), symbol,
                                    (uint8_t)bit_count, decoder->widths[symbol], 0};
    }
}
