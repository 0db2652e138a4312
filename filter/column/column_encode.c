/*
 * Encoding a column. The searches propose a mapping and a relation from a few probed rows. This
 * file applies them to all rows, lists what they miss, and codes the column a second way wherever a
 * proposal is in doubt.
 */
#include "filter/column/column.h"

#include "filter/column/formula_search.h"
#include "filter/column/grid.h"
#include "filter/column/mapping_search.h"
#include "filter/sequence/copies.h"
#include "filter/sequence/estimate.h"
#include "filter/series/parts_search.h"
#include "filter/series/series_search.h"

/* Floats with at most one change in this many are mapped once for each run. */
#define RARE 8U
/* As shares of a column's values. */
#define MANY_MISSES 0.125
#define FEW_MISSES 0.001
#define FAST_PROBE_ROWS 12U
/* The searches for what version 2 added are worth their time only where so much is at stake. */
#define MIN_CHANGES_FOR_SEARCH 128U
#define MIN_STEP_BITS_FOR_SEARCH 3.0
/* The bits a value from which series may be the wrong idea. A key column is seldom a mistake. */
#define BITS_TO_DOUBT_A_PERIOD 0.25
#define BITS_TO_DOUBT_A_KEY 1.5

/* What all of a block's columns share. */
struct context {
    struct prof_block *block;
    struct prof_lags lags;
    enum prof_loss loss;
    uint32_t period;
    bool has_written_labels;
    double promised_bits;
};

struct encoder {
    struct context *context;
    struct prof_codec *codec;
    struct prof_writer *writer;
    struct prof_part part;
    struct prof_column *column; /* The whole, or one that has only the part's places. */
    struct prof_lags lags;
    struct prof_changes changes; /* Of the values. Only a plain column's are known. */
    struct prof_probe probe;     /* In the whole column. */
};

/* What the probe suggests for a column of floats. */
struct proposal {
    struct prof_mapping mapping;
    struct prof_finding rate;
    double saved_bits; /* On each value, by a mapping of version 2. */
    bool is_final;     /* The mapping is not to be refined. */
    bool is_grid;      /* The values are to be rounded to it first. */
    bool omits_misses; /* What it misses becomes holes, and needs no corrections. */
};

/* A column's floats under a mapping. */
struct mapped {
    struct prof_mapping mapping;
    size_t count;             /* Without the holes. */
    const uint64_t *patterns; /* Likewise, and narrow if the mapping is. */
    uint64_t *rebuilt;        /* What the mapping makes of the column's integers. */
    size_t miss_count;
    uint32_t *misses;
    size_t hole_count;
    uint32_t *holes;
};

size_t prof_column_encoder_space(size_t length)
{
    /*
     * Five for the changes, the series' owners and a part; two for a trial; five for the mapped
     * floats; three for a relation, and four for the members by age.
     */
    const size_t coding = 19 * (length * sizeof(uint64_t) + 2 * PROF_PIECE_OVERHEAD);
    return PROF_MAX(coding, prof_series_search_space(length));
}

static void probe_changes(struct encoder *encoder)
{
    struct prof_column *const column = encoder->column;
    encoder->changes = prof_find_changes(encoder->codec, column->values, column->length);
    struct prof_probe *const probe = &encoder->probe;
    probe->column = column;
    probe->changes = column->changes = encoder->changes.count;
    probe->count =
        PROF_MIN(column->changes, encoder->codec->is_fast ? FAST_PROBE_ROWS : PROF_MAX_PROBE_ROWS);
    encoder->codec->kernels->spread_over_marks(probe->befores, probe->count, encoder->changes.marks,
                                               column->changes);
    for (size_t i = 0; i < probe->count; i++)
        probe->places[i] = probe->befores[i] + 1;
}

