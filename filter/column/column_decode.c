/* Decoding a column: the steps of column.h in reverse, with nothing to choose. */
#include "filter/column/column.h"

#include "filter/column/floats.h"
#include "filter/column/relation.h"

size_t prof_column_decoder_space(size_t length)
{
    /* What a relation leaves, and corrections. The holes are within a sequence's own space. */
    return 2 * (length * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
           prof_sequence_decoder_space(length);
}

static bool decode_integers(struct prof_codec *codec, struct prof_reader *reader,
                            const struct prof_column *columns, size_t index,
                            const struct prof_mapping *mapping)
{
    const struct prof_column *const column = &columns[index];
    struct prof_relation relation;
    if (!prof_get_relation(reader, columns, index, &relation))
        return false;
    uint64_t *const integers = column->integers, offset;
    if (relation.kind == PROF_RELATION_NONE)
        return prof_sequence_decode(codec, reader, integers, column->length);
    const struct prof_kernels *const kernels = codec->kernels;
    const uint64_t *const predictions =
        prof_predict(kernels, columns, index, &relation, mapping, integers);
    if (prof_constant_decode(reader, column->length, &offset)) {
        if (offset != 0 || predictions != integers)
            kernels->multiply_add(integers, predictions, column->length, 1, offset);
        return true;
    }
    uint64_t *const left = prof_take_words(codec, column->length);
    if (!prof_sequence_decode(codec, reader, left, column->length))
        return false;
    kernels->add(integers, predictions, left, column->length);
    return true;
}

static bool correct(struct prof_codec *codec, struct prof_reader *reader, uint64_t *patterns,
                    size_t count, bool narrow)
{
    uint64_t *const corrections = prof_take_words(codec, count);
    if (!prof_sequence_decode(codec, reader, corrections, count))
        return false;
    codec->kernels->reorder(patterns, patterns, count, narrow);
    codec->kernels->add(patterns, patterns, corrections, count);
    codec->kernels->reorder(patterns, patterns, count, narrow);
    return true;
}

/* Spreads the first values over the whole length, around the holes. */
static void open_holes(uint64_t *values, size_t length, const struct prof_patches *holes)
{
    for (size_t i = holes->count, end = length; i-- > 0;) {
        const size_t position = (size_t)holes->positions[i];
        memmove(values + position + 1, values + position - i,
                (end - position - 1) * sizeof *values);
        values[position] = holes->values[i];
        end = position;
    }
}

static bool decode_floats(struct prof_codec *codec, struct prof_reader *reader,
                          struct prof_column *columns, size_t index)
{
    struct prof_column *const column = &columns[index];
    struct prof_mapping mapping;
    if (!prof_get_mapping(reader, prof_is_narrow(column), &mapping))
        return false;
    struct prof_patches holes = {0};
    column->has_holes = prof_get(reader, 1);
    if (column->has_holes ? !prof_patches_decode(codec, reader, column->length, &holes) ||
                                !prof_sequence_decode(codec, reader, column->integers,
                                                      column->length - holes.count)
                          : !decode_integers(codec, reader, columns, index, &mapping))
        return false;

    const size_t count = column->length - holes.count;
    prof_map_to_floats(codec->kernels, &mapping, column->values, column->integers, count);
    if (mapping.kind != PROF_MAPPING_RANK && prof_get(reader, 1) &&
        !correct(codec, reader, column->values, count, mapping.narrow))
        return false;
    open_holes(column->values, column->length, &holes);
    return true;
}

bool prof_column_decode(struct prof_codec *codec, struct prof_reader *reader,
                        struct prof_column *columns, size_t index)
{
    const size_t used = codec->used;
    const bool intact = prof_is_float(&columns[index])
                            ? decode_floats(codec, reader, columns, index)
                            : decode_integers(codec, reader, columns, index, NULL);
    codec->used = used;
    return intact;
}
