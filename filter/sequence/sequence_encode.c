/*
 * Encoding a sequence's tree, from the root down. The planner names a node, a function here makes
 * that node's children, and each child is planned in turn. Where the planner cannot tell, it names
 * rivals as well, which are written in full and kept if they are shorter.
 */
#include "filter/sequence/sequence.h"

#include "filter/entropy/bins.h"
#include "filter/entropy/golomb.h"
#include "filter/sequence/copies.h"
#include "filter/sequence/plan.h"

#include <math.h>

/* Below the first count no table pays for itself. From the second on, one always does. */
#define MIN_FOR_BINS 24U
#define MAX_FOR_GOLOMB 400U
/* A single copy takes nearly this, with the node and its children. */
#define MIN_BITS_FOR_COPIES 80U
/* Copies are tried if, at so few bits each, they would save this share of a sequence. */
#define LEAST_BITS_PER_COPY 8.0
#define MIN_PROMISE_OF_COPIES 0.06
#define LARGE_GAIN_OF_COPIES 0.25
/* So many later columns are expected to be as large as this one. The rest may be constant. */
#define COLUMNS_FORESEEN 3U

struct encoder {
    struct prof_codec *codec;
    struct prof_writer *writer;
    unsigned depth;
    unsigned spare_nodes; /* Beyond those that are written or promised to a parent. */
    uint16_t *tally;      /* One serves the dictionaries at every depth. */
};

static void encode(struct encoder *encoder, struct prof_sequence sequence);

size_t prof_sequence_encoder_space(size_t count)
{
    /* A node holds its changes, its plan and two arrays while its children are written. COPIES
     * holds three, but has none below it. */
    const size_t array = count * sizeof(uint64_t) + 2 * PROF_PIECE_OVERHEAD;
    const size_t changes = count / 8 + sizeof(uint64_t) + PROF_PIECE_OVERHEAD;
    return PROF_MAX_DEPTH * (changes + prof_plan_space(count) + 2 * array) + 3 * array +
           prof_bins_space(count) + prof_copies_space() + prof_tally_size(count) +
           PROF_PIECE_OVERHEAD;
}

/* A child that has lost its parent's positions, and with them its lags. */
static void encode_list(struct encoder *encoder, const uint64_t *values, size_t count,
                        unsigned barred)
{
    encode(encoder, (struct prof_sequence){.values = values, .count = count, .barred = barred});
}

/* A child whose values keep their places. */
static void encode_like(struct encoder *encoder, const struct prof_sequence *parent,
                        const uint64_t *values, size_t count, unsigned barred)
{
    encode(encoder, (struct prof_sequence){.values = values,
                                           .count = count,
                                           .lags = parent->lags,
                                           .barred = parent->barred | barred});
}

static void encode_delta(struct encoder *encoder, const struct prof_sequence *sequence, size_t lag)
{
    const size_t count = sequence->count - lag;
    uint64_t *const steps = prof_take_words(encoder->codec, count);
    encoder->codec->kernels->subtract(steps, sequence->values + lag, sequence->values, count);
    prof_put_number(encoder->writer, lag - 1);
    encode_like(encoder, sequence, sequence->values, lag, 0);
    encode_like(encoder, sequence, steps, count, 0);
}

/* Writes how many positions there are, and how many others lie before each. */
static void encode_positions(struct encoder *encoder, const uint32_t *positions, size_t count,
                             uint64_t *gaps)
{
    if (count > 0)
        gaps[0] = positions[0];
    for (size_t i = 1; i < count; i++)
        gaps[i] = positions[i] - positions[i - 1] - 1;
    prof_put_number(encoder->writer, count);
    encode_list(encoder, gaps, count, 0);
}

