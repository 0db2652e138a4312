/*
 * The kernels on bit streams. They are scalar, and each set compiles them for its own processor:
 * BMI2's shifts and masks take a third off their time.
 */
#ifndef FILTER_KERNELS_KERNELS_ENTROPY_H
#define FILTER_KERNELS_KERNELS_ENTROPY_H

#include "filter/kernels/kernels.h"

_Static_assert(PROF_TANS_STATES *PROF_TANS_MAX_LOG <= PROF_WORD_BITS,
               "a step of every state must fit one access");

/* Collects bits from the last to the first. */
struct backward_writer {
    uint8_t *next;
    uint64_t pending;
    unsigned pending_count;
};

static inline void flush_backward(struct backward_writer *writer)
{
    prof_store_le64(writer->next - 8, writer->pending << 1 << (63 - writer->pending_count));
    writer->next -= writer->pending_count >> 3;
    writer->pending_count &= 7;
}

static inline uint32_t encode_symbol(struct backward_writer *writer, const uint16_t *states,
                                     const struct prof_tans_symbol *symbol, uint32_t state)
{
    const unsigned count = (state + symbol->bit_count_bias) >> 16;
    writer->pending = writer->pending << count | prof_low_bits(state, count);
    writer->pending_count += count;
    return states[(int32_t)(state >> count) + symbol->state_offset];
}