/* Probes a part for changes within its series. */
static void probe_series(struct prof_probe *probe, const struct prof_series *series,
                         const struct prof_part *part)
{
    probe->previous = series->previous;
    probe->count = 0;
    size_t tries = 0;
    for (; tries < PROF_MIN(3 * PROF_MAX_PROBE_ROWS, part->length) &&
           probe->count < PROF_MAX_PROBE_ROWS;
         tries++) {
        const size_t i = prof_sample_position(tries + 1, part->length),
                     place = part->places ? part->places[i] : i;
        probe->places[probe->count] = (uint32_t)place;
        probe->befores[probe->count] = series->previous[place];
        probe->count +=
            probe->column->values[place] != probe->column->values[series->previous[place]];
    }
    probe->changes = part->length * probe->count / PROF_MAX(tries, 1);
    probe->is_partial = probe->changes * 8 < part->length * 7;
}

/* Sets the probe's integers. `mapping` is NULL unless the column is of floats. */
static void map_probe(const struct prof_kernels *kernels, struct prof_probe *probe,
                      const struct prof_mapping *mapping)
{
    uint64_t both[2 * PROF_MAX_PROBE_ROWS];
    const size_t count = probe->count;
    for (size_t i = 0; i < count; i++) {
        both[i] = probe->column->values[probe->places[i]];
        both[count + i] = probe->column->values[probe->befores[i]];
    }
    if (mapping && count > 0)
        (mapping->widened ? prof_invert : prof_map_to_integers)(kernels, mapping, both, both,
                                                                2 * count);
    for (size_t i = 0; i < count; i++) {
        probe->integers[i] = both[i];
        probe->steps[i] = both[i] - both[count + i];
    }
    probe->mapping = mapping;
}

static bool is_worth_a_search(const struct encoder *encoder)
{
    return encoder->codec->allows_version_2 && !encoder->codec->is_fast &&
           encoder->probe.changes >= MIN_CHANGES_FOR_SEARCH;
}

static struct prof_finding find_relation(struct encoder *encoder,
                                         const struct prof_mapping *mapping)
{
    const struct prof_block *const block = encoder->context->block;
    struct prof_probe *const probe = &encoder->probe;
    if (block->coded_count == 0 || probe->count == 0)
        return (struct prof_finding){.relation.kind = PROF_RELATION_NONE};
    map_probe(encoder->codec->kernels, probe, mapping);
    struct prof_finding best = prof_find_linear(block, probe);
    const double plain_bits = best.left_bits;
    if (!best.exact && is_worth_a_search(encoder) &&
        plain_bits > MIN_STEP_BITS_FOR_SEARCH * (double)probe->count) {
        prof_find_sum(block, probe, &best);
        prof_find_formula(encoder->codec->kernels, block->coded, block->coded_count, probe, &best);
        encoder->context->promised_bits +=
            (plain_bits - best.left_bits) / (double)probe->count * (double)probe->changes;
    }
    return best;
}

static void encode_related(const struct encoder *encoder, struct prof_writer *writer,
                           const struct prof_relation *relation, const struct prof_mapping *mapping)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_block *const block = encoder->context->block;
    const struct prof_column *const column = encoder->column;
    const size_t used = codec->used;
    struct prof_sequence left = {.values = column->integers,
                                 .count = column->length,
                                 .lags = encoder->lags,
                                 .changes = encoder->changes};
    if (relation->kind != PROF_RELATION_NONE) {
        uint64_t *const differences = prof_take_words(codec, column->length);
        codec->kernels->subtract(differences, column->integers,
                                 prof_predict(block, &encoder->part, relation, mapping),
                                 column->length);
        left.values = differences;
        left.changes.marks = NULL;
    }
    prof_put_relation(writer, block, relation);
    prof_members_encode(codec, writer, &block->series, &encoder->part, left);
    codec->used = used;
}

