/* Decoding a column: the steps of column.h in reverse, with nothing to choose. */
#include "filter/column/column.h"

#include "filter/column/floats.h"
#include "filter/column/relation.h"

size_t prof_column_decoder_space(size_t length)
{
    /*
     * The series' owners, four arrays for a part, two for holes, and four for its members by age.
     * Predictions and corrections come when those four are free again.
     */
    return 11 * (length * sizeof(uint64_t) + 2 * PROF_PIECE_OVERHEAD);
}

const uint64_t *prof_values_of(struct prof_codec *codec, struct prof_column *column)
{
    prof_fill_outline(codec, &column->value_outline, column->values, column->length);
    return column->values;
}

static struct prof_outline *integer_outline(struct prof_column *column)
{
    return prof_is_float(column) ? &column->integer_outline : &column->value_outline;
}

const uint64_t *prof_integers_of(struct prof_codec *codec, struct prof_column *column)
{
    if (column->lacks_ranks)
        codec->kernels->reorder(column->integers, prof_values_of(codec, column), column->length,
                                false);
    else
        prof_fill_outline(codec, integer_outline(column), column->integers, column->length);
    column->lacks_ranks = false;
    return column->integers;
}

struct decoder {
    struct prof_block *block;
    struct prof_reader *reader;
    const struct prof_column *whole;
    struct prof_part part;
    struct prof_column *column; /* The whole, or one that has only the part's places. */
};

/* Spares the passes over a column that follows from others exactly. Returns whether it is one. */
static bool follows_exactly(const struct decoder *decoder, const struct prof_relation *relation,
                            const struct prof_mapping *mapping)
{
    struct prof_column *const column = decoder->column;
    struct prof_outline *const outline = integer_outline(column);
    if (decoder->part.is_of_series || !prof_is_constant(outline))
        return false;
    const uint64_t offset = column->integers[0];
    if (relation->kind == PROF_RELATION_RATE && offset == 0 && mapping &&
        mapping->kind == PROF_MAPPING_RANK && !mapping->narrow) {
        prof_predict_rates(decoder->block, relation, &column->value_outline, column->values);
        prof_outline_as(outline, PROF_OUTLINE_DENSE, column->length);
        column->lacks_ranks = true;
        return true;
    }
    struct prof_column *const source =
        prof_is_equality(relation) ? decoder->block->coded[relation->sources[0]] : NULL;
    if (!source || source->lacks_ranks)
        return false;
    prof_copy_outline(outline, integer_outline(source));
    decoder->block->codec->kernels->multiply_add(column->integers, source->integers,
                                                 outline->item_count, 1, offset);
    return true;
}

static bool decode_integers(const struct decoder *decoder, const struct prof_mapping *mapping)
{
    struct prof_block *const block = decoder->block;
    struct prof_column *const column = decoder->column;
    struct prof_relation relation;
    if (!prof_get_relation(decoder->reader, block, decoder->whole, &decoder->part, &relation) ||
        !prof_members_decode(block->codec, decoder->reader, &block->series, &decoder->part,
                             integer_outline(column), column->integers))
        return false;
    if (relation.kind == PROF_RELATION_NONE || follows_exactly(decoder, &relation, mapping))
        return true;
    const size_t used = block->codec->used;
    const uint64_t *const left = prof_integers_of(block->codec, column);
    block->codec->kernels->add(column->integers, left,
                               prof_predict(block, &decoder->part, &relation, mapping),
                               column->length);
    block->codec->used = used;
    return true;
}

static bool correct(struct prof_codec *codec, struct prof_reader *reader, uint64_t *patterns,
                    size_t count, bool narrow)
{
    struct prof_outline outline = {.marks = prof_take_positions(codec, count)};
    uint64_t *const corrections = prof_take_words(codec, count);
    if (!prof_outline_decode(codec, reader, &outline, corrections, count))
        return false;
    codec->kernels->reorder(patterns, patterns, count, narrow);
    prof_add_outline(codec, patterns, &outline, corrections, count);
    codec->kernels->reorder(patterns, patterns, count, narrow);
    return true;
}

/* Spreads the first values over the whole length, around the holes. */
static void open_holes(uint64_t *values, size_t length, const struct prof_patches *holes)
{
    for (size_t i = holes->count, end = length; i-- > 0;) {
        const size_t position = holes->positions[i];
        memmove(values + position + 1, values + position - i,
                (end - position - 1) * sizeof *values);
        values[position] = holes->values[i];
        end = position;
    }
}

static bool decode_around_holes(const struct decoder *decoder, struct prof_patches *holes)
{
    struct prof_codec *const codec = decoder->block->codec;
    struct prof_column *const column = decoder->column;
    if (!prof_patches_decode(codec, decoder->reader, column->length, holes))
        return false;
    const struct prof_part rest =
        prof_part_without(codec, &decoder->part, holes->positions, holes->count);
    return prof_members_decode(codec, decoder->reader, &decoder->block->series, &rest,
                               &column->integer_outline, column->integers);
}

