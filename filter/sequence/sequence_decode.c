/*
 * Decoding a sequence's tree, with one function for each kind of node. Every count and position
 * comes from the chunk, and is checked before it is used.
 */
#include "filter/sequence/sequence.h"

#include "filter/entropy/bins.h"
#include "filter/entropy/golomb.h"
#include "filter/kernels/kernels.h"
#include "filter/sequence/copies.h"
#include "filter/sequence/taps.h"

struct decoder {
    struct prof_codec *codec;
    struct prof_reader *reader;
    unsigned depth;
    unsigned node_count;
};

static bool decode_outline(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                           size_t count);

size_t prof_sequence_decoder_space(size_t count)
{
    /* With its marks, no node holds more than three arrays while its children are read. */
    return (PROF_MAX_DEPTH + 1) * 3 * (count * sizeof(uint64_t) + 2 * PROF_PIECE_OVERHEAD) +
           prof_bins_space(count);
}

static bool decode(struct decoder *decoder, uint64_t *out, size_t count)
{
    struct prof_codec *const codec = decoder->codec;
    const size_t used = codec->used;
    struct prof_outline outline = {.marks = prof_take_positions(codec, count)};
    if (!decode_outline(decoder, &outline, out, count))
        return false;
    prof_fill_outline(codec, &outline, out, count);
    codec->used = used;
    return true;
}

/* Decodes into the work space. NULL means malformed. */
static uint64_t *decode_child(struct decoder *decoder, size_t count)
{
    uint64_t *const child = prof_take_words(decoder->codec, count);
    return decode(decoder, child, count) ? child : NULL;
}

static bool decode_delta(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                         size_t count)
{
    const size_t lag = (size_t)prof_get_bounded(decoder->reader, count - 2) + 1;
    if (!decode(decoder, items, lag))
        return false;
    if (lag == 1) {
        if (!decode_outline(decoder, outline, items + 1, count - 1))
            return false;
        prof_accumulate_outline(decoder->codec, outline, items, count);
        return true;
    }
    if (!decode(decoder, items + lag, count - lag))
        return false;
    decoder->codec->kernels->add(items + lag, items + lag, items, count - lag);
    return true;
}

/* Reads the gaps before `listed` positions below `limit`, and gives each position plus `bias`. */
static bool decode_positions(struct decoder *decoder, uint32_t *positions, size_t listed,
                             size_t limit, uint32_t bias)
{
    const size_t used = decoder->codec->used;
    const uint64_t *const gaps = decode_child(decoder, listed);
    if (!gaps)
        return false;
    /* The sum cannot wrap unless a gap has high bits, so one check at the end does for all. */
    uint64_t next = 0, bits = 0;
    for (size_t i = 0; i < listed; i++) {
        bits |= gaps[i];
        next += gaps[i] + 1;
        positions[i] = (uint32_t)next - 1 + bias;
    }
    decoder->codec->used = used;
    return bits <= UINT32_MAX && next <= limit;
}

static bool decode_runs(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                        size_t count)
{
    const size_t changes = prof_get_bounded(decoder->reader, count - 1);
    prof_outline_as(outline, PROF_OUTLINE_RUNS, changes + 1);
    outline->marks[changes] = (uint32_t)count;
    return decode_positions(decoder, outline->marks, changes, count - 1, 1) &&
           decode(decoder, items, changes + 1);
}

/* The patches' arrays have room for `count`. */
static bool decode_patches(struct decoder *decoder, size_t count, struct prof_patches *patches)
{
    patches->count = prof_get_bounded(decoder->reader, count);
    return decode_positions(decoder, patches->positions, patches->count, count, 0) &&
           decode(decoder, patches->values, patches->count);
}

static bool decode_sparse(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                          size_t count)
{
    const uint64_t common = prof_get_signed(decoder->reader);
    struct prof_patches patches = {.positions = outline->marks, .values = items};
    if (!decode_patches(decoder, count, &patches))
        return false;
    if (patches.count < count) {
        items[patches.count] = common;
        prof_outline_as(outline, PROF_OUTLINE_SPARSE, patches.count + 1);
    }
    return true;
}

static bool decode_split(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                         size_t count)
{
    struct prof_codec *const codec = decoder->codec;
    const uint64_t divisor = prof_get_number(decoder->reader);
    if (!decode_outline(decoder, outline, items, count))
        return false;
    struct prof_outline rest = {.marks = prof_take_positions(codec, count)};
    uint64_t *const remainders = prof_take_words(codec, count);
    if (!decode_outline(decoder, &rest, remainders, count))
        return false;
    /* The usual remainder goes in with the product, which leaves only the others to add. */
    const bool has_usual = rest.kind == PROF_OUTLINE_SPARSE || prof_is_constant(&rest);
    const uint64_t usual = has_usual ? remainders[rest.item_count - 1] : 0;
    codec->kernels->multiply_add(items, items, outline->item_count, divisor, usual);
    outline->slope *= divisor;
    if (prof_is_constant(&rest))
        return true;
    if (usual != 0)
        codec->kernels->multiply_add(remainders, remainders, rest.item_count, 1, 0 - usual);
    prof_fill_outline(codec, outline, items, count);
    prof_add_outline(codec, items, &rest, remainders, count);
    return true;
}