static void encode_integers(struct encoder *encoder, struct prof_finding finding,
                            const struct prof_mapping *mapping)
{
    if (finding.relation.kind == PROF_RELATION_NONE)
        finding = find_relation(encoder, mapping);
    const struct prof_writer mark = *encoder->writer;
    encode_related(encoder, encoder->writer, &finding.relation, mapping);
    /* The fast level trusts the probe, unless the relation may have hidden the column's repeats. */
    if (finding.relation.kind != PROF_RELATION_NONE && !finding.exact &&
        (!encoder->codec->is_fast ||
         prof_stretches_recur(encoder->column->integers, encoder->column->length))) {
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

/* Maps only the last value of each run. Fails unless all are hit. */
static bool map_runs(const struct encoder *encoder, const struct mapped *mapped)
{
    const struct prof_kernels *const kernels = encoder->codec->kernels;
    const size_t runs = encoder->changes.count + 1, length = encoder->column->length;
    if (!encoder->changes.marks || mapped->count < length || runs > length / RARE)
        return false;
    const size_t used = encoder->codec->used;
    uint32_t *const ends = mapped->misses;
    memcpy(ends, prof_list_changes(encoder->codec, encoder->changes), (runs - 1) * sizeof *ends);
    encoder->codec->used = used;
    uint64_t *const patterns = mapped->rebuilt, *const integers = patterns + runs,
                    *const rebuilt = integers + runs;
    for (size_t i = 0; i < runs; i++) {
        ends[i] = i + 1 < runs ? ends[i] + 1 : (uint32_t)length;
        patterns[i] = mapped->patterns[ends[i] - 1];
    }
    prof_map_to_integers(kernels, &mapped->mapping, integers, patterns, runs);
    prof_map_to_floats(kernels, &mapped->mapping, rebuilt, integers, runs);
    if (memcmp(patterns, rebuilt, runs * sizeof *patterns) != 0)
        return false;
    kernels->fill_runs(encoder->column->integers, integers, ends, 0, length);
    return true;
}

static void map_column(const struct encoder *encoder, struct mapped *mapped)
{
    const struct prof_kernels *const kernels = encoder->codec->kernels;
    mapped->miss_count = 0;
    if (map_runs(encoder, mapped))
        return;
    prof_map_to_integers(kernels, &mapped->mapping, encoder->column->integers, mapped->patterns,
                         mapped->count);
    if (mapped->mapping.kind != PROF_MAPPING_RANK)
        find_misses(kernels, encoder->column->integers, mapped);
}

#define MAX_SAMPLE (PROF_MAX_PROBE_ROWS + 1)

/* Takes the probed values, and some that a first mapping missed. Returns how many. */
static size_t sample_floats(const struct encoder *encoder, const uint32_t *misses,
                            size_t miss_count, uint64_t *sample)
{
    const struct prof_probe *const probe = &encoder->probe;
    const uint64_t *const values = encoder->column->values, *const whole = probe->column->values;
    size_t size = 0;
    sample[size++] = values[0];
    for (size_t i = 0; i < probe->count; i += 2)
        sample[size++] = whole[probe->places[i]];
    const size_t taken = PROF_MIN(miss_count, PROF_MAX_PROBE_ROWS / 4);
    for (size_t i = 0; i < taken; i++)
        sample[size++] = values[misses[i * miss_count / taken]];
    /* Half of the changes in a column of spikes are returns to 0. Take the spike instead. */
    for (size_t i = 0; i < probe->count && size < MAX_SAMPLE; i += 2)
        if (whole[probe->places[i]] == 0)
            sample[size++] = whole[probe->befores[i]];
    /* Series that stand still have no changes to probe. */
    for (size_t i = 1; probe->previous && size < MAX_SAMPLE / 2; i++)
        sample[size++] = values[prof_sample_position(i, encoder->column->length)];
    return size;
}

static struct prof_finding find_rate(const struct encoder *encoder)
{
    const struct prof_block *const block = encoder->context->block;
    /* A rate takes its intervals from one place to the next. */
    if (encoder->part.is_of_series && !encoder->part.by_series)
        return (struct prof_finding){.relation.kind = PROF_RELATION_NONE};
    const struct prof_finding rate = prof_find_rate(block, &encoder->probe);
    if (rate.relation.kind != PROF_RELATION_NONE)
        block->coded[rate.relation.sources[0]]->feeds_rate = true;
    return rate;
}

static struct proposal propose(const struct encoder *encoder)
{
    const bool narrow = prof_is_narrow(encoder->column);
    struct proposal proposal = {.mapping = {.kind = PROF_MAPPING_RANK, .narrow = narrow},
                                .rate = find_rate(encoder)};
    if (proposal.rate.exact)
        return proposal;
    uint64_t sample[MAX_SAMPLE];
    const size_t size = sample_floats(encoder, NULL, 0, sample);
    proposal.mapping = prof_find_mapping(sample, size, narrow);
    if (is_worth_a_search(encoder) && proposal.rate.relation.kind == PROF_RELATION_NONE)
        proposal.saved_bits =
            prof_improve_mapping(encoder->codec->kernels, sample, size, &proposal.mapping);
    return proposal;
}

/* A sample can overlook the few values that need a finer mapping. */
static void refine_mapping(const struct encoder *encoder, struct mapped *mapped)
{
    uint64_t sample[MAX_SAMPLE];
    const size_t size = sample_floats(encoder, mapped->misses, mapped->miss_count, sample);
    struct prof_mapping finer = prof_find_mapping(sample, size, prof_is_narrow(encoder->column));
    if (prof_is_of_version_2(&mapped->mapping) &&
        prof_improve_mapping(encoder->codec->kernels, sample, size, &finer) == 0)
        return;
    const bool same = finer.kind == mapped->mapping.kind &&
                      finer.exponent == mapped->mapping.exponent &&
                      finer.denominator == mapped->mapping.denominator;
    if (!same && finer.kind != PROF_MAPPING_RANK && finer.widened == mapped->mapping.widened) {
        mapped->mapping = finer;
        map_column(encoder, mapped);
    }
}

/*
 * Only a value that the mapping missed can be a hole, so only those are looked at. RANK misses
 * nothing, but its NaNs are still better taken out, since each makes a huge step away from its
 * neighbours and another back. So if the probe met one, every row is listed as missed.
 */
static void list_all_rows_if_holed(const struct encoder *encoder, struct mapped *mapped)
{
    const struct prof_probe *const probe = &encoder->probe;
    if (prof_find_holes(&mapped->mapping, probe->column->values, probe->places, probe->count,
                        mapped->misses) > 0)
        for (; mapped->miss_count < mapped->count; mapped->miss_count++)
            mapped->misses[mapped->miss_count] = (uint32_t)mapped->miss_count;
}

static void close_holes(const struct encoder *encoder, struct mapped *mapped, bool omits_misses)
{
    const size_t length = mapped->count;
    if (mapped->mapping.kind == PROF_MAPPING_RANK)
        list_all_rows_if_holed(encoder, mapped);
    mapped->hole_count = prof_find_holes(&mapped->mapping, mapped->patterns, mapped->misses,
                                         mapped->miss_count, mapped->holes);
    if (omits_misses) {
        mapped->hole_count = mapped->miss_count;
        memcpy(mapped->holes, mapped->misses, mapped->miss_count * sizeof *mapped->holes);
    }
    if (mapped->mapping.kind == PROF_MAPPING_RANK)
        mapped->miss_count = 0;
    if (mapped->hole_count == 0)
        return;
    uint64_t *const kept = prof_take_words(encoder->codec, length);
    mapped->holes[mapped->hole_count] = (uint32_t)length;
    for (size_t i = 0, start = 0; i <= mapped->hole_count; start = mapped->holes[i++] + (size_t)1)
        memcpy(kept + start - i, mapped->patterns + start,
               (mapped->holes[i] - start) * sizeof *kept);
    mapped->count = length - mapped->hole_count;
    mapped->patterns = kept;
    map_column(encoder, mapped);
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
    const struct prof_kernels *const kernels = encoder->codec->kernels;
    uint64_t *const ranks = prof_take_words(encoder->codec, mapped->count);
    kernels->reorder(ranks, mapped->patterns, mapped->count, mapped->mapping.narrow);
    kernels->reorder(mapped->rebuilt, mapped->rebuilt, mapped->count, mapped->mapping.narrow);
    kernels->subtract(mapped->rebuilt, ranks, mapped->rebuilt, mapped->count);
    prof_sequence_encode(encoder->codec, encoder->writer,
                         (struct prof_sequence){.values = mapped->rebuilt, .count = mapped->count});
}

/* Returns the share of the values that the mapping should have hit, and missed. */
static double encode_floats(struct encoder *encoder, const struct proposal *proposal)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_column *const column = encoder->column;
    const size_t used = codec->used, length = column->length;
    struct mapped mapped = {
        .mapping = proposal->mapping, .count = length, .patterns = column->values};
    mapped.rebuilt = prof_take_words(codec, length);
    mapped.misses = prof_take_positions(codec, length + PROF_MAX_PROBE_ROWS);
    mapped.holes = prof_take_positions(codec, length + 1);
    if (mapped.mapping.widened) {
        uint64_t *const narrowed = prof_take_words(codec, length);
        prof_narrow(narrowed, column->values, length);
        mapped.patterns = narrowed;
    }
    map_column(encoder, &mapped);
    if (!proposal->is_final && mapped.miss_count > 0)
        refine_mapping(encoder, &mapped);
    close_holes(encoder, &mapped, proposal->omits_misses);
    if (!codec->is_fast)
        try_total(codec->kernels, column->integers, &mapped);

    column->has_holes = mapped.hole_count > 0;
    prof_put_mapping(encoder->writer, &mapped.mapping);
    prof_put(encoder->writer, column->has_holes, 1);
    if (column->has_holes) {
        prof_patches_encode(codec, encoder->writer, column->values, mapped.holes,
                            mapped.hole_count);
        const struct prof_part rest =
            prof_part_without(codec, &encoder->part, mapped.holes, mapped.hole_count);
        prof_members_encode(
            codec, encoder->writer, &encoder->context->block->series, &rest,
            (struct prof_sequence){.values = column->integers, .count = mapped.count});
    } else {
        /* The integers change in the same rows as the values, but only if they give them alone. */
        const struct prof_changes changes = encoder->changes;
        if (mapped.miss_count > 0 || mapped.mapping.kind == PROF_MAPPING_TOTAL)
            encoder->changes.marks = NULL;
        encode_integers(encoder, proposal->rate, &mapped.mapping);
        encoder->changes = changes;
    }
    if (mapped.mapping.kind != PROF_MAPPING_RANK)
        encode_corrections(encoder, &mapped);
    codec->used = used;
    const size_t doubtful_holes = prof_is_of_version_2(&mapped.mapping) ? mapped.hole_count : 0;
    return (double)(mapped.miss_count + doubtful_holes) / (double)PROF_MAX(mapped.count, 1);
}

/* Replaces what was written from `mark` on, if the proposal does better. Returns its misses. */
static double try_proposal(const struct encoder *encoder, const struct prof_writer *mark,
                           struct proposal proposal)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_column *const column = encoder->column, first = *column;
    const size_t used = codec->used, size = first.length * sizeof *first.values;
    struct prof_writer rival = prof_writer_rival(encoder->writer);
    struct encoder second = *encoder;
    second.writer = &rival;
    column->integers = prof_take(codec, size);
    if (proposal.is_grid) {
        column->values = prof_take(codec, size);
        prof_round_to_grid(codec->kernels, &proposal.mapping, &first.field, column->values,
                           first.values, first.length);
        if (!encoder->part.is_of_series)
            probe_changes(&second);
    }
    proposal.rate = find_rate(&second);
    const double missed = encode_floats(&second, &proposal);
    if (prof_keep_shorter(encoder->writer, mark, &rival)) {
        column->values = memmove(first.values, column->values, size);
        column->integers = memcpy(first.integers, column->integers, size);
    } else {
        *column = first;
    }
    codec->used = used;
    return missed;
}

