#include "filter/column/relation.h"

/* A clock with at most one uneven step in this many is not worth filling. */
#define RARE 16U

/* A source's array as a part sees it. */
static const uint64_t *at_places(struct prof_codec *codec, const struct prof_part *part,
                                 const uint64_t *whole)
{
    if (!part->places)
        return whole;
    uint64_t *const gathered = prof_take_words(codec, part->length);
    prof_gather(part, gathered, whole);
    return gathered;
}

static void predict_sum(struct prof_block *block, const struct prof_part *part,
                        const struct prof_relation *relation, uint64_t *out)
{
    struct prof_codec *const codec = block->codec;
    const size_t used = codec->used, length = part->length;
    for (unsigned term = 0; term < relation->term_count; term++) {
        const uint64_t *const in =
            at_places(codec, part, prof_integers_of(codec, block->coded[relation->sources[term]]));
        codec->kernels->add_term(out, term ? out : NULL, in, length, relation->factors[term],
                                 term + 1 == relation->term_count ? relation->shift : 0);
        codec->used = used;
    }
}

static void divide_by_steps(const struct prof_kernels *kernels, uint64_t *out,
                            const uint64_t *amounts, const uint64_t *clock, size_t length)
{
    /* The first row's interval is not in the block, and is most likely that of the second. */
    kernels->percent_rates(out, amounts, clock, clock + 1, 1);
    kernels->percent_rates(out + 1, amounts + 1, clock, clock + 1, length - 1);
}

void prof_predict_rates(struct prof_block *block, const struct prof_relation *relation,
                        struct prof_outline *outline, uint64_t *out)
{
    struct prof_codec *const codec = block->codec;
    const struct prof_kernels *const kernels = codec->kernels;
    struct prof_column *const source = block->coded[relation->sources[0]],
                              *const clock = block->coded[relation->sources[1]];
    const struct prof_outline *const ticks = &clock->value_outline, *const amounts =
                                                                        &source->value_outline;
    const size_t length = source->length;
    prof_outline_as(outline, PROF_OUTLINE_DENSE, length);
    if (ticks->kind != PROF_OUTLINE_RUNS || ticks->item_count > length / RARE) {
        divide_by_steps(kernels, out, prof_values_of(codec, source), prof_values_of(codec, clock),
                        length);
    } else if (ticks->item_count == 1 && amounts->kind != PROF_OUTLINE_DENSE) {
        prof_copy_outline(outline, amounts);
        kernels->steady_rates(out, source->values, ticks->slope, amounts->item_count);
    } else {
        kernels->steady_rates(out, prof_values_of(codec, source), ticks->slope, length);
        for (size_t run = 0; run + 1 < ticks->item_count; run++) {
            const size_t row = ticks->marks[run], first = row == 1 ? 0 : row;
            kernels->steady_rates(out + first, source->values + first,
                                  clock->values[run + 1] - clock->values[run] + ticks->slope,
                                  row + 1 - first);
        }
    }
}

uint64_t prof_evaluate(const struct prof_formula *formula, double x, double y)
{
    x = formula->scaling == PROF_SCALE_FIRST_OPERAND ? formula->scale * x : x;
    double result = formula->operation == PROF_OPERATION_ADD        ? x + y
                    : formula->operation == PROF_OPERATION_SUBTRACT ? x - y
                    : formula->operation == PROF_OPERATION_MULTIPLY ? x * y
                                                                    : x / y;
    result = formula->scaling == PROF_SCALE_RESULT ? formula->scale * result : result;
    if (formula->rounding != PROF_ROUND_NEAREST)
        result = formula->rounding == PROF_ROUND_DOWN ? floor(result) : ceil(result);
    return prof_bits_of(isfinite(result) ? result : 0.0);
}

static void predict_formula(struct prof_block *block, const struct prof_part *part,
                            const struct prof_relation *relation, uint64_t *out)
{
    const struct prof_formula formula = relation->formula;
    struct prof_column *sources[2] = {NULL, NULL};
    for (size_t i = 0; i < 2; i++) {
        if (formula.operands[i] != PROF_OPERAND_ONE) {
            sources[i] = block->coded[relation->sources[i]];
            prof_values_of(block->codec, sources[i]);
        }
    }
    for (size_t i = 0; i < part->length; i++) {
        const size_t place = part->places ? part->places[i] : i;
        const size_t previous =
            part->is_of_series ? block->series.previous[place] : place - (place > 0);
        out[i] = prof_evaluate(
            &formula,
            sources[0] ? prof_operand_at(sources[0], formula.operands[0], place, previous) : 1.0,
            sources[1] ? prof_operand_at(sources[1], formula.operands[1], place, previous) : 1.0);
    }
}

const uint64_t *prof_predict(struct prof_block *block, const struct prof_part *part,
                             const struct prof_relation *relation,
                             const struct prof_mapping *mapping)
{
    struct prof_codec *const codec = block->codec;
    if (prof_is_equality(relation))
        return at_places(codec, part, prof_integers_of(codec, block->coded[relation->sources[0]]));
    uint64_t *const out = prof_take_words(codec, part->length);
    const size_t used = codec->used;
    if (relation->kind == PROF_RELATION_LINEAR || relation->kind == PROF_RELATION_SUM) {
        predict_sum(block, part, relation, out);
        return out;
    }
    if (relation->kind == PROF_RELATION_FORMULA) {
        predict_formula(block, part, relation, out);
    } else {
        const uint64_t *const amounts =
            at_places(codec, part, prof_values_of(codec, block->coded[relation->sources[0]]));
        const uint64_t *const clock =
            at_places(codec, part, prof_values_of(codec, block->coded[relation->sources[1]]));
        divide_by_steps(codec->kernels, out, amounts, clock, part->length);
    }
    prof_invert(codec->kernels, mapping ? mapping : &prof_whole_numbers, out, out, part->length);
    codec->used = used;
    return out;
}

