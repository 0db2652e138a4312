/*
 * Bit streams, least significant bit first, and the format's codes for single numbers.
 *
 * Neither end checks each call's result. A reader past its end yields zeros and a full writer stays
 * where it is, so callers ask once, after a batch of work.
 */
#ifndef FILTER_ENTROPY_BITS_H
#define FILTER_ENTROPY_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The most bits that one 8-byte access can move, wherever they start. */
#define PROF_WORD_BITS 56U

#define PROF_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define PROF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PROF_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline unsigned prof_bit_length(uint64_t value)
{
#if defined(__LZCNT__) && defined(__x86_64__)
    return 64U - (unsigned)__builtin_ia32_lzcnt_u64(value);
#else
    /* Without a branch, which small numbers would take at random. */
    return 64U - (unsigned)__builtin_clzll(value | 1) - (value == 0);
#endif
}

static inline unsigned prof_count_ones(uint64_t value)
{
    return (unsigned)__builtin_popcountll(value);
}

/* `count` is below 64. */
static inline uint64_t prof_low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

/* All ones for a negative value, otherwise zero. */
static inline uint64_t prof_sign_mask(uint64_t value)
{
    return 0 - (value >> 63);
}

static inline uint64_t prof_magnitude(uint64_t value)
{
    return (value ^ prof_sign_mask(value)) - prof_sign_mask(value);
}

/* The number whose product with `odd` wraps to 1. */
static inline uint64_t prof_odd_inverse(uint64_t odd)
{
    /* Newton's method doubles the three bits that are right from the start. */
    uint64_t inverse = odd;
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* 0, -1, 1, -2, 2 become 0, 1, 2, 3, 4. */
static inline uint64_t prof_fold_sign(uint64_t value)
{
    return value << 1 ^ prof_sign_mask(value);
}

/* The bits in a signed value, such as a step. */
static inline unsigned prof_signed_length(uint64_t value)
{
    return prof_bit_length(prof_fold_sign(value));
}

static inline uint64_t prof_unfold_sign(uint64_t folded)
{
    return folded >> 1 ^ (0 - (folded & 1));
}

static inline uint64_t prof_load_le64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return PROF_HOST_IS_BIG_ENDIAN ? __builtin_bswap64(value) : value;
}

static inline void prof_store_le64(uint8_t *bytes, uint64_t value)
{
    value = PROF_HOST_IS_BIG_ENDIAN ? __builtin_bswap64(value) : value;
    memcpy(bytes, &value, sizeof value);
}

struct prof_reader {
    const uint8_t *data;
    size_t size;
    uint64_t position;  /* In bits. */
    bool met_version_2; /* Whatever reads something that version 1 lacks sets this. */
};

static inline struct prof_reader prof_reader_of(const uint8_t *data, size_t size)
{
    return (struct prof_reader){.data = data, .size = size};
}

static inline bool prof_reader_failed(const struct prof_reader *reader)
{
    return reader->position > (uint64_t)reader->size * 8;
}

/* The last bytes of `data` from `offset` on, fewer than eight, then zeros. */
uint64_t prof_load_tail(const uint8_t *data, size_t size, uint64_t offset);

/* At least the next PROF_WORD_BITS bits. */
static inline uint64_t prof_peek(const struct prof_reader *reader)
{
    const uint64_t offset = reader->position >> 3;
    const uint64_t word = __builtin_expect(offset + 8 <= reader->size, 1)
                              ? prof_load_le64(reader->data + offset)
                              : prof_load_tail(reader->data, reader->size, offset);
    return word >> (reader->position & 7);
}

static inline uint64_t prof_get_word(struct prof_reader *reader, unsigned count)
{
    const uint64_t value = prof_low_bits(prof_peek(reader), count);
    reader->position += count;
    return value;
}

/* Up to 64 bits. */
static inline uint64_t prof_get(struct prof_reader *reader, unsigned count)
{
    if (__builtin_expect(count <= PROF_WORD_BITS, 1))
        return prof_get_word(reader, count);
    const uint64_t low = prof_get_word(reader, 32);
    return low | prof_get_word(reader, count - 32) << 32;
}

struct prof_writer {
    uint8_t *start;
    uint8_t *next;
    uint8_t *limit;   /* PROF_WRITER_SLACK more bytes lie behind it. */
    uint64_t pending; /* The bits of the unfinished byte at `next`. */
    unsigned pending_count;
    /* Whatever writes something that version 1 lacks sets this. It goes where those bits go. */
    bool needs_version_2;
};

#define PROF_WRITER_SLACK 8U

/* A writer that, unless it is full, has written fewer than `size` bytes, which is at least 1. */
static inline struct prof_writer prof_writer_within(uint8_t *buffer, size_t size)
{
    return (struct prof_writer){.start = buffer, .next = buffer, .limit = buffer + size - 1};
}