static bool propose_grid(const struct prof_column *column, struct proposal *grid)
{
    *grid = (struct proposal){.is_final = true, .is_grid = true};
    return prof_is_float(column) && column->field.bound > 0 &&
           prof_grid_for(column->field.bound, prof_is_narrow(column), &grid->mapping);
}

/* If the proposal is a grid, the values are on it already. */
static void encode_float_part(struct encoder *encoder, const struct proposal *proposal)
{
    const struct prof_column *const column = encoder->column;
    const struct prof_writer mark = *encoder->writer;
    const struct proposal ranks = {
        .mapping = {.kind = PROF_MAPPING_RANK, .narrow = prof_is_narrow(column)}, .is_final = true};
    double missed = encode_floats(encoder, proposal);
    /* With many misses, what the sample promised is in doubt. */
    if (missed > MANY_MISSES && !proposal->is_grid)
        try_proposal(encoder, &mark, ranks);
    else
        encoder->context->promised_bits += proposal->saved_bits * (double)encoder->probe.changes;

    const enum prof_loss loss = encoder->context->loss;
    const bool spares = loss == PROF_LOSS_SPARING_RATES && encoder->probe.column->feeds_rate;
    struct proposal grid;
    if (loss == PROF_LOSS_NONE || spares || !propose_grid(column, &grid))
        return;
    if (!proposal->is_grid)
        missed = try_proposal(encoder, &mark, grid);
    /* A grid misses markers. Scattered ones are best taken out, but whole regions keep the lags. */
    grid.omits_misses = true;
    if (missed > FEW_MISSES)
        try_proposal(encoder, &mark, grid);
}

