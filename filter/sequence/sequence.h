/*
 * A sequence of 64-bit integers, coded as a tree. Each inner node takes out one kind of structure
 * and hands what is left to its children, which are sequences again. The leaves are constants, or
 * go to an entropy coder. All arithmetic wraps. A memory size that grows by pages might become:
 *
 *     4096 8192 12288 16384 36864    SPLIT by 4096, with the CONSTANT remainder 0
 *        1    2     3     4     9    DELTA, from a first value of 1
 *             1     1     1     5    SPARSE: all are 1, but for a 5 at position 3
 */
#ifndef FILTER_SEQUENCE_SEQUENCE_H
#define FILTER_SEQUENCE_SEQUENCE_H

#include "filter/entropy/bits.h"
#include "filter/sequence/outline.h"

#define PROF_MAX_SEQUENCE 65536U
/* These bound a decoder's memory and time. Both count only nodes of two or more values. */
#define PROF_MAX_DEPTH 10U
#define PROF_MAX_NODES 256U
#define PROF_MAX_CLASSES 16U

enum prof_node {
    PROF_NODE_CONSTANT,
    PROF_NODE_GOLOMB,
    PROF_NODE_DELTA,  /* The first values, and each other's step from the one `lag` before. */
    PROF_NODE_RUNS,   /* How often each value repeats, and the values. */
    PROF_NODE_SPARSE, /* A common value, where the exceptions are, and what they are. */
    PROF_NODE_SPLIT,  /* Quotients and remainders. */
    PROF_NODE_BINS,
    PROF_NODE_DICTIONARY, /* Recurring values, their indices, and the other values. */
    PROF_NODE_CLASSES,    /* One sequence for each range that the value before can lie in. */
    PROF_NODE_TAPS,       /* What a weighted sum of the values before leaves. */
    PROF_NODE_PHASES,     /* Two sequences, one after the other. */
    PROF_NODE_COPIES,     /* Stretches that came before, and the values between them. */
};

static inline unsigned prof_node_bits(enum prof_node node)
{
    return prof_golomb_bits(prof_bit_length(node), 1);
}

static inline void prof_put_node(struct prof_writer *writer, enum prof_node node)
{
    prof_put_golomb(writer, node, 1);
    writer->needs_version_2 |= node == PROF_NODE_COPIES;
}

static inline size_t prof_class_of(uint64_t previous, const uint64_t *thresholds, size_t count)
{
    size_t reached = 0;
    for (size_t i = 0; i < count; i++)
        reached += (int64_t)previous >= (int64_t)thresholds[i];
    return reached;
}

/* How far apart an array's neighbours lie in a sequence, besides 1. An unused lag is 0. */
#define PROF_MAX_LAGS 3U
struct prof_lags {
    uint32_t lags[PROF_MAX_LAGS];
};

/* The positions whose value differs from the next, as bits. Most columns have few. */
struct prof_changes {
    size_t count;
    const uint64_t *marks; /* If this is NULL, the count means nothing either. */
};

/* For one or more values. The marks, and the list of their positions, stay in the work space. */
struct prof_changes prof_find_changes(struct prof_codec *codec, const uint64_t *values,
                                      size_t count);
uint32_t *prof_list_changes(struct prof_codec *codec, struct prof_changes changes);

/* Sets of nodes. */
#define PROF_NODE_SET(node) (1U << (node))

/* What the encoder is given. All but the values and their count may be left zero. */
struct prof_sequence {
    const uint64_t *values;
    size_t count;
    struct prof_lags lags;
    unsigned barred; /* Nodes that have been tried above. */
    struct prof_changes changes;
    bool is_text; /* The values are characters. */
};

/* The work space that any of these functions takes for `count` values. */
size_t prof_sequence_encoder_space(size_t count);
size_t prof_sequence_decoder_space(size_t count);

void prof_sequence_encode(struct prof_codec *codec, struct prof_writer *writer,
                          struct prof_sequence sequence);

bool prof_sequence_decode(struct prof_codec *codec, struct prof_reader *reader, uint64_t *values,
                          size_t count);

/* The same, but as `items` and their `outline`, whose marks the caller provides. */
bool prof_outline_decode(struct prof_codec *codec, struct prof_reader *reader,
                         struct prof_outline *outline, uint64_t *items, size_t count);

/* Some positions among `count`, in order, with a value for each. */
struct prof_patches {
    size_t count;
    uint32_t *positions;
    uint64_t *values;
};

/* Writes the patches that take `values` at `positions`. */
void prof_patches_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const uint64_t *values, const uint32_t *positions, size_t patch_count);

/* The patches stay in the work space. */
bool prof_patches_decode(struct prof_codec *codec, struct prof_reader *reader, size_t count,
                         struct prof_patches *patches);

#endif