static void encode_runs(struct encoder *encoder, const struct prof_sequence *sequence)
{
    const uint64_t *const values = sequence->values;
    const uint32_t *const ends = prof_list_changes(encoder->codec, sequence->changes);
    const size_t changes = sequence->changes.count;
    uint64_t *const list = prof_take_words(encoder->codec, changes + 1);
    encode_positions(encoder, ends, changes, list);
    for (size_t i = 0; i < changes; i++)
        list[i] = values[ends[i]];
    list[changes] = values[sequence->count - 1];
    encode_list(encoder, list, changes + 1, sequence->barred);
}

static void encode_patches(struct encoder *encoder, const uint64_t *values,
                           const uint32_t *positions, size_t count, unsigned barred)
{
    uint64_t *const list = prof_take_words(encoder->codec, count);
    encode_positions(encoder, positions, count, list);
    for (size_t i = 0; i < count; i++)
        list[i] = values[positions[i]];
    encode_list(encoder, list, count, barred);
}

static void encode_sparse(struct encoder *encoder, const struct prof_sequence *sequence,
                          uint64_t common)
{
    uint32_t *const positions = prof_take_positions(encoder->codec, sequence->count);
    const size_t count = encoder->codec->kernels->find_other_than(sequence->values, common,
                                                                  sequence->count, positions);
    prof_put_signed(encoder->writer, common);
    encode_patches(encoder, sequence->values, positions, count, sequence->barred);
}

static void encode_split(struct encoder *encoder, const struct prof_sequence *sequence,
                         uint64_t divisor)
{
    const size_t count = sequence->count;
    uint64_t *const quotients = prof_take_words(encoder->codec, count);
    uint64_t *const remainders = prof_take_words(encoder->codec, count);
    encoder->codec->kernels->divide(sequence->values, count, divisor, quotients, remainders);
    prof_put_number(encoder->writer, divisor);
    encode_like(encoder, sequence, quotients, count, 0);
    encode_list(encoder, remainders, count, sequence->barred);
}

static void encode_dictionary(struct encoder *encoder, const struct prof_sequence *sequence,
                              const struct prof_dictionary *dictionary)
{
    const size_t count = sequence->count;
    const unsigned barred = sequence->barred | PROF_NODE_SET(PROF_NODE_DICTIONARY);
    uint64_t *const indices = prof_take_words(encoder->codec, count);
    uint64_t *const others = prof_take_words(encoder->codec, count);
    const size_t other_count =
        prof_apply_dictionary(dictionary, sequence->values, count, indices, others);
    prof_put_number(encoder->writer, dictionary->entry_count);
    encode_list(encoder, dictionary->entries, dictionary->entry_count, barred);
    encode_like(encoder, sequence, indices, count, barred);
    encode_list(encoder, others, other_count, barred);
}

static void encode_classes(struct encoder *encoder, const struct prof_sequence *sequence,
                           const struct prof_plan *plan)
{
    const uint64_t *const values = sequence->values;
    uint8_t *const classes = prof_take(encoder->codec, sequence->count);
    size_t sizes[PROF_MAX_CLASSES] = {0};
    classes[0] = (uint8_t)prof_class_of(0, plan->thresholds, plan->threshold_count);
    encoder->codec->kernels->find_classes(classes + 1, values, sequence->count - 1,
                                          plan->thresholds, plan->threshold_count);
    for (size_t i = 0; i < sequence->count; i++)
        sizes[classes[i]]++;
    uint64_t *ends[PROF_MAX_CLASSES] = {prof_take_words(encoder->codec, sequence->count)};
    for (size_t i = 1; i < PROF_MAX_CLASSES; i++)
        ends[i] = ends[i - 1] + sizes[i - 1];
    for (size_t i = 0; i < sequence->count; i++)
        *ends[classes[i]]++ = values[i];

    prof_put_number(encoder->writer, plan->threshold_count);
    for (size_t i = 0; i < plan->threshold_count; i++)
        prof_put_signed(encoder->writer, plan->thresholds[i]);
    for (size_t i = 0; i <= plan->threshold_count; i++) {
        if (i < plan->threshold_count)
            prof_put_number(encoder->writer, sizes[i]);
        encode_list(encoder, ends[i] - sizes[i], sizes[i],
                    sequence->barred | PROF_NODE_SET(PROF_NODE_CLASSES) |
                        PROF_NODE_SET(PROF_NODE_COPIES));
    }
}