static void encode_part(struct encoder encoder, const struct prof_part *part,
                        struct prof_column *whole)
{
    encoder.part = *part;
    struct prof_column gathered = {.field = whole->field};
    if (part->places) {
        prof_take_column(encoder.codec, &gathered, part->length);
        prof_gather(part, gathered.values, whole->values);
        encoder.column = &gathered;
    }
    encoder.changes.marks = NULL;
    encoder.lags = (struct prof_lags){{0}};
    probe_series(&encoder.probe, &encoder.context->block->series, part);
    prof_put(encoder.writer, part->by_series, 1);
    prof_put_golomb(encoder.writer, part->differences, 0);
    if (!prof_is_float(whole)) {
        encode_integers(&encoder, (struct prof_finding){.relation.kind = PROF_RELATION_NONE}, NULL);
        return;
    }
    struct proposal proposal;
    if (encoder.context->loss != PROF_LOSS_EVERYWHERE || !propose_grid(whole, &proposal))
        proposal = propose(&encoder);
    encode_float_part(&encoder, &proposal);
    if (part->places) {
        whole->has_holes |= gathered.has_holes;
        prof_scatter(part, whole->integers, gathered.integers);
        prof_scatter(part, whole->values, gathered.values);
    }
}

static void put_prefix(struct prof_writer *writer, enum prof_prefix prefix)
{
    prof_put(writer, prefix, PROF_PREFIX_BITS);
    writer->needs_version_2 = true;
}

