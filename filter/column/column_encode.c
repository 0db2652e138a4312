/*
 * Encoding a column. The searches propose a mapping and a relation from a few probed rows. This
 * file applies them to all rows, lists what they miss, and codes the column a second way wherever a
 * proposal is in doubt.
 */
#include "filter/column/column.h"

#include "filter/column/floats.h"
#include "filter/column/grid.h"
#include "filter/column/mapping_search.h"
#include "filter/column/relation_search.h"

struct encoder {
    struct prof_codec *codec;
    struct prof_writer *writer;
    struct prof_column *columns;
    size_t index;
    struct prof_lags lags;
    struct prof_changes changes; /* Of the values. */
    struct prof_probe probe;
};

/* A column's floats under a mapping. */
struct mapped {
    struct prof_mapping mapping;
    size_t count;             /* Without the holes. */
    const uint64_t *patterns; /* Likewise. */
    uint64_t *rebuilt;        /* What the mapping makes of the column's integers. */
    size_t miss_count;
    uint32_t *misses;
    size_t hole_count;
    uint32_t *holes;
};

size_t prof_column_encoder_space(size_t length)
{
    /* Two for a trial, one for the changes, four for the mapped floats and one for a relation. */
    return 8 * (length * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
           prof_sequence_encoder_space(length);
}

static void probe_changes(struct encoder *encoder)
{
    struct prof_column *const column = &encoder->columns[encoder->index];
    encoder->changes = prof_find_changes(encoder->codec, column->values, column->length);
    column->changes = encoder->changes.count;
    struct prof_probe *const probe = &encoder->probe;
    probe->count = PROF_MIN(column->changes, PROF_MAX_PROBE_ROWS);
    /* In 256ths, to spare a division for each row. */
    const size_t stride = probe->count ? (column->changes << 8) / probe->count : 0;
    for (size_t i = 0; i < probe->count; i++)
        probe->rows[i] = encoder->changes.positions[(i * stride + stride / 2) >> 8] + 1;
}

static void encode_related(const struct encoder *encoder, struct prof_writer *writer,
                           const struct prof_relation *relation, const struct prof_mapping *mapping)
{
    struct prof_codec *const codec = encoder->codec;
    const struct prof_column *const column = &encoder->columns[encoder->index];
    const size_t used = codec->used;
    struct prof_sequence left = {column->integers, column->length, encoder->lags, 0,
                                 encoder->changes};
    if (relation->kind != PROF_RELATION_NONE) {
        uint64_t *const differences = prof_take_words(codec, column->length);
        codec->kernels->subtract(differences, column->integers,
                                 prof_predict(codec->kernels, encoder->columns, encoder->index,
                                              relation, mapping, differences),
                                 column->length);
        left.values = differences;
        left.changes.positions = NULL;
    }
    prof_put_relation(writer, encoder->index, relation);
    prof_sequence_encode(codec, writer, left);
    codec->used = used;
}

static void encode_integers(const struct encoder *encoder, struct prof_finding finding,
                            const struct prof_mapping *mapping)
{
    if (finding.relation.kind == PROF_RELATION_NONE)
        finding = prof_find_linear(encoder->columns, encoder->index, &encoder->probe);
    const struct prof_writer mark = *encoder->writer;
    encode_related(encoder, encoder->writer, &finding.relation, mapping);
    if (finding.relation.kind != PROF_RELATION_NONE && !finding.exact) {
        struct prof_writer rival = prof_writer_rival(encoder->writer);
        encode_related(encoder, &rival, &(struct prof_relation){.kind = PROF_RELATION_NONE},
                       mapping);
        prof_keep_shorter(encoder->writer, &mark, &rival);
    }
}

static void find_misses(const struct prof_kernels *kernels, const uint64_t *integers,
                        struct mapped *mapped)
{
    prof_map_to_floats(kernels, &mapped->mapping, mapped->rebuilt, integers, mapped->count);
    mapped->miss_count =
        kernels->find_unequal(mapped->patterns, mapped->rebuilt, mapped->count, mapped->misses);
}

static void map_column(const struct prof_kernels *kernels, const struct prof_column *column,
                       struct mapped *mapped)
{
    prof_map_to_integers(kernels, &mapped->mapping, column->integers, mapped->patterns,
                         mapped->count);
    mapped->miss_count = 0;
    if (mapped->mapping.kind != PROF_MAPPING_RANK)
        find_misses(kernels, column->integers, mapped);
}

/* Takes the probed values, and some that a first mapping missed. */
static struct prof_mapping find_mapping(const struct encoder *encoder, const uint32_t *misses,
                                        size_t miss_count)
{
    const struct prof_column *const column = &encoder->columns[encoder->index];
    uint64_t sample[PROF_MAX_PROBE_ROWS + 1];
    size_t size = 0;
    sample[size++] = column->values[0];
    for (size_t i = 0; i < encoder->probe.count; i += 2)
        sample[size++] = column->values[encoder->probe.rows[i]];
    const size_t taken = PROF_MIN(miss_count, PROF_MAX_PROBE_ROWS / 4);
    for (size_t i = 0; i < taken; i++)
        sample[size++] = column->values[misses[i * miss_count / taken]];
    /* Half of the changes in a column of spikes are returns to 0. Take the spike instead. */
    for (size_t i = 0; i < encoder->probe.count && size <= PROF_MAX_PROBE_ROWS; i += 2)
        if (column->values[encoder->probe.rows[i]] == 0)
            sample[size++] = column->values[encoder->probe.rows[i] - 1];
    return prof_find_mapping(sample, size, prof_is_narrow(column));
}

/* A sample can overlook the few values that need a finer mapping. */
static void refine_mapping(const struct encoder *encoder, struct mapped *mapped)
{
    const struct prof_column *const column = &encoder->columns[encoder->index];
    const struct prof_mapping finer = find_mapping(encoder, mapped->misses, mapped->miss_count);
    const bool same =
        finer.kind == mapped->mapping.kind && finer.exponent == mapped->mapping.exponent;
    if (!same && finer.kind != PROF_MAPPING_RANK) {
        mapped->mapping = finer;
        map_column(encoder->codec->kernels, column, mapped);
    }
}

/*
 * Only a value that the mapping missed can be a hole, so only those are looked at. RANK misses
 * nothing, but its NaNs are still better taken out, since each makes a huge step away from its
 * neighbours and another back. So if the probe met one, every row is listed as missed.
 */
static void list_all_rows_if_holed(const struct encoder *encoder, struct mapped *mapped)
{
    const struct prof_column *const column = &encoder->columns[encoder->index];
    if (prof_find_holes(&mapped->mapping, column->values, encoder->probe.rows, encoder->probe.count,
                        mapped->holes) > 0)
        for (; mapped->miss_count < column->length; mapped->miss_count++)
            mapped->misses[mapped->miss_count] = (uint32_t)mapped->miss_count;
}

static void close_holes(const struct encoder *encoder, struct mapped *mapped)
{
    const struct prof_column *const column = &encoder->columns[encoder->index];
    if (mapped->mapping.kind == PROF_MAPPING_RANK)
        list_all_rows_if_holed(encoder, mapped);
    mapped->hole_count = prof_find_holes(&mapped->mapping, column->values, mapped->misses,
                                         mapped->miss_count, mapped->holes);
    if (mapped->hole_count == 0)
        return;
    uint64_t *const kept = prof_take_words(encoder->codec, column->length);
    mapped->holes[mapped->hole_count] = UINT32_MAX;
    mapped->count = 0;
    for (size_t i = 0; i < column->length; i++) {
        kept[mapped->count] = column->values[i];
        mapped->count += mapped->holes[i - mapped->count] != i;
    }
    mapped->patterns = kept;
    map_column(encoder->codec->kernels, column, mapped);
}

static void try_total(const struct prof_kernels *kernels, const uint64_t *integers,
                      struct mapped *mapped)
{
    const struct mapped plain = *mapped;
    if (plain.miss_count < 3 ||
        !prof_find_total(mapped->patterns, integers, mapped->count, &mapped->mapping))
        return;
    find_misses(kernels, integers, mapped);
    if (mapped->miss_count * 2 > plain.miss_count) {
        mapped->mapping = plain.mapping;
        find_misses(kernels, integers, mapped);
    }
}

static void encode_corrections(const struct encoder *encoder, const struct mapped *mapped)
{
    prof_put(encoder->writer, mapped->miss_count > 0, 1);
    if (mapped->miss_count == 0)
        return;
    const bool narrow = mapped->mapping.narrow;
    for (size_t i = 0; i < mapped->count; i++)
        mapped->rebuilt[i] =
            prof_reorder(mapped->patterns[i], narrow) - prof_reorder(mapped->rebuilt[i], narrow);
    prof_sequence_encode(encoder->codec, encoder->writer,
                         (struct prof_sequence){.values = mapped->rebuilt, .count = mapped->count});
}

/* Looks for a mapping unless it is `given` one. Returns whether the mapping missed many values. */
static bool encode_floats(struct encoder *encoder, const struct prof_mapping *given)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_column *const column = &encoder->columns[encoder->index];
    const size_t used = codec->used, length = column->length;
    probe_changes(encoder);
    struct prof_finding rate =
        prof_find_rate(codec->kernels, encoder->columns, encoder->index, &encoder->probe);
    if (rate.relation.kind != PROF_RELATION_NONE)
        encoder->columns[rate.relation.source].feeds_rate = true;

    struct mapped mapped = {
        .mapping = {.kind = PROF_MAPPING_RANK, .narrow = prof_is_narrow(column)},
        .count = length,
        .patterns = column->values};
    mapped.rebuilt = prof_take_words(codec, length);
    mapped.misses = prof_take_positions(codec, length);
    mapped.holes = prof_take_positions(codec, length + 1);
    if (given)
        mapped.mapping = *given;
    else if (!rate.exact)
        mapped.mapping = find_mapping(encoder, NULL, 0);
    map_column(codec->kernels, column, &mapped);
    if (!given && mapped.miss_count > 0)
        refine_mapping(encoder, &mapped);
    close_holes(encoder, &mapped);
    try_total(codec->kernels, column->integers, &mapped);

    column->has_holes = mapped.hole_count > 0;
    prof_put_mapping(encoder->writer, &mapped.mapping);
    prof_put(encoder->writer, column->has_holes, 1);
    if (column->has_holes) {
        prof_patches_encode(codec, encoder->writer, column->values, mapped.holes,
                            mapped.hole_count);
        prof_sequence_encode(
            codec, encoder->writer,
            (struct prof_sequence){.values = column->integers, .count = mapped.count});
    } else {
        /* The integers change in the same rows as the values, but only if they give them alone. */
        if (mapped.miss_count > 0 || mapped.mapping.kind == PROF_MAPPING_TOTAL)
            encoder->changes.positions = NULL;
        encode_integers(encoder, rate, &mapped.mapping);
    }
    if (mapped.mapping.kind != PROF_MAPPING_RANK)
        encode_corrections(encoder, &mapped);
    codec->used = used;
    return mapped.mapping.kind != PROF_MAPPING_RANK && mapped.miss_count * 8 > mapped.count;
}