static bool decode_floats(const struct decoder *decoder)
{
    struct prof_codec *const codec = decoder->block->codec;
    struct prof_reader *const reader = decoder->reader;
    struct prof_column *const column = decoder->column;
    struct prof_mapping mapping;
    if (!prof_get_mapping(reader, prof_is_narrow(column), &mapping))
        return false;
    struct prof_patches holes = {0};
    column->has_holes = prof_get(reader, 1);
    if (column->has_holes ? !decode_around_holes(decoder, &holes)
                          : !decode_integers(decoder, &mapping))
        return false;
    if (column->lacks_ranks)
        return true;

    /* An outline's items can be mapped for its members, if equal integers give equal values. */
    const bool has_corrections = mapping.kind != PROF_MAPPING_RANK && prof_get(reader, 1);
    struct prof_outline *const outline = &column->integer_outline;
    if (has_corrections || column->has_holes || mapping.kind == PROF_MAPPING_TOTAL ||
        outline->slope)
        prof_fill_outline(codec, outline, column->integers, column->length - holes.count);
    prof_map_to_floats(codec->kernels, &mapping, column->values, column->integers,
                       outline->item_count);
    if (has_corrections &&
        !correct(codec, reader, column->values, outline->item_count, mapping.narrow))
        return false;
    if (mapping.widened)
        prof_widen(column->values, outline->item_count);
    open_holes(column->values, column->length, &holes);
    column->value_outline = *outline;
    column->value_outline.item_count += holes.count;
    return true;
}

static bool decode_part(const struct decoder *decoder)
{
    return prof_is_float(decoder->column) ? decode_floats(decoder) : decode_integers(decoder, NULL);
}

static bool decode_into_places(struct decoder decoder, struct prof_column *whole)
{
    struct prof_codec *const codec = decoder.block->codec;
    struct prof_column gathered = {.field = whole->field};
    prof_take_column(codec, &gathered, decoder.part.length);
    decoder.column = &gathered;
    if (!decode_part(&decoder))
        return false;
    whole->has_holes |= gathered.has_holes;
    prof_scatter(&decoder.part, whole->values, prof_values_of(codec, &gathered));
    /* Only a later column can ask for the integers. */
    const bool is_last = decoder.block->coded_count + 1 == decoder.block->column_count;
    if (prof_is_float(whole) && !whole->has_holes && !is_last)
        prof_scatter(&decoder.part, whole->integers, prof_integers_of(codec, &gathered));
    return true;
}

static bool decode_by_series(struct decoder decoder)
{
    struct prof_codec *const codec = decoder.block->codec;
    struct prof_reader *const reader = decoder.reader;
    struct prof_series *const series = &decoder.block->series;
    if ((prof_get(reader, 1) &&
         !prof_labels_decode(codec, reader, series, decoder.whole->length)) ||
        series->length != decoder.whole->length)
        return false;
    const size_t part_count = prof_get_bounded(reader, PROF_MAX_PARTS - 1) + 1;
    uint64_t *const owners = prof_take_words(codec, series->count);
    codec->kernels->fill(owners, 0, series->count);
    if (part_count > 1 && !prof_sequence_decode(codec, reader, owners, series->count))
        return false;

    size_t placed = 0;
    for (size_t i = 0, used = codec->used; i < part_count; i++, codec->used = used) {
        decoder.part.by_series = prof_get(reader, 1);
        decoder.part.differences = prof_get_small(reader, PROF_MAX_DIFFERENCES);
        prof_list_places(codec, series, owners, i, &decoder.part);
        if (decoder.part.length == 0 ||
            !(decoder.part.places ? decode_into_places(decoder, decoder.column)
                                  : decode_part(&decoder)))
            return false;
        placed += decoder.part.length;
    }
    return placed == series->length;
}

static bool has_prefix(struct prof_reader *reader, enum prof_prefix prefix)
{
    if (prof_low_bits(prof_peek(reader), PROF_PREFIX_BITS) != prefix)
        return false;
    reader->position += PROF_PREFIX_BITS;
    reader->met_version_2 = true;
    return true;
}

static bool decode_column(struct prof_block *block, struct prof_reader *reader,
                          struct prof_column *column)
{
    struct prof_codec *const codec = block->codec;
    const size_t used = codec->used;
    const struct decoder decoder = {block, reader, column, {.length = column->length}, column};
    if (!(has_prefix(reader, PROF_PREFIX_SERIES) ? decode_by_series(decoder)
                                                 : decode_part(&decoder)))
        return false;
    codec->used = used;
    if (prof_is_text(column) && !prof_strings_decode(codec, reader, &column->strings,
                                                     prof_values_of(codec, column), column->length))
        return false;
    codec->used = used;
    block->coded[block->coded_count++] = column;
    return !prof_reader_failed(reader);
}

bool prof_columns_decode(struct prof_block *block, struct prof_reader *reader)
{
    struct prof_column *const end = block->columns + block->column_count;
    for (struct prof_column *column = block->columns; column < end; column++) {
        column->is_put_off = has_prefix(reader, PROF_PREFIX_PUT_OFF);
        if (!column->is_put_off && !decode_column(block, reader, column))
            return false;
    }
    for (struct prof_column *column = block->columns; column < end; column++)
        if (column->is_put_off && !decode_column(block, reader, column))
            return false;
    return true;
}
