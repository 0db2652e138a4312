/*
 * The kernels on bit streams. They are scalar, and each set compiles them for its own processor:
 * BMI2's shifts and masks take a third off their time.
 */
#ifndef FILTER_KERNELS_KERNELS_ENTROPY_H
#define FILTER_KERNELS_KERNELS_ENTROPY_H

#include "filter/column/floats.h"
#include "filter/kernels/kernels.h"

_Static_assert(PROF_TANS_STATES *PROF_TANS_MAX_LOG <= PROF_WORD_BITS,
               "a step of every state must fit one access");

/* The lowest byte of `count` is below 64, and the others may hold anything. */
static inline uint64_t low_bits_by_byte(uint64_t value, uint64_t count)
{
#if defined(__BMI2__) && defined(__x86_64__)
    return __builtin_ia32_bzhi_di(value, count);
#else
    return prof_low_bits(value, count & 63);
#endif
}

/* Collects bits from the last to the first. */
struct backward_writer {
    uint8_t *next;
    uint64_t pending;
    unsigned pending_count;
};

/* With no bit pending it stores any bytes, which nobody reads or the next call overwrites. */
static inline void flush_backward(struct backward_writer *writer)
{
    prof_store_le64(writer->next - 8, writer->pending << (-writer->pending_count & 63));
    writer->next -= writer->pending_count >> 3;
    writer->pending_count &= 7;
}

static inline size_t encode_symbol(struct backward_writer *writer,
                                   const struct prof_tans_encoder *encoder, size_t name,
                                   size_t state)
{
    const unsigned count = ((uint32_t)state + encoder->symbols[name].bit_count_bias) >> 16;
    writer->pending = writer->pending << count | low_bits_by_byte(state, count);
    writer->pending_count += count;
    return encoder->states[(ptrdiff_t)(state >> count) + encoder->symbols[name].state_offset];
}

static inline size_t tans_encode(uint8_t *end, const struct prof_tans_encoder *encoder,
                                 const uint16_t *symbols, size_t count)
{
    const size_t state_count = prof_tans_state_count(count), mask = state_count - 1;
    struct backward_writer writer = {0};
    writer.next = end;
    size_t state[PROF_TANS_STATES] = {0};
    /* The decoder reads nothing after a state's last symbol, so any of its slots will do. */
    size_t i = count;
    for (; i > count - state_count; i--)
        state[(i - 1) & mask] = encoder->states[encoder->symbols[symbols[i - 1]].first_state];
    for (; i > 0 && (state_count == 1 || i % PROF_TANS_STATES); i--) {
        size_t *const current = &state[(i - 1) & mask];
        *current = encode_symbol(&writer, encoder, symbols[i - 1], *current);
        flush_backward(&writer);
    }
    size_t a = state[0], b = state[1], c = state[2], d = state[3];
    for (const uint16_t *last = symbols + i; last > symbols; last -= PROF_TANS_STATES) {
        d = encode_symbol(&writer, encoder, last[-1], d);
        c = encode_symbol(&writer, encoder, last[-2], c);
        b = encode_symbol(&writer, encoder, last[-3], b);
        a = encode_symbol(&writer, encoder, last[-4], a);
        flush_backward(&writer);
    }

    const size_t first[PROF_TANS_STATES] = {a, b, c, d};
    for (i = state_count; i > 0; i--) {
        writer.pending = writer.pending << encoder->log | prof_low_bits(first[i - 1], encoder->log);
        writer.pending_count += encoder->log;
    }
    flush_backward(&writer);
    return (size_t)(end - writer.next) * 8 + writer.pending_count;
}

static inline void tans_fill_slots(struct prof_tans_decoder *restrict decoder,
                                   const struct prof_tans_deal *deal, const uint16_t *weights,
                                   size_t symbol_count)
{
    /* A symbol's slots are numbered from its weight on, where their next state will be. */
    for (size_t i = 0; i < symbol_count; i++)
        decoder->meanings[i] |= (uint64_t)weights[i] << PROF_TANS_STATE_SHIFT;
    const size_t log = decoder->log, size = (size_t)1 << log, step = deal->step;
#pragma GCC unroll 4
    for (size_t slot = 0, turn = 0; slot < size; slot++, turn = (turn + step) & (size - 1)) {
        uint64_t *const next = &decoder->meanings[deal->symbols[turn]];
        const uint64_t numbered = *next;
        decoder->slots[slot] = numbered;
        *next = numbered + (UINT64_C(1) << PROF_TANS_STATE_SHIFT);
    }
    /* Doubling that number until it reaches the size is what a conversion to a double does. */
    for (size_t slot = 0; slot < size; slot++) {
        const uint64_t numbered = decoder->slots[slot];
        const uint64_t real = prof_bits_of(prof_real(numbered >> PROF_TANS_STATE_SHIFT));
        const uint64_t bit_count = 1023 + log - (real >> 52), state = real << 12 >> (64 - log);
        decoder->slots[slot] = (numbered & UINT32_MAX) | bit_count | state << PROF_TANS_STATE_SHIFT;
    }
}