/*
 * Replaces the column that was written from `mark` on, if it is smaller under `mapping`. With a
 * bound, that is a grid to round the values to.
 */
static void try_mapping(struct encoder *encoder, const struct prof_writer *mark,
                        const struct prof_mapping *mapping, double bound)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_column *const column = &encoder->columns[encoder->index], first = *column;
    const size_t used = codec->used, size = first.length * sizeof *first.values;
    column->values = prof_take(codec, size);
    column->integers = prof_take(codec, size);
    if (bound > 0)
        prof_round_to_grid(codec, mapping, &first.field, column->values, first.values,
                           first.length);
    else
        memcpy(column->values, first.values, size);

    struct prof_writer rival = prof_writer_rival(encoder->writer);
    struct encoder second = *encoder;
    second.writer = &rival;
    encode_floats(&second, mapping);
    if (prof_keep_shorter(encoder->writer, mark, &rival)) {
        column->values = memcpy(first.values, column->values, size);
        column->integers = memcpy(first.integers, column->integers, size);
    } else {
        *column = first;
    }
    codec->used = used;
}

void prof_column_encode(struct prof_codec *codec, struct prof_writer *writer,
                        struct prof_column *columns, size_t index, struct prof_lags lags,
                        enum prof_loss loss)
{
    struct encoder encoder = {
        .codec = codec, .writer = writer, .columns = columns, .index = index, .lags = lags};
    const struct prof_column *const column = &columns[index];
    if (!prof_is_float(column)) {
        const size_t used = codec->used;
        probe_changes(&encoder);
        encode_integers(&encoder, (struct prof_finding){.relation.kind = PROF_RELATION_NONE}, NULL);
        codec->used = used;
        return;
    }
    const struct prof_writer mark = *writer;
    struct prof_mapping mapping = {.kind = PROF_MAPPING_RANK, .narrow = prof_is_narrow(column)};
    if (encode_floats(&encoder, NULL))
        try_mapping(&encoder, &mark, &mapping, 0);
    const bool may_round =
        loss == PROF_LOSS_ANYWHERE || (loss == PROF_LOSS_SPARING_RATES && !column->feeds_rate);
    if (may_round && column->field.bound > 0 &&
        prof_grid_for(column->field.bound, mapping.narrow, &mapping))
        try_mapping(&encoder, &mark, &mapping, column->field.bound);
}