static bool decode_dictionary(struct decoder *decoder, uint64_t *out, size_t count)
{
    const size_t entry_count = prof_get_bounded(decoder->reader, count);
    /* Index 0 stands for the next of the other values, which are put in afterwards. */
    uint64_t *const table = prof_take_words(decoder->codec, 1 + entry_count);
    table[0] = 0;
    if (!decode(decoder, table + 1, entry_count) || !decode(decoder, out, count))
        return false;
    const struct prof_kernels *const kernels = decoder->codec->kernels;
    const struct prof_survey indices = kernels->survey(out, count);
    if (indices.min < 0 || (uint64_t)indices.max > entry_count)
        return false;
    uint32_t *const places = prof_take_positions(decoder->codec, count);
    const size_t other_count = indices.min == 0 ? kernels->find_equal(out, 0, count, places) : 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out[i] = table[out[i]];

    const uint64_t *const others = decode_child(decoder, other_count);
    for (size_t i = 0; others && i < other_count; i++)
        out[places[i]] = others[i];
    return others != NULL;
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

static bool decode_copies(struct decoder *decoder, uint64_t *out, size_t count)
{
    decoder->reader->met_version_2 = true;
    const size_t copies = prof_get_bounded(decoder->reader, count / 2);
    const uint64_t *const gaps = decode_child(decoder, copies);
    const uint64_t *const lengths = gaps ? decode_child(decoder, copies) : NULL;
    const uint64_t *const distances = lengths ? decode_child(decoder, copies) : NULL;
    if (!distances)
        return false;
    size_t copied = 0;
    for (size_t i = 0, end = 0; i < copies; i++) {
        if (gaps[i] > count || lengths[i] > count || distances[i] >= end + gaps[i])
            return false;
        copied += lengths[i] + PROF_MIN_COPY;
        end += gaps[i] + lengths[i] + PROF_MIN_COPY;
        if (end > count)
            return false;
    }
    /* The literals wait at the end, where the last of them are already in place. */
    const uint64_t *literals = out + copied;
    if (!decode(decoder, out + copied, count - copied))
        return false;
    for (size_t i = 0; i < copies; i++) {
        for (const uint64_t *const end = out + gaps[i]; out < end; out++)
            *out = *literals++;
        for (const uint64_t *const end = out + lengths[i] + PROF_MIN_COPY; out < end; out++)
            *out = *(out - distances[i] - 1);
    }
    return true;
}

/* The outline is dense until a node says otherwise. */
static bool decode_node(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                        size_t count)
{
    switch (prof_get_golomb(decoder->reader, 1)) {
    case PROF_NODE_CONSTANT:
        prof_outline_as(outline, PROF_OUTLINE_RUNS, 1);
        outline->marks[0] = (uint32_t)count;
        items[0] = prof_get_signed(decoder->reader);
        return true;
    case PROF_NODE_GOLOMB:
        prof_golomb_decode(decoder->codec, decoder->reader, items, count);
        return true;
    case PROF_NODE_DELTA:
        return decode_delta(decoder, outline, items, count);
    case PROF_NODE_RUNS:
        return decode_runs(decoder, outline, items, count);
    case PROF_NODE_SPARSE:
        return decode_sparse(decoder, outline, items, count);
    case PROF_NODE_SPLIT:
        return decode_split(decoder, outline, items, count);
    case PROF_NODE_BINS:
        return prof_bins_decode(decoder->codec, decoder->reader, items, count);
    case PROF_NODE_DICTIONARY:
        return decode_dictionary(decoder, items, count);
    case PROF_NODE_CLASSES:
        return decode_classes(decoder, items, count);
    case PROF_NODE_TAPS:
        return decode_taps(decoder, items, count);
    case PROF_NODE_PHASES:
        return decode_phases(decoder, items, count);
    case PROF_NODE_COPIES:
        return decode_copies(decoder, items, count);
    default:
        return false;
    }
}

static bool decode_outline(struct decoder *decoder, struct prof_outline *outline, uint64_t *items,
                           size_t count)
{
    prof_outline_as(outline, PROF_OUTLINE_DENSE, count);
    if (count == 1)
        *items = prof_get_signed(decoder->reader);
    if (count >= 2) {
        if (decoder->depth == PROF_MAX_DEPTH || decoder->node_count++ == PROF_MAX_NODES)
            return false;
        const size_t used = decoder->codec->used;
        decoder->depth++;
        if (!decode_node(decoder, outline, items, count))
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

bool prof_outline_decode(struct prof_codec *codec, struct prof_reader *reader,
                         struct prof_outline *outline, uint64_t *items, size_t count)
{
    return decode_outline(&(struct decoder){.codec = codec, .reader = reader}, outline, items,
                          count);
}

bool prof_patches_decode(struct prof_codec *codec, struct prof_reader *reader, size_t count,
                         struct prof_patches *patches)
{
    patches->positions = prof_take_positions(codec, count);
    patches->values = prof_take_words(codec, count);
    return decode_patches(&(struct decoder){.codec = codec, .reader = reader}, count, patches);
}