static inline size_t tans_encode(uint8_t *end, const struct prof_tans_encoder *encoder,
                                 const uint16_t *symbols, size_t count)
{
    const struct prof_tans_symbol *const table = encoder->symbols;
    const uint16_t *const states = encoder->states;
    const size_t state_count = prof_tans_state_count(count), mask = state_count - 1;
    struct backward_writer writer = {0};
    writer.next = end;
    uint32_t state[PROF_TANS_STATES] = {0};

    /* The decoder reads nothing after a state's last symbol, so any of its slots will do. */
    size_t i = count;
    for (; i > count - state_count; i--)
        state[(i - 1) & mask] = states[table[symbols[i - 1]].first_state];
    for (; i > 0 && (state_count == 1 || i % PROF_TANS_STATES); i--) {
        uint32_t *const current = &state[(i - 1) & mask];
        *current = encode_symbol(&writer, states, &table[symbols[i - 1]], *current);
        flush_backward(&writer);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    for (; i > 0; i -= PROF_TANS_STATES) {
        d = encode_symbol(&writer, states, &table[symbols[i - 1]], d);
        c = encode_symbol(&writer, states, &table[symbols[i - 2]], c);
        b = encode_symbol(&writer, states, &table[symbols[i - 3]], b);
        a = encode_symbol(&writer, states, &table[symbols[i - 4]], a);
        flush_backward(&writer);
    }
    const uint32_t first[PROF_TANS_STATES] = {a, b, c, d};
    for (i = state_count; i > 0; i--) {
        writer.pending = writer.pending << encoder->log | prof_low_bits(first[i - 1], encoder->log);
        writer.pending_count += encoder->log;
    }
    flush_backward(&writer);
    return (size_t)(end - writer.next) * 8 + writer.pending_count;
}

static inline void tans_fill_slots(struct prof_tans_decoder *restrict decoder,
                                   const struct prof_tans_deal *deal, uint16_t *restrict weights)
{
    const uint32_t log = decoder->log, size = 1U << log, step = deal->step;
    for (uint32_t slot = 0, turn = 0; slot < size; slot++, turn = (turn + step) & (size - 1)) {
        const uint16_t symbol = deal->symbols[turn];
        const uint32_t counter = weights[symbol]++;
        const unsigned bit_count = (unsigned)__builtin_clz(counter) - (31 - log);
        struct prof_tans_slot *const out = &decoder->slots[slot];
        out->next_state = (uint16_t)((counter << bit_count) - size);
        out->symbol = symbol;
        out->bit_count = (uint8_t)bit_count;
        out->width = decoder->widths[symbol];
    }
}

/* Emits the symbol of a state's slot, and returns the slot. */
static inline const struct prof_tans_slot *emit_symbol(const struct prof_tans_decoder *decoder,
                                                       size_t state, uint64_t *bases,
                                                       uint8_t *widths, size_t i)
{
    const struct prof_tans_slot *const slot = &decoder->slots[state];
    bases[i] = decoder->bases[slot->symbol];
    if (widths)
        widths[i] = slot->width;
    return slot;
}

static inline size_t next_state(const struct prof_tans_slot *slot, uint64_t *bits,
                                uint64_t *position)
{
    const unsigned count = slot->bit_count;
    const size_t state = slot->next_state + (size_t)prof_low_bits(*bits, count);
    *bits >>= count;
    *position += count;
    return state;
}

static inline __attribute__((always_inline)) void
decode_symbols(struct prof_reader *reader, const struct prof_tans_decoder *restrict decoder,
               uint64_t *restrict bases, uint8_t *restrict widths, size_t count)
{
    const size_t state_count = prof_tans_state_count(count);
    struct prof_reader local = *reader;
    size_t state[PROF_TANS_STATES] = {0};
    for (size_t i = 0; i < state_count; i++)
        state[i] = (size_t)prof_get_word(&local, decoder->log);

    size_t i = 0, a = state[0], b = state[1], c = state[2], d = state[3];
    if (state_count > 1 && local.position / 8 + 8 <= local.size) {
        /* `bits` is topped up from a place that is known a round ahead, so no state waits for that
         * load. */
        const uint8_t *next = local.data + local.position / 8, *const last =
                                                                   local.data + local.size - 8;
        uint64_t bits = prof_load_le64(next) >> local.position % 8, held = 56 - local.position % 8;
        for (next += 7; i + 2 * PROF_TANS_STATES <= count && next <= last; i += PROF_TANS_STATES) {
            bits |= prof_load_le64(next) << held;
            next += (63 - held) / 8;
            uint64_t taken = 0;
            a = next_state(emit_symbol(decoder, a, bases, widths, i), &bits, &taken);
            b = next_state(emit_symbol(decoder, b, bases, widths, i + 1), &bits, &taken);
            c = next_state(emit_symbol(decoder, c, bases, widths, i + 2), &bits, &taken);
            d = next_state(emit_symbol(decoder, d, bases, widths, i + 3), &bits, &taken);
            held = (held | 56) - taken;
        }
        local.position = (uint64_t)(next - local.data) * 8 - held;
    }
    state[0] = a, state[1] = b, state[2] = c, state[3] = d;
    for (; i < count; i++) {
        size_t *const current = &state[i & (state_count - 1)];
        const struct prof_tans_slot *const slot = emit_symbol(decoder, *current, bases, widths, i);
        uint64_t bits = prof_peek(&local);
        if (i + state_count < count)
            *current = next_state(slot, &bits, &local.position);
    }
    *reader = local;
}

static inline void tans_decode(struct prof_reader *reader, const struct prof_tans_decoder *decoder,
                               uint64_t *bases, uint8_t *widths, size_t count)
{
    if (widths)
        decode_symbols(reader, decoder, bases, widths, count);
    else
        decode_symbols(reader, decoder, bases, NULL, count);
}

/* A bin starts at a multiple of its size from the centre, so an offset is just the low bits. */
static inline void put_offset(struct prof_writer *writer, uint64_t distance, unsigned width)
{
    prof_put(writer, prof_low_bits(distance, width), width);
}

static inline void put_offsets(struct prof_writer *writer, const struct prof_tans_encoder *encoder,
                               const uint16_t *symbols, const uint64_t *values, uint64_t centre,
                               size_t count)
{
    const uint8_t *const widths = encoder->widths;
    struct prof_writer local = *writer;
    size_t i = 0;
    /* Several at once spare stores, which each wait for the one before. */
    for (; i + 4 <= count; i += 4) {
        const unsigned a = widths[symbols[i]], b = widths[symbols[i + 1]];
        const unsigned c = widths[symbols[i + 2]], d = widths[symbols[i + 3]];
        if (PROF_MAX(a + b, c + d) > PROF_WORD_BITS) {
            for (size_t j = i; j < i + 4; j++)
                put_offset(&local, values[j] - centre, widths[symbols[j]]);
            continue;
        }
        const uint64_t low =
            prof_low_bits(values[i] - centre, a) | prof_low_bits(values[i + 1] - centre, b) << a;
        const uint64_t high = prof_low_bits(values[i + 2] - centre, c) |
                              prof_low_bits(values[i + 3] - centre, d) << c;
        if (a + b + c + d <= PROF_WORD_BITS) {
            prof_put_word(&local, low | high << (a + b), a + b + c + d);
        } else {
            prof_put_word(&local, low, a + b);
            prof_put_word(&local, high, c + d);
        }
    }
    for (; i < count; i++)
        put_offset(&local, values[i] - centre, widths[symbols[i]]);
    *writer = local;
}

static inline size_t count_lengths(uint32_t *restrict counts, const uint64_t *values, size_t count,
                                   uint64_t base, bool two_sided)
{
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const unsigned length =
            two_sided ? prof_signed_length(values[i] - base) : prof_bit_length(values[i] - base);
        counts[length]++;
        sum += length;
    }
    return sum;
}

