#include "filter/entropy/bits.h"

/* A writer stores eight bytes at a time, so bits that it is to copy must lie further ahead. */
#define RIVAL_DISTANCE 16

uint64_t prof_load_tail(const uint8_t *data, size_t size, uint64_t offset)
{
    uint64_t word = 0;
    for (uint64_t i = offset; i < size; i++)
        word |= (uint64_t)data[i] << 8 * (i - offset);
    return word;
}

static uint32_t fail(struct prof_reader *reader)
{
    reader->position = (uint64_t)reader->size * 8 + 1;
    return 0;
}

void prof_put_stream(struct prof_writer *writer, struct prof_reader source, uint64_t count)
{
    struct prof_writer local = *writer;
    if (count > 2 * 64) {
        /* From a whole byte on, each word is the source's, shifted by the same few bits. */
        const unsigned head = 8 - local.pending_count;
        prof_put_word(&local, prof_get_word(&source, head), head);
        const size_t words =
            PROF_MIN((size_t)((count - head) / 64) - 1, (size_t)(local.limit - local.next) / 8);
        const uint8_t *const in = source.data + source.position / 8;
        const unsigned shift = source.position % 8;
        for (size_t i = 0; i < words; i++)
            prof_store_le64(local.next + 8 * i, prof_load_le64(in + 8 * i) >> shift |
                                                    prof_load_le64(in + 8 * i + 1) << (8 - shift));
        local.next += 8 * words;
        source.position += (uint64_t)64 * words;
        count -= head + (uint64_t)64 * words;
    }
    for (; count > PROF_WORD_BITS; count -= PROF_WORD_BITS)
        prof_put_word(&local, prof_get_word(&source, PROF_WORD_BITS), PROF_WORD_BITS);
    prof_put_word(&local, prof_get_word(&source, (unsigned)count), (unsigned)count);
    *writer = local;
}

struct prof_writer prof_writer_rival(const struct prof_writer *writer)
{
    uint8_t *const start = writer->next + PROF_MIN(writer->limit - writer->next, RIVAL_DISTANCE);
    return (struct prof_writer){.start = start, .next = start, .limit = writer->limit};
}

bool prof_keep_shorter(struct prof_writer *writer, const struct prof_writer *mark,
                       const struct prof_writer *rival)
{
    const uint64_t count = prof_bits_written(rival);
    if (prof_writer_full(rival) || count >= prof_bits_written(writer) - prof_bits_written(mark))
        return false;
    *writer = *mark;
    prof_put_written(writer, rival);
    return true;
}

uint64_t prof_get_long_golomb(struct prof_reader *reader, unsigned order)
{
    unsigned zeros = 0;
    uint64_t word = prof_peek(reader);
    while ((uint32_t)word == 0 && zeros <= 64) {
        zeros += 32;
        reader->position += 32;
        word = prof_peek(reader);
    }
    const unsigned last_zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << 32);
    zeros += last_zeros;
    reader->position += last_zeros + 1;
    if (order + zeros > 64)
        return fail(reader);
    const unsigned tail_bits = order + zeros - (zeros != 0);
    return (uint64_t)(zeros != 0) << (tail_bits & 63) | prof_get(reader, tail_bits);
}

void prof_put_number(struct prof_writer *writer, uint64_t value)
{
    const unsigned length = prof_bit_length(value);
    const unsigned tail_bits = length - (length != 0);
    prof_put_golomb(writer, length, 1);
    prof_put(writer, prof_low_bits(value, tail_bits), tail_bits);
}

uint64_t prof_get_number(struct prof_reader *reader)
{
    const uint64_t length = prof_get_golomb(reader, 1);
    if (length > 64)
        return fail(reader);
    return length ? UINT64_C(1) << (length - 1) | prof_get(reader, (unsigned)length - 1) : 0;
}

uint32_t prof_get_bounded(struct prof_reader *reader, uint64_t most)
{
    const uint64_t value = prof_get_number(reader);
    return value <= most ? (uint32_t)value : fail(reader);
}

unsigned prof_get_small(struct prof_reader *reader, unsigned most)
{
    const uint64_t value = prof_get_golomb(reader, 0);
    return value <= most ? (unsigned)value : fail(reader);
}