static void put_source(struct prof_writer *writer, const struct prof_block *block, size_t source)
{
    prof_put_golomb(writer, block->coded_count - 1 - source, 0);
}

static void put_formula(struct prof_writer *writer, const struct prof_block *block,
                        const struct prof_relation *relation)
{
    const struct prof_formula *const formula = &relation->formula;
    prof_put(writer, formula->operation, 2);
    for (size_t i = 0; i < 2; i++) {
        prof_put_golomb(writer, formula->operands[i], 0);
        if (formula->operands[i] != PROF_OPERAND_ONE)
            put_source(writer, block, relation->sources[i]);
    }
    prof_put_golomb(writer, formula->scaling, 0);
    if (formula->scaling != PROF_SCALE_NOTHING)
        prof_put(writer, prof_bits_of(formula->scale), 64);
    prof_put_golomb(writer, formula->rounding, 0);
}

void prof_put_relation(struct prof_writer *writer, const struct prof_block *block,
                       const struct prof_relation *relation)
{
    writer->needs_version_2 |= relation->kind > PROF_RELATION_RATE;
    prof_put_golomb(writer, relation->kind, 0);
    if (relation->kind == PROF_RELATION_RATE) {
        put_source(writer, block, relation->sources[0]);
        prof_put_golomb(writer, relation->sources[1], 0);
    } else if (relation->kind == PROF_RELATION_FORMULA) {
        put_formula(writer, block, relation);
    } else if (relation->kind != PROF_RELATION_NONE) {
        if (relation->kind == PROF_RELATION_SUM)
            prof_put_golomb(writer, relation->term_count - 2, 0);
        for (unsigned term = 0; term < relation->term_count; term++) {
            put_source(writer, block, relation->sources[term]);
            prof_put_signed(writer, relation->factors[term] - 1);
        }
        prof_put_golomb(writer, relation->shift, 0);
    }
}

/* What reading a relation needs to know. */
struct context {
    struct prof_reader *reader;
    const struct prof_block *block;
    const struct prof_column *column;
};

/* NULL unless there is such a column, of the right length. */
static const struct prof_column *find_source(const struct context *context, uint64_t index,
                                             uint32_t *source)
{
    *source = (uint32_t)index;
    const struct prof_column *const found =
        index < context->block->coded_count ? context->block->coded[index] : NULL;
    return found && found->length == context->column->length ? found : NULL;
}

static const struct prof_column *get_source(const struct context *context, uint32_t *source)
{
    return find_source(
        context, context->block->coded_count - 1 - prof_get_golomb(context->reader, 0), source);
}

static bool get_terms(const struct context *context, struct prof_relation *relation)
{
    relation->term_count = relation->kind == PROF_RELATION_SUM
                               ? 2 + prof_get_small(context->reader, PROF_MAX_TERMS - 2)
                               : 1;
    for (unsigned term = 0; term < relation->term_count; term++) {
        const struct prof_column *const source = get_source(context, &relation->sources[term]);
        if (!source || source->has_holes)
            return false;
        relation->factors[term] = prof_get_signed(context->reader) + 1;
    }
    relation->shift = prof_get_small(context->reader, 63);
    return true;
}

static bool get_rate(const struct context *context, struct prof_relation *relation)
{
    const struct prof_column *const source = get_source(context, &relation->sources[0]);
    const struct prof_column *const clock =
        find_source(context, prof_get_golomb(context->reader, 0), &relation->sources[1]);
    return source && clock && prof_is_double(context->column) && prof_is_double(source) &&
           !prof_is_float(clock);
}

static bool get_formula(const struct context *context, struct prof_relation *relation)
{
    struct prof_reader *const reader = context->reader;
    struct prof_formula *const formula = &relation->formula;
    formula->operation = (enum prof_operation)prof_get(reader, 2);
    for (size_t i = 0; i < 2; i++) {
        formula->operands[i] = (enum prof_operand)prof_get_small(reader, PROF_OPERAND_STEP);
        if (formula->operands[i] != PROF_OPERAND_ONE && !get_source(context, &relation->sources[i]))
            return false;
    }
    formula->scaling = (enum prof_formula_scaling)prof_get_small(reader, PROF_SCALE_RESULT);
    formula->scale =
        formula->scaling == PROF_SCALE_NOTHING ? 1 : prof_double_of(prof_get(reader, 64));
    formula->rounding = (enum prof_rounding)prof_get_small(reader, PROF_ROUND_UP);
    return true;
}

bool prof_get_relation(struct prof_reader *reader, const struct prof_block *block,
                       const struct prof_column *column, const struct prof_part *part,
                       struct prof_relation *relation)
{
    const struct context context = {reader, block, column};
    relation->kind = (enum prof_relation_kind)prof_get_small(reader, PROF_RELATION_FORMULA);
    reader->met_version_2 |= relation->kind > PROF_RELATION_RATE;
    if (relation->kind == PROF_RELATION_RATE)
        return get_rate(&context, relation) && part->length > 1;
    if (relation->kind == PROF_RELATION_FORMULA)
        return get_formula(&context, relation);
    return relation->kind == PROF_RELATION_NONE || get_terms(&context, relation);
}
