#include "filter/text/text.h"

#include "filter/kernels/kernels.h"

/* A string whose slots are all taken is listed again, so no input can make listing slow. */
#define MAX_PROBES 16U
/* Fewer strings than this do not show what is usual at each position. */
#define MIN_FOR_POSITIONS 16U

static unsigned slots_log(size_t length)
{
    return prof_bit_length(length) + 1;
}

size_t prof_text_space(size_t length, size_t size)
{
    const size_t slots = (((size_t)1 << slots_log(length)) + MAX_PROBES) * sizeof(uint32_t);
    const size_t piece = PROF_MIN(length * size, PROF_MAX_SEQUENCE);
    return slots + length * size + (length + piece) * sizeof(uint64_t) + 4 * PROF_PIECE_OVERHEAD;
}

/* Four words that overlap cover any usual name, without a loop or a call. */
static inline bool are_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    if (size < 8 || size > 32)
        return memcmp(a, b, size) == 0;
    const size_t second = size > 16 ? 8 : 0, third = size > 16 ? size - 16 : 0;
    return ((prof_load_le64(a) ^ prof_load_le64(b)) |
            (prof_load_le64(a + second) ^ prof_load_le64(b + second)) |
            (prof_load_le64(a + third) ^ prof_load_le64(b + third)) |
            (prof_load_le64(a + size - 8) ^ prof_load_le64(b + size - 8))) == 0;
}

static uint64_t hash_of(const uint8_t *string, size_t size)
{
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = size < 8 ? prof_load_tail(string, size, 0) : prof_load_le64(string + size - 8);
    for (size_t at = 0; at + 8 < size; at += 8)
        hash = (hash ^ hash >> 32) * multiplier + prof_load_le64(string + at);
    return (hash ^ hash >> 32) * multiplier;
}

/* A slot holds an index plus 1, or 0. */
static size_t find_or_add(struct prof_strings *strings, uint32_t *slots, unsigned log,
                          const uint8_t *string)
{
    const size_t size = strings->size;
    uint32_t *slot = slots + (hash_of(string, size) >> (64 - log));
    for (unsigned probe = 0; probe < MAX_PROBES && *slot; probe++, slot++)
        if (are_equal(string, strings->bytes + (*slot - 1) * size, size))
            return *slot - 1;
    memcpy(strings->bytes + strings->count * size, string, size);
    *slot = (uint32_t)++strings->count;
    return strings->count - 1;
}

void prof_list_strings(struct prof_codec *codec, struct prof_text_layout layout,
                       struct prof_strings *strings, uint64_t *indices)
{
    const size_t used = codec->used;
    const unsigned log = slots_log(layout.rows * layout.lanes);
    const size_t slots_size = (((size_t)1 << log) + MAX_PROBES) * sizeof(uint32_t);
    uint32_t *const slots = memset(prof_take(codec, slots_size), 0, slots_size);
    strings->count = 0;
    /* Names mostly come in the order in which they came before, and then need no hashing. */
    uint32_t *const successors = prof_take_positions(codec, layout.rows * layout.lanes);
    const uint8_t *const listed = strings->bytes;
    const size_t size = strings->size;
    size_t index = find_or_add(strings, slots, log, layout.first);
    successors[0] = 0;
    for (size_t lane = 0; lane < layout.lanes; lane++) {
        const uint8_t *string = layout.first + lane * layout.lane_size;
        for (size_t row = 0; row < layout.rows; row++, string += layout.row_size) {
            if (!are_equal(string, listed + successors[index] * size, size)) {
                const size_t count = strings->count,
                             found = find_or_add(strings, slots, log, string);
                if (found == count)
                    successors[found] = 0;
                successors[index] = (uint32_t)found;
            }
            *indices++ = index = successors[index];
        }
    }
    codec->used = used;
}