static void encode_taps(struct encoder *encoder, const struct prof_sequence *sequence,
                        const struct prof_taps *taps)
{
    uint64_t *const left = prof_take_words(encoder->codec, sequence->count);
    prof_subtract_taps(encoder->codec->kernels, taps, left, sequence->values, sequence->count);
    prof_put_taps(encoder->writer, taps);
    encode_like(encoder, sequence, left, sequence->count,
                PROF_NODE_SET(PROF_NODE_TAPS) | PROF_NODE_SET(PROF_NODE_PHASES) |
                    PROF_NODE_SET(PROF_NODE_COPIES));
}

static void encode_phases(struct encoder *encoder, const struct prof_sequence *sequence,
                          size_t first)
{
    prof_put_number(encoder->writer, first);
    encode_like(encoder, sequence, sequence->values, first, 0);
    encode_like(encoder, sequence, sequence->values + first, sequence->count - first, 0);
}

static void encode_copies(struct encoder *encoder, const struct prof_sequence *sequence,
                          struct prof_copies copies)
{
    const unsigned barred = sequence->barred | PROF_NODE_SET(PROF_NODE_COPIES);
    prof_put_number(encoder->writer, copies.count);
    encode_list(encoder, copies.gaps, copies.count, barred);
    encode_list(encoder, copies.lengths, copies.count, barred);
    encode_list(encoder, copies.distances, copies.count, barred);
    encode_list(encoder, copies.literals, copies.literal_count, barred);
}

static void encode_inner_node(struct encoder *encoder, const struct prof_sequence *sequence,
                              const struct prof_plan *plan, enum prof_node node)
{
    const size_t used = encoder->codec->used;
    prof_put_node(encoder->writer, node);
    encoder->depth++;
    encoder->spare_nodes -= node == PROF_NODE_CLASSES      ? (unsigned)plan->threshold_count + 1
                            : node == PROF_NODE_COPIES     ? 4
                            : node == PROF_NODE_DICTIONARY ? 3
                                                           : 2;
    if (node == PROF_NODE_DELTA)
        encode_delta(encoder, sequence, (size_t)plan->parameter);
    else if (node == PROF_NODE_RUNS)
        encode_runs(encoder, sequence);
    else if (node == PROF_NODE_SPARSE)
        encode_sparse(encoder, sequence, plan->parameter);
    else if (node == PROF_NODE_SPLIT)
        encode_split(encoder, sequence, plan->parameter);
    else if (node == PROF_NODE_DICTIONARY)
        encode_dictionary(encoder, sequence, &plan->dictionary);
    else if (node == PROF_NODE_TAPS)
        encode_taps(encoder, sequence, &plan->taps);
    else if (node == PROF_NODE_PHASES)
        encode_phases(encoder, sequence, plan->first_phase);
    else if (node == PROF_NODE_COPIES)
        encode_copies(encoder, sequence, plan->copies);
    else
        encode_classes(encoder, sequence, plan);
    encoder->depth--;
    encoder->codec->used = used;
}

static void encode_leaf(struct encoder *encoder, const struct prof_sequence *sequence,
                        const struct prof_survey *survey)
{
    const size_t used = encoder->codec->used, count = sequence->count;
    const uint64_t *const values = sequence->values;
    if (count <= MAX_FOR_GOLOMB ||
        !prof_bins_encode(encoder->codec, encoder->writer, values, count, survey, INFINITY)) {
        encoder->codec->used = used;
        const struct prof_golomb_plan golomb =
            prof_golomb_plan(encoder->codec, values, count, survey->min);
        if (count < MIN_FOR_BINS || (encoder->codec->is_fast && !golomb.has_mixed_scales) ||
            !prof_bins_encode(encoder->codec, encoder->writer, values, count, survey,
                              (double)golomb.bits))
            prof_golomb_encode(encoder->codec, encoder->writer, &golomb, values, count);
    }
    encoder->codec->used = used;
}