/* Bits that are read from a register, which is topped up without a branch or a wait for a load. */
struct window {
    const uint8_t *next;
    uint64_t bits;
    uint64_t held; /* How many of the bits count, modulo 64. */
};

/* How often a window can be opened and then topped up, if each round takes up to `bytes`. */
static inline size_t safe_rounds(const struct prof_reader *reader, size_t bytes)
{
    const uint64_t first_end = reader->position / 8 + 16;
    return first_end <= reader->size ? (size_t)(reader->size - first_end) / bytes : 0;
}

static inline struct window open_window(const struct prof_reader *reader)
{
    const uint8_t *const first = reader->data + reader->position / 8;
    const unsigned skipped = reader->position % 8;
    return (struct window){first + 7, prof_load_le64(first) >> skipped, PROF_WORD_BITS - skipped};
}

/* Leaves PROF_WORD_BITS or more. */
static inline void top_up(struct window *window)
{
    window->bits |= prof_load_le64(window->next) << (window->held & 63);
    window->next += (~window->held & 63) / 8;
    window->held |= PROF_WORD_BITS;
}

static inline void close_window(struct prof_reader *reader, struct window window)
{
    reader->position = (uint64_t)(window.next - reader->data) * 8 - (window.held & 63);
}

static inline size_t next_state(uint64_t slot, struct window *window)
{
    const uint64_t read = low_bits_by_byte(window->bits, slot);
    window->bits >>= slot & 63;
    window->held -= slot;
    return (size_t)((slot >> PROF_TANS_STATE_SHIFT) + read);
}

static inline __attribute__((always_inline)) void
decode_symbols(struct prof_reader *reader, const struct prof_tans_decoder *decoder, uint64_t *out,
               size_t count, size_t state_count)
{
    const uint64_t *const slots = decoder->slots;
    size_t states[PROF_TANS_STATES];
    for (size_t i = 0; i < state_count; i++)
        states[i] = (size_t)prof_get_word(reader, decoder->log);

    /* A state's last symbol reads nothing. */
    size_t left = count - state_count;
    for (size_t rounds; (rounds = PROF_MIN(left / PROF_TANS_STATES, safe_rounds(reader, 6))) > 0;) {
        struct window window = open_window(reader);
        left -= rounds * PROF_TANS_STATES;
        for (const uint64_t *const end = out + rounds * PROF_TANS_STATES; out < end;
             out += PROF_TANS_STATES) {
            top_up(&window);
            for (size_t i = 0; i < PROF_TANS_STATES; i++)
                states[i % state_count] =
                    next_state(out[i] = slots[states[i % state_count]], &window);
        }
        close_window(reader, window);
    }
    for (; left > 0; left--) {
        const uint64_t slot = *out++ = slots[states[0]];
        for (size_t i = 1; i < state_count; i++)
            states[i - 1] = states[i];
        states[state_count - 1] =
            (size_t)((slot >> PROF_TANS_STATE_SHIFT) + prof_get_word(reader, (uint8_t)slot));
    }
    for (size_t i = 0; i < state_count; i++)
        out[i] = slots[states[i]];
}

static inline void tans_decode(struct prof_reader *reader, const struct prof_tans_decoder *decoder,
                               uint64_t *slots, size_t count)
{
    if (prof_tans_state_count(count) == 1)
        decode_symbols(reader, decoder, slots, count, 1);
    else
        decode_symbols(reader, decoder, slots, count, PROF_TANS_STATES);
}

static inline unsigned width_in(uint64_t slot)
{
    return (uint8_t)(slot >> PROF_SLOT_WIDTH_SHIFT);
}

static inline uint64_t multiple_in(uint64_t slot)
{
    return (uint64_t)((int64_t)(slot << PROF_TANS_STATE_SHIFT) >>
                      (PROF_TANS_STATE_SHIFT + PROF_SLOT_MULTIPLE_SHIFT));
}

static inline void take_multiples(uint64_t *slots, size_t count, uint64_t centre)
{
    for (size_t i = 0; i < count; i++)
        slots[i] = centre + multiple_in(slots[i]);
}