static inline bool prof_writer_full(const struct prof_writer *writer)
{
    return writer->next == writer->limit;
}

static inline uint64_t prof_bits_written(const struct prof_writer *writer)
{
    return (uint64_t)(writer->next - writer->start) * 8 + writer->pending_count;
}

static inline size_t prof_bytes_written(const struct prof_writer *writer)
{
    return (size_t)((prof_bits_written(writer) + 7) / 8);
}

/* `value` has no bit above the `count` that are written, at most PROF_WORD_BITS. */
static inline void prof_put_word(struct prof_writer *writer, uint64_t value, unsigned count)
{
    const uint64_t bits = writer->pending | value << writer->pending_count;
    const unsigned total = writer->pending_count + count;
    uint8_t *const next = writer->next + (total >> 3);
    prof_store_le64(writer->next, bits);
    writer->next = PROF_MIN(next, writer->limit);
    writer->pending = bits >> (total & ~7U);
    writer->pending_count = total & 7;
}

/* Up to 64 bits. */
static inline void prof_put(struct prof_writer *writer, uint64_t value, unsigned count)
{
    if (__builtin_expect(count <= PROF_WORD_BITS, 1)) {
        prof_put_word(writer, value, count);
    } else {
        prof_put_word(writer, value & UINT32_MAX, 32);
        prof_put_word(writer, value >> 32, count - 32);
    }
}

/* Appends `count` bits, which `source` may read from further on in the writer's own buffer. */
void prof_put_stream(struct prof_writer *writer, struct prof_reader source, uint64_t count);

static inline void prof_put_written(struct prof_writer *writer, const struct prof_writer *other)
{
    prof_put_stream(writer, prof_reader_of(other->start, prof_bytes_written(other)),
                    prof_bits_written(other));
    writer->needs_version_2 |= other->needs_version_2;
}

/* A writer in the free space after `writer`, to try another way of coding the same thing. */
struct prof_writer prof_writer_rival(const struct prof_writer *writer);

/* Replaces what `writer` has written since it was `mark` by the rival's bits, if they are fewer. */
bool prof_keep_shorter(struct prof_writer *writer, const struct prof_writer *mark,
                       const struct prof_writer *rival);

/* The Golomb code of an order suits values of about that many bits. */
static inline unsigned prof_golomb_bits(unsigned length, unsigned order)
{
    return PROF_MAX(2 * length, 2 * order + 1) - order;
}

static inline void prof_put_golomb(struct prof_writer *writer, uint64_t value, unsigned order)
{
    const unsigned length = prof_bit_length(value);
    const unsigned zeros = PROF_MAX(length, order) - order,
                   tail_bits = order + zeros - (zeros != 0);
    const uint64_t tail = prof_low_bits(value, tail_bits);
    if (__builtin_expect(zeros + 1 + tail_bits <= PROF_WORD_BITS, 1)) {
        prof_put_word(writer, (tail << 1 | 1) << zeros, zeros + 1 + tail_bits);
    } else {
        prof_put(writer, 0, zeros);
        prof_put(writer, tail << 1 | 1, tail_bits + 1);
    }
}
uint64_t prof_get_long_golomb(struct prof_reader *reader, unsigned order);

static inline uint64_t prof_get_golomb(struct prof_reader *reader, unsigned order)
{
    const uint64_t word = prof_peek(reader);
    const unsigned zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << PROF_WORD_BITS);
    const unsigned tail_bits = order + zeros - (zeros != 0);
    if (__builtin_expect(zeros + 1 + tail_bits > PROF_WORD_BITS, 0))
        return prof_get_long_golomb(reader, order);
    reader->position += zeros + 1 + tail_bits;
    return (uint64_t)(zeros != 0) << tail_bits | prof_low_bits(word >> (zeros + 1), tail_bits);
}

/* A number's code suits values of any size. */
static inline unsigned prof_number_bits(uint64_t value)
{
    const unsigned length = prof_bit_length(value);
    return prof_golomb_bits(prof_bit_length(length), 1) + (length ? length - 1 : 0);
}

void prof_put_number(struct prof_writer *writer, uint64_t value);
uint64_t prof_get_number(struct prof_reader *reader);

static inline void prof_put_signed(struct prof_writer *writer, uint64_t value)
{
    prof_put_number(writer, prof_fold_sign(value));
}

static inline uint64_t prof_get_signed(struct prof_reader *reader)
{
    return prof_unfold_sign(prof_get_number(reader));
}

/* A number that must not exceed `most`. If it does, the reader fails and the result is 0. */
uint32_t prof_get_bounded(struct prof_reader *reader, uint64_t most);
/* The same for a Golomb code of order 0. */
unsigned prof_get_small(struct prof_reader *reader, unsigned most);

#endif