/* Headers make up much of a short sequence, and estimates do not know them well enough. */
static void undo_if_wasteful(struct encoder *encoder, const struct prof_writer *mark,
                             const struct prof_sequence *sequence)
{
    const uint64_t written = prof_bits_written(encoder->writer) - prof_bits_written(mark);
    if (encoder->codec->is_fast || sequence->count > 2 * MIN_FOR_BINS || written <= sequence->count)
        return;
    const struct prof_golomb_plan golomb =
        prof_golomb_plan(encoder->codec, sequence->values, sequence->count,
                         encoder->codec->kernels->survey(sequence->values, sequence->count).min);
    if (golomb.bits <= written) {
        *encoder->writer = *mark;
        prof_golomb_encode(encoder->codec, encoder->writer, &golomb, sequence->values,
                           sequence->count);
    }
}

/*
 * A chunk that gains too little by version 2 is coded all over again in version 1. So the first
 * copies wait until all that were found would have saved enough of the chunk's expected size.
 */
static bool are_copies_worth_version_2(const struct encoder *encoder, uint64_t to_beat,
                                       const struct prof_writer *copies)
{
    if (prof_writer_full(copies) || prof_bits_written(copies) >= to_beat)
        return false;
    encoder->codec->bits_saved_by_copies += (double)(to_beat - prof_bits_written(copies));
    const uint64_t ahead = to_beat * PROF_MIN(encoder->codec->columns_to_come, COLUMNS_FORESEEN);
    /* The writer may be a rival, which has seen none of the earlier columns. */
    const uint64_t expected = PROF_MAX(prof_bits_written(encoder->writer),
                                       encoder->codec->bits_in_columns + to_beat + ahead);
    return encoder->writer->needs_version_2 ||
           encoder->codec->bits_saved_by_copies >= PROF_MIN_GAIN_OF_COPIES * (double)expected;
}

/* Returns whether there are enough for a trial. */
static bool find_copies(const struct encoder *encoder, const struct prof_sequence *sequence,
                        uint64_t to_beat, struct prof_copies *copies)
{
    const size_t count = sequence->count;
    if (to_beat < MIN_BITS_FOR_COPIES || !(sequence->is_text || encoder->codec->is_small ||
                                           prof_stretches_recur(sequence->values, count)))
        return false;
    const double bits_per_value = (double)to_beat / (double)count;
    *copies = prof_find_copies(encoder->codec, sequence->values, count, bits_per_value);
    return (double)(count - copies->literal_count) * bits_per_value -
               (double)copies->count * LEAST_BITS_PER_COPY >
           MIN_PROMISE_OF_COPIES * (double)to_beat;
}