static inline void add_offsets(struct prof_reader *reader, uint64_t *restrict slots, size_t count,
                               uint64_t centre)
{
    struct prof_reader local = *reader;
    size_t i = 0;
    for (; i + 2 <= count; i += 2) {
        const unsigned a = width_in(slots[i]), b = width_in(slots[i + 1]);
        uint64_t first, second;
        if (__builtin_expect(a + b <= PROF_WORD_BITS, 1)) {
            const uint64_t word = prof_peek(&local);
            local.position += a + b;
            first = prof_low_bits(word, a);
            second = prof_low_bits(word >> a, b);
        } else {
            first = prof_get(&local, a);
            second = prof_get(&local, b);
        }
        slots[i] = centre + (multiple_in(slots[i]) << a) + first;
        slots[i + 1] = centre + (multiple_in(slots[i + 1]) << b) + second;
    }
    if (i < count)
        slots[i] = centre + (multiple_in(slots[i]) << width_in(slots[i])) +
                   prof_get(&local, width_in(slots[i]));
    *reader = local;
}

/* For a vector kernel that may stop early, and returns how many offsets it has read. */
static inline __attribute__((always_inline)) void
add_offsets_with(size_t (*add_most)(struct prof_reader *, uint64_t *, size_t, uint64_t),
                 struct prof_reader *reader, uint64_t *slots, size_t count, uint64_t centre)
{
    for (size_t i = 0; (i += add_most(reader, slots + i, count - i, centre)) < count;) {
        const size_t some = PROF_MIN(count - i, 8);
        add_offsets(reader, slots + i, some, centre);
        i += some;
    }
}

/* The width of the bin that holds a distance. */
static inline unsigned width_at(uint64_t distance, struct prof_binning binning)
{
    const unsigned length =
        prof_bit_length((distance ^ prof_sign_mask(distance)) >> binning.precision >> 1);
    return PROF_MAX(length, binning.shift);
}

/* A bin starts at a multiple of its size from the centre, so an offset is just the low bits. */
static inline void put_offsets(struct prof_writer *writer, const uint64_t *values, size_t count,
                               uint64_t centre, struct prof_binning binning)
{
    struct prof_writer local = *writer;
    size_t i = 0;
    /* Two at once spare stores, which each wait for the one before. */
    for (; i + 2 <= count; i += 2) {
        const uint64_t first = values[i] - centre, second = values[i + 1] - centre;
        const unsigned a = width_at(first, binning), b = width_at(second, binning);
        if (__builtin_expect(a + b <= PROF_WORD_BITS, 1)) {
            prof_put_word(&local, prof_low_bits(first, a) | prof_low_bits(second, b) << a, a + b);
        } else {
            prof_put(&local, prof_low_bits(first, a), a);
            prof_put(&local, prof_low_bits(second, b), b);
        }
    }
    if (i < count) {
        const unsigned width = width_at(values[i] - centre, binning);
        prof_put(&local, prof_low_bits(values[i] - centre, width), width);
    }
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

/* Reads until a code is too long for a word, or the data may be near its end. Returns how many. */
static inline size_t get_short_golombs(struct prof_reader *reader, uint64_t *restrict values,
                                       size_t count, unsigned order)
{
    const size_t most = PROF_MIN(count, safe_rounds(reader, PROF_WORD_BITS / 8));
    if (most == 0)
        return 0;
    struct window window = open_window(reader);
    size_t i = 0;
    for (; i < most; i++) {
        top_up(&window);
        const uint64_t bits = window.bits;
        const unsigned zeros = bits ? (unsigned)__builtin_ctzll(bits) : 64;
        const unsigned length = 2 * zeros + (order + (unsigned)(bits & 1));
        if (length > PROF_WORD_BITS)
            break;
        /* Unless it is the first bit, the 1 that ends the zeros is also the value's highest. */
        values[i] = (prof_low_bits(bits, length) | (~bits & 1) << length) >> (zeros + 1);
        window.bits >>= length;
        window.held -= length;
    }
    close_window(reader, window);
    return i;
}

static inline void get_golombs(struct prof_reader *reader, uint64_t *restrict values, size_t count,
                               unsigned order, uint64_t base, bool two_sided)
{
    for (size_t i = 0; (i += get_short_golombs(reader, values + i, count - i, order)) < count; i++)
        values[i] = prof_get_golomb(reader, order);
    for (size_t i = 0; i < count; i++)
        values[i] = base + (two_sided ? prof_unfold_sign(values[i]) : values[i]);
}

#endif