/* Writes nothing, and fails, unless series promise to do better. `mapping` is a float column's. */
static bool encode_by_series(struct encoder *encoder, const struct prof_mapping *mapping)
{
    struct prof_codec *const codec = encoder->codec;
    struct prof_writer *const writer = encoder->writer;
    struct context *const context = encoder->context;
    const struct prof_series *const series = &context->block->series;
    struct prof_column *const column = encoder->column;
    if (series->length != column->length || column->changes <= series->count)
        return false;
    map_probe(codec->kernels, &encoder->probe, mapping);
    if (prof_find_linear(context->block, &encoder->probe).exact)
        return false;
    if (mapping)
        (mapping->widened ? prof_invert : prof_map_to_integers)(
            codec->kernels, mapping, column->integers, column->values, column->length);
    struct prof_parts_plan plan;
    if (!prof_plan_parts(codec, series, column, &plan))
        return false;
    /* Steps over a period, and nothing more, are within version 1. */
    if (context->period && plan.count == 1 && !plan.by_series && plan.differences[0] == 1)
        return false;

    const uint64_t start = prof_bits_written(writer);
    put_prefix(writer, PROF_PREFIX_SERIES);
    prof_put(writer, !context->has_written_labels, 1);
    if (!context->has_written_labels)
        prof_labels_encode(codec, writer, series, (uint32_t)series->count);
    context->has_written_labels = true;
    prof_put_number(writer, plan.count - 1);
    if (plan.count > 1)
        prof_sequence_encode(codec, writer,
                             (struct prof_sequence){.values = plan.owners, .count = series->count});
    context->promised_bits += plan.saved_bits - (double)(prof_bits_written(writer) - start);
    for (size_t i = 0, used = codec->used; i < plan.count; i++, codec->used = used) {
        struct prof_part part = {.by_series = plan.by_series, .differences = plan.differences[i]};
        prof_list_places(codec, series, plan.owners, i, &part);
        encode_part(*encoder, &part, column);
    }
    return true;
}

