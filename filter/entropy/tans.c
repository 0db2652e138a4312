#include "filter/entropy/tans.h"

#include "filter/entropy/bits.h"

/* 1, 5, 12, 22, ...: the count that a level stands for. */
static uint32_t mass_of(uint32_t level)
{
    return level * (3 * level - 1) / 2;
}

void prof_tans_deal_slots(const struct prof_frequencies *frequencies, uint16_t *weights,
                          struct prof_tans_deal *deal)
{
    const uint32_t size = 1U << frequencies->log, spare = size - frequencies->symbol_count;
    /* Odd, to visit every slot. 633 / 1024 is the golden section, which does so most evenly. */
    const uint32_t stride = size * 633 >> 10 | 1;
    deal->step = (uint32_t)prof_odd_inverse(stride);
    uint64_t total = 0, so_far = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++)
        total += mass_of(frequencies->levels[symbol]);

    for (uint32_t symbol = 0, start = 0; symbol < frequencies->symbol_count; symbol++) {
        so_far += mass_of(frequencies->levels[symbol]);
        const uint32_t end = symbol + 1 + (uint32_t)(so_far * spare / total);
        weights[symbol] = (uint16_t)(end - start);
        /* Whole bursts overshoot, and the next symbol writes over that. */
        for (uint16_t *at = deal->symbols + start; at < deal->symbols + end; at += PROF_TANS_BURST)
            for (unsigned i = 0; i < PROF_TANS_BURST; i++)
                at[i] = (uint16_t)symbol;
        start = end;
    }
}

void prof_tans_build_encoder(const struct prof_frequencies *frequencies,
                             struct prof_tans_encoder *encoder, struct prof_tans_symbol *symbols)
{
    uint16_t weights[PROF_TANS_MAX_SYMBOLS];
    uint32_t next[PROF_TANS_MAX_SYMBOLS];
    struct prof_tans_deal deal;
    prof_tans_deal_slots(frequencies, weights, &deal);
    const uint32_t size = 1U << frequencies->log;
    encoder->log = frequencies->log;

    uint16_t first = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++) {
        const uint32_t weight = weights[symbol];
        const uint32_t most_bits = frequencies->log + 1 - prof_bit_length(weight);
        symbols[symbol].bit_count_bias = (most_bits << 16) - (weight << most_bits);
        symbols[symbol].state_offset = (int16_t)(first - weights[symbol]);
        next[symbol] = symbols[symbol].first_state = first;
        first = (uint16_t)(first + weight);
    }
    for (uint32_t slot = 0, turn = 0; slot < size; slot++, turn += deal.step)
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): all were dealt. */
        encoder->states[next[deal.symbols[turn & (size - 1)]]++] = (uint16_t)(size + slot);
}