static void encode_varying(struct encoder *encoder, const struct prof_sequence *sequence)
{
    if (sequence->count <= 2 || encoder->depth + 1 == PROF_MAX_DEPTH ||
        encoder->spare_nodes < PROF_MAX_CLASSES) {
        const struct prof_survey survey =
            encoder->codec->kernels->survey(sequence->values, sequence->count);
        encode_leaf(encoder, sequence, &survey);
        return;
    }
    struct prof_plan plan;
    prof_plan_sequence(encoder->codec, encoder->tally, sequence, &plan);
    const struct prof_writer mark = *encoder->writer;
    const struct encoder before = *encoder;
    if (plan.node == PROF_NODE_BINS) {
        encode_leaf(encoder, sequence, &plan.survey);
    } else {
        /* What is tried here need not be tried again below, or the trials would multiply. */
        struct prof_sequence rest = *sequence;
        rest.barred |= (plan.rivals | plan.spurned) &
                       ~(PROF_NODE_SET(PROF_NODE_CLASSES) | PROF_NODE_SET(PROF_NODE_COPIES));
        const double saved_before = encoder->codec->bits_saved_by_copies;
        encode_inner_node(encoder, &rest, &plan, plan.node);
        /* Where the children gained much by copies, each may have listed the same ones. */
        const double bits = (double)(prof_bits_written(encoder->writer) - prof_bits_written(&mark));
        if (plan.node != PROF_NODE_DELTA &&
            encoder->codec->bits_saved_by_copies - saved_before > LARGE_GAIN_OF_COPIES * bits)
            plan.rivals |= PROF_NODE_SET(PROF_NODE_COPIES) & ~sequence->barred;
        undo_if_wasteful(encoder, &mark, sequence);
    }
    for (unsigned rivals = plan.rivals; rivals; rivals &= rivals - 1) {
        const enum prof_node node = (enum prof_node)__builtin_ctz(rivals);
        const uint64_t to_beat = prof_bits_written(encoder->writer) - prof_bits_written(&mark);
        if (node == PROF_NODE_COPIES && !find_copies(encoder, sequence, to_beat, &plan.copies))
            continue;
        struct prof_writer rival = prof_writer_rival(encoder->writer);
        struct encoder second = before;
        second.writer = &rival;
        encode_inner_node(&second, sequence, &plan, node);
        if (node == PROF_NODE_COPIES && !sequence->is_text &&
            !are_copies_worth_version_2(encoder, to_beat, &rival))
            continue;
        if (prof_keep_shorter(encoder->writer, &mark, &rival))
            encoder->spare_nodes = second.spare_nodes;
    }
}

struct prof_changes prof_find_changes(struct prof_codec *codec, const uint64_t *values,
                                      size_t count)
{
    uint64_t *const marks = prof_take_words(codec, count / 64 + 1);
    return (struct prof_changes){codec->kernels->mark_unequal(values, values + 1, count - 1, marks),
                                 marks};
}

uint32_t *prof_list_changes(struct prof_codec *codec, struct prof_changes changes)
{
    uint32_t *const positions = prof_take_positions(codec, changes.count + 1);
    for (uint32_t found = 0, word = 0; found < changes.count; word++)
        for (uint64_t marks = changes.marks[word]; marks; marks &= marks - 1)
            positions[found++] = 64 * word + (uint32_t)__builtin_ctzll(marks);
    return positions;
}

static void encode(struct encoder *encoder, struct prof_sequence sequence)
{
    if (sequence.count == 0)
        return;
    const size_t used = encoder->codec->used;
    if (!sequence.changes.marks && sequence.count > 1)
        sequence.changes = prof_find_changes(encoder->codec, sequence.values, sequence.count);
    if (sequence.count > 1 && sequence.changes.count > 0) {
        encode_varying(encoder, &sequence);
    } else {
        if (sequence.count > 1)
            prof_put_node(encoder->writer, PROF_NODE_CONSTANT);
        prof_put_signed(encoder->writer, sequence.values[0]);
    }
    encoder->codec->used = used;
}

void prof_sequence_encode(struct prof_codec *codec, struct prof_writer *writer,
                          struct prof_sequence sequence)
{
    const size_t used = codec->used;
    encode(&(struct encoder){codec, writer, 0, PROF_MAX_NODES - 1,
                             prof_take(codec, prof_tally_size(sequence.count))},
           sequence);
    codec->used = used;
}

void prof_patches_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const uint64_t *values, const uint32_t *positions, size_t patch_count)
{
    const size_t used = codec->used;
    struct encoder encoder = {codec, writer, 0, PROF_MAX_NODES - 2,
                              prof_take(codec, prof_tally_size(patch_count))};
    encode_patches(&encoder, values, positions, patch_count, 0);
    codec->used = used;
}