/* `proposal` is NULL unless the column is of floats. */
static void encode_plainly(struct encoder *encoder, const struct proposal *proposal)
{
    if (proposal)
        encode_float_part(encoder, proposal);
    else
        encode_integers(encoder, (struct prof_finding){.relation.kind = PROF_RELATION_NONE}, NULL);
}

/*
 * Stretches that come again look like series in a sample, but sorting the values by series tears
 * them apart. So a column that has some, and is still large by series, is coded plainly as well.
 */
static void encode_values(struct encoder *encoder, const struct proposal *proposal)
{
    struct context *const context = encoder->context, before = *context;
    struct prof_column *const column = encoder->column;
    const struct prof_writer mark = *encoder->writer;
    if ((proposal && proposal->rate.exact) ||
        !encode_by_series(encoder, proposal ? &proposal->mapping : NULL)) {
        encode_plainly(encoder, proposal);
        return;
    }
    const double bits = (double)(prof_bits_written(encoder->writer) - prof_bits_written(&mark));
    const double doubtful_bits = context->period ? BITS_TO_DOUBT_A_PERIOD : BITS_TO_DOUBT_A_KEY;
    if (bits < doubtful_bits * (double)column->length ||
        !(encoder->codec->is_small || prof_stretches_recur(column->values, column->length)))
        return;
    const struct prof_column by_series = *column;
    const size_t size = column->length * sizeof *column->values;
    const double promised_bits = context->promised_bits;
    struct prof_writer rival = prof_writer_rival(encoder->writer);
    struct encoder plain = *encoder;
    plain.writer = &rival;
    /* Where loss is allowed, either coding may round the values. */
    if (proposal) {
        column->values = memcpy(prof_take(encoder->codec, size), by_series.values, size);
        column->integers = prof_take(encoder->codec, size);
        probe_changes(&plain);
    }
    encode_plainly(&plain, proposal);
    if (prof_keep_shorter(encoder->writer, &mark, &rival)) {
        column->values = memmove(by_series.values, column->values, size);
        column->integers = memmove(by_series.integers, column->integers, size);
        context->has_written_labels = before.has_written_labels;
        context->promised_bits += before.promised_bits - promised_bits;
    } else {
        *column = by_series;
        context->promised_bits = promised_bits;
    }
}