static void encode_characters(struct prof_codec *codec, struct prof_writer *writer,
                              const uint8_t *characters, size_t count)
{
    const size_t used = codec->used;
    uint64_t *const piece = prof_take_words(codec, PROF_MIN(count, PROF_MAX_SEQUENCE));
    for (size_t start = 0; start < count; start += PROF_MAX_SEQUENCE) {
        const size_t size = PROF_MIN(count - start, PROF_MAX_SEQUENCE);
        for (size_t i = 0; i < size; i++)
            piece[i] = characters[start + i];
        prof_sequence_encode(
            codec, writer, (struct prof_sequence){.values = piece, .count = size, .is_text = true});
    }
    codec->used = used;
}

static bool decode_characters(struct prof_codec *codec, struct prof_reader *reader,
                              uint8_t *characters, size_t count)
{
    uint64_t *const piece = prof_take_words(codec, PROF_MIN(count, PROF_MAX_SEQUENCE));
    for (size_t start = 0; start < count; start += PROF_MAX_SEQUENCE) {
        const size_t size = PROF_MIN(count - start, PROF_MAX_SEQUENCE);
        if (!prof_sequence_decode(codec, reader, piece, size))
            return false;
        for (size_t i = 0; i < size; i++)
            characters[start + i] = (uint8_t)piece[i];
    }
    return true;
}

void prof_strings_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const struct prof_strings *strings)
{
    const size_t used = codec->used, size = strings->size, count = strings->count;
    uint8_t *const characters = prof_take(codec, count * size);
    uint64_t *const lengths = prof_take_words(codec, count);
    size_t total = 0, like_last = 0;
    for (size_t i = 0; i < count; total += (size_t)lengths[i++]) {
        const uint8_t *const string = strings->bytes + i * size;
        size_t length = size;
        while (length > 0 && string[length - 1] == 0)
            length--;
        memcpy(characters + total, string, length);
        lengths[i] = length;
        like_last += i > 0 && lengths[i - 1] == length;
    }
    const struct prof_writer mark = *writer;
    prof_put(writer, 0, 1);
    prof_sequence_encode(codec, writer, (struct prof_sequence){.values = lengths, .count = count});
    encode_characters(codec, writer, characters, total);

    /* Strings of one length are often of one pattern, such as a date's or a UUID's. */
    if (count >= MIN_FOR_POSITIONS && like_last * 8 > count * 7 && !codec->is_fast) {
        prof_transpose_bytes(characters, strings->bytes, count, size);
        struct prof_writer rival = prof_writer_rival(writer);
        prof_put(&rival, 1, 1);
        encode_characters(codec, &rival, characters, count * size);
        prof_keep_shorter(writer, &mark, &rival);
    }
    codec->used = used;
}

static bool decode_by_string(struct prof_codec *codec, struct prof_reader *reader,
                             const struct prof_strings *strings, uint8_t *characters)
{
    uint64_t *const lengths = prof_take_words(codec, strings->count);
    if (!prof_sequence_decode(codec, reader, lengths, strings->count))
        return false;
    size_t total = 0;
    for (size_t i = 0; i < strings->count; total += (size_t)lengths[i++])
        if (lengths[i] > strings->size)
            return false;
    if (!decode_characters(codec, reader, characters, total))
        return false;
    memset(strings->bytes, 0, strings->count * strings->size);
    for (size_t i = 0; i < strings->count; characters += lengths[i++])
        memcpy(strings->bytes + i * strings->size, characters, (size_t)lengths[i]);
    return true;
}

bool prof_strings_decode(struct prof_codec *codec, struct prof_reader *reader,
                         struct prof_strings *strings, const uint64_t *indices, size_t length)
{
    const struct prof_survey survey = codec->kernels->survey(indices, length);
    if (survey.min < 0 || (uint64_t)survey.max >= length)
        return false;
    strings->count = (size_t)survey.max + 1;
    uint8_t *const characters = prof_take(codec, strings->count * strings->size);
    if (!prof_get(reader, 1))
        return decode_by_string(codec, reader, strings, characters);
    if (!decode_characters(codec, reader, characters, strings->count * strings->size))
        return false;
    prof_transpose_bytes(strings->bytes, characters, strings->size, strings->count);
    return true;
}
