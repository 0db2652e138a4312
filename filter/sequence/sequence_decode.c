/*
 * Decoding a sequence's tree, with one function for each kind of node. Every count and position
 * comes from the chunk, and is checked before it is used.
 */
#include "filter/sequence/sequence.h"

#include "filter/entropy/bins.h"
#include "filter/entropy/golomb.h"
#include "filter/kernels/kernels.h"
#include "filter/sequence/taps.h"

struct decoder {
    struct prof_codec *codec;
    struct prof_reader *reader;
    unsigned depth;
    unsigned node_count;
};

static bool decode(struct decoder *decoder, uint64_t *out, size_t count);

size_t prof_sequence_decoder_space(size_t count)
{
    /* No node holds more than two arrays while its children are read, and neither do patches. */
    return (PROF_MAX_DEPTH + 1) * 2 * (count * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
           prof_bins_space(count);
}

bool prof_constant_decode(struct prof_reader *reader, size_t count, uint64_t *value)
{
    struct prof_reader ahead = *reader;
    if (count < 2 || prof_get_golomb(&ahead, 1) != PROF_NODE_CONSTANT)
        return false;
    *value = prof_get_signed(&ahead);
    if (!prof_reader_failed(&ahead))
        *reader = ahead;
    return !prof_reader_failed(&ahead);
}

static bool count_node(struct decoder *decoder)
{
    return decoder->depth < PROF_MAX_DEPTH && decoder->node_count++ < PROF_MAX_NODES;
}

/* Decodes into the work space. NULL means malformed. */
static uint64_t *decode_child(struct decoder *decoder, size_t count)
{
    uint64_t *const child = prof_take_words(decoder->codec, count);
    return decode(decoder, child, count) ? child : NULL;
}

static bool decode_delta(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t lag = (size_t)prof_get_bounded(decoder->reader, count - 2) + 1;
    if (!decode(decoder, out, lag) || !decode(decoder, out + lag, count - lag))
        return false;
    if (lag == 1)
        decoder->codec->kernels->accumulate(out, count);
    else
        decoder->codec->kernels->add(out + lag, out + lag, out, count - lag);
    return true;
}

static bool decode_runs(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t changes = prof_get_bounded(decoder->reader, count - 1);
    uint64_t *const repeats = prof_take_words(decoder->codec, changes + 1);
    if (!decode(decoder, repeats, changes))
        return false;
    uint64_t repeats_left = count - 1 - changes;
    for (size_t i = 0; i < changes; i++) {
        if (repeats[i] > repeats_left)
            return false;
        repeats_left -= repeats[i];
    }
    repeats[changes] = repeats_left;
    const uint64_t *const values = decode_child(decoder, changes + 1);
    if (values)
        decoder->codec->kernels->fill_runs(out, values, repeats, changes + 1);
    return values != NULL;
}

static bool decode_patches(struct decoder *decoder, size_t count, struct prof_patches *patches)
{
    patches->count = prof_get_bounded(decoder->reader, count);
    uint64_t *const gaps = patches->positions = decode_child(decoder, patches->count);
    if (!gaps)
        return false;
    uint64_t next = 0;
    for (size_t i = 0; i < patches->count; i++) {
        if (gaps[i] >= count - next)
            return false;
        next += gaps[i];
        patches->positions[i] = next++;
    }
    patches->values = decode_child(decoder, patches->count);
    return patches->values != NULL;
}

static bool decode_sparse(struct decoder *decoder, uint64_t *out, size_t count)
{
    decoder->codec->kernels->fill(out, prof_get_signed(decoder->reader), count);
    struct prof_patches patches;
    if (!decode_patches(decoder, count, &patches))
        return false;
    for (size_t i = 0; i < patches.count; i++)
        out[patches.positions[i]] = patches.values[i];
    return true;
}

static bool decode_split(struct decoder *decoder, uint64_t *out, size_t count)
{
    const uint64_t divisor = prof_get_number(decoder->reader);
    if (!decode(decoder, out, count))
        return false;
    const struct prof_kernels *const kernels = decoder->codec->kernels;
    uint64_t remainder = 0;
    const bool is_constant = prof_constant_decode(decoder->reader, count, &remainder);
    kernels->multiply_add(out, out, count, divisor, remainder);
    if (is_constant)
        return count_node(decoder);
    const uint64_t *const remainders = decode_child(decoder, count);
    if (remainders)
        kernels->add(out, out, remainders, count);
    return remainders != NULL;
}

static bool decode_dictionary(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t entry_count = prof_get_bounded(decoder->reader, count);
    const uint64_t *const entries = decode_child(decoder, entry_count);
    if (!entries || !decode(decoder, out, count))
        return false;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (out[i] > entry_count)
            return false;
        other_count += out[i] == 0;
    }
    const uint64_t *others = decode_child(decoder, other_count);
    if (!others)
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t index = out[i];
        out[i] = *(index ? entries + (index - 1) : others);
        others += index == 0;
    }
    return true;
}