/* Whether floats that no mapping shortens follow from a column that comes after them. */
static bool follows_from_later(const struct encoder *encoder, const struct proposal *proposal)
{
    const struct prof_block *const block = encoder->context->block;
    const struct prof_column *const column = encoder->column;
    if (!is_worth_a_search(encoder) || proposal->mapping.kind == PROF_MAPPING_STEP ||
        proposal->rate.relation.kind != PROF_RELATION_NONE ||
        (proposal->mapping.kind == PROF_MAPPING_DECIMAL && proposal->mapping.exponent < 4))
        return false;
    struct prof_column *candidates[PROF_MAX_DISTANCE];
    size_t count = 0, earlier = 0;
    const size_t index = (size_t)(column - block->columns), reach = PROF_MAX_DISTANCE / 2;
    for (size_t i = index > reach ? index - reach : 0;
         i < PROF_MIN(index + reach, block->column_count); i++) {
        candidates[count] = &block->columns[i];
        count += i != index && !block->columns[i].is_put_off;
        earlier = i < index ? count : earlier;
    }
    if (count == earlier)
        return false;
    struct prof_probe probe = encoder->probe;
    if (block->series.length == column->length)
        probe_series(&probe, &block->series, &(struct prof_part){.length = column->length});
    map_probe(encoder->codec->kernels, &probe, &proposal->mapping);
    struct prof_finding best = {.relation.kind = PROF_RELATION_NONE};
    for (size_t i = 0; i < probe.count; i++)
        best.left_bits += prof_signed_length(probe.steps[i]) / 2.0;
    prof_find_formula(encoder->codec->kernels, candidates, count, &probe, &best);
    return best.relation.kind == PROF_RELATION_FORMULA &&
           PROF_MAX(best.relation.sources[0], best.relation.sources[1]) >= earlier;
}

static void encode_column(struct context *context, struct prof_writer *writer,
                          struct prof_column *column)
{
    struct prof_block *const block = context->block;
    struct prof_codec *const codec = block->codec;
    const size_t used = codec->used;
    const uint64_t start = prof_bits_written(writer);
    codec->columns_to_come = block->column_count - block->coded_count - 1;
    struct encoder encoder = {.context = context,
                              .codec = codec,
                              .writer = writer,
                              .part.length = column->length,
                              .column = column,
                              .lags = context->lags};
    struct proposal proposal;
    const bool is_rounded =
        context->loss == PROF_LOSS_EVERYWHERE && propose_grid(column, &proposal);
    if (is_rounded)
        prof_round_to_grid(codec->kernels, &proposal.mapping, &column->field, column->values,
                           column->values, column->length);
    probe_changes(&encoder);
    if (prof_is_float(column)) {
        if (!is_rounded)
            proposal = propose(&encoder);
        if (!column->is_put_off && follows_from_later(&encoder, &proposal)) {
            put_prefix(writer, PROF_PREFIX_PUT_OFF);
            column->is_put_off = true;
            codec->used = used;
            return;
        }
    }
    encode_values(&encoder, prof_is_float(column) ? &proposal : NULL);
    codec->used = used;
    if (prof_is_text(column))
        prof_strings_encode(codec, writer, &column->strings);
    block->coded[block->coded_count++] = column;
    codec->bits_in_columns += prof_bits_written(writer) - start;
}

double prof_columns_encode(struct prof_block *block, struct prof_writer *writer,
                           struct prof_lags lags, enum prof_loss loss)
{
    struct context context = {.block = block, .lags = lags, .loss = loss};
    struct prof_column *const end = block->columns + block->column_count;
    block->coded_count = block->series.length = 0;
    for (struct prof_column *column = block->columns; column < end; column++) {
        column->has_holes = column->is_put_off = false;
        /* Until its turn comes, any column may be one that changes. */
        column->changes = column->length;
    }
    /* An array's lags already say where its series are. */
    if (!lags.lags[0])
        context.lags.lags[0] = context.period = prof_find_series(block);
    for (struct prof_column *column = block->columns; column < end; column++)
        encode_column(&context, writer, column);
    for (struct prof_column *column = block->columns; column < end; column++)
        if (column->is_put_off)
            encode_column(&context, writer, column);
    return context.promised_bits;
}