static inline void put_golombs(struct prof_writer *writer, const uint64_t *values, size_t count,
                               uint64_t base, bool two_sided, unsigned order)
{
    struct prof_writer local = *writer;
    for (size_t i = 0; i < count; i++)
        prof_put_golomb(&local, two_sided ? prof_fold_sign(values[i] - base) : values[i] - base,
                        order);
    *writer = local;
}

static inline void get_golombs(struct prof_reader *reader, uint64_t *values, size_t count,
                               unsigned order)
{
    for (size_t i = 0; i < count;) {
        /* Short codes come out of one load for as long as it lasts. */
        uint64_t word = prof_peek(reader) | UINT64_C(1) << PROF_WORD_BITS;
        unsigned taken = 0;
        for (; i < count; i++) {
            const unsigned zeros = (unsigned)__builtin_ctzll(word);
            const unsigned tail_bits = order + zeros - (zeros != 0), length = zeros + 1 + tail_bits;
            if (taken + length > PROF_WORD_BITS)
                break;
            values[i] =
                (uint64_t)(zeros != 0) << tail_bits | prof_low_bits(word >> (zeros + 1), tail_bits);
            word >>= length;
            taken += length;
        }
        reader->position += taken;
        if (taken == 0)
            values[i++] = prof_get_long_golomb(reader, order);
    }
}

static inline void add_offsets(struct prof_reader *reader, const uint8_t *restrict widths,
                               uint64_t *restrict values, size_t count)
{
    struct prof_reader local = *reader;
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const unsigned a = widths[i], b = widths[i + 1], c = widths[i + 2], d = widths[i + 3];
        if (PROF_MAX(a + b, c + d) > PROF_WORD_BITS) {
            for (size_t j = i; j < i + 4; j++)
                values[j] += prof_get(&local, widths[j]);
            continue;
        }
        const uint64_t first = prof_peek(&local);
        local.position += a + b;
        const uint64_t second = prof_peek(&local);
        local.position += c + d;
        values[i] += prof_low_bits(first, a);
        values[i + 1] += prof_low_bits(first >> a, b);
        values[i + 2] += prof_low_bits(second, c);
        values[i + 3] += prof_low_bits(second >> c, d);
    }
    for (; i < count; i++)
        values[i] += prof_get(&local, widths[i]);
    *reader = local;
}

#endif