static bool decode_classes(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t threshold_count = prof_get_bounded(decoder->reader, PROF_MAX_CLASSES - 1);
    uint64_t thresholds[PROF_MAX_CLASSES - 1];
    for (size_t i = 0; i < threshold_count; i++)
        thresholds[i] = prof_get_signed(decoder->reader);

    uint64_t *const members = prof_take_words(decoder->codec, count);
    size_t next[PROF_MAX_CLASSES], end[PROF_MAX_CLASSES];
    for (size_t i = 0, start = 0; i <= threshold_count; start = end[i++]) {
        next[i] = start;
        end[i] =
            i < threshold_count ? start + prof_get_bounded(decoder->reader, count - start) : count;
        if (!decode(decoder, members + start, end[i] - start))
            return false;
    }
    uint64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t class = prof_class_of(previous, thresholds, threshold_count);
        if (next[class] == end[class])
            return false;
        out[i] = previous = members[next[class]++];
    }
    return true;
}

static bool decode_taps(struct decoder *decoder, uint64_t *out, size_t count)
{
    struct prof_taps taps;
    prof_get_taps(decoder->reader, &taps);
    if (!decode(decoder, out, count))
        return false;
    prof_add_taps(&taps, out, count);
    return true;
}

static bool decode_phases(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t first = prof_get_bounded(decoder->reader, count);
    return decode(decoder, out, first) && decode(decoder, out + first, count - first);
}

static bool decode_node(struct decoder *decoder, uint64_t *out, size_t count)
{
    switch (prof_get_golomb(decoder->reader, 1)) {
    case PROF_NODE_CONSTANT:
        decoder->codec->kernels->fill(out, prof_get_signed(decoder->reader), count);
        return true;
    case PROF_NODE_GOLOMB:
        prof_golomb_decode(decoder->reader, out, count);
        return true;
    case PROF_NODE_DELTA:
        return decode_delta(decoder, out, count);
    case PROF_NODE_RUNS:
        return decode_runs(decoder, out, count);
    case PROF_NODE_SPARSE:
        return decode_sparse(decoder, out, count);
    case PROF_NODE_SPLIT:
        return decode_split(decoder, out, count);
    case PROF_NODE_BINS:
        return prof_bins_decode(decoder->codec, decoder->reader, out, count);
    case PROF_NODE_DICTIONARY:
        return decode_dictionary(decoder, out, count);
    case PROF_NODE_CLASSES:
        return decode_classes(decoder, out, count);
    case PROF_NODE_TAPS:
        return decode_taps(decoder, out, count);
    case PROF_NODE_PHASES:
        return decode_phases(decoder, out, count);
    default:
        return false;
    }
}

static bool decode(struct decoder *decoder, uint64_t *out, size_t count)
{
    if (count == 1)
        *out = prof_get_signed(decoder->reader);
    if (count >= 2) {
        if (!count_node(decoder))
            return false;
        const size_t used = decoder->codec->used;
        decoder->depth++;
        if (!decode_node(decoder, out, count))
            return false;
        decoder->depth--;
        decoder->codec->used = used;
    }
    return !prof_reader_failed(decoder->reader);
}

bool prof_sequence_decode(struct prof_codec *codec, struct prof_reader *reader, uint64_t *values,
                          size_t count)
{
    return decode(&(struct decoder){.codec = codec, .reader = reader}, values, count);
}

bool prof_patches_decode(struct prof_codec *codec, struct prof_reader *reader, size_t count,
                         struct prof_patches *patches)
{
    return decode_patches(&(struct decoder){.codec = codec, .reader = reader}, count, patches);
}
