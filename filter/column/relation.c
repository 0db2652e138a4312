#include "filter/column/relation.h"

static bool is_double(const struct prof_column *column)
{
    return prof_is_float(column) && !prof_is_narrow(column);
}

bool prof_can_scale(const struct prof_column *column, const struct prof_column *source)
{
    return source->length == column->length && !source->has_holes;
}

bool prof_can_be_amount(const struct prof_column *column, const struct prof_column *source)
{
    return source->length == column->length && is_double(column) && is_double(source);
}

bool prof_can_be_clock(const struct prof_column *column, const struct prof_column *source)
{
    return source->length == column->length && column->length > 1 && !prof_is_float(source);
}

const uint64_t *prof_predict(const struct prof_kernels *kernels, const struct prof_column *columns,
                             size_t index, const struct prof_relation *relation,
                             const struct prof_mapping *mapping, uint64_t *out)
{
    const struct prof_column *const source = &columns[relation->source];
    const size_t length = columns[index].length;
    if (relation->kind == PROF_RELATION_LINEAR && relation->factor == 1 && relation->shift == 0)
        return source->integers;

    if (relation->kind == PROF_RELATION_LINEAR) {
        const uint64_t *const in = source->integers, factor = relation->factor;
        const unsigned shift = relation->shift;
        for (size_t i = 0; i < length; i++)
            out[i] = (uint64_t)((int64_t)(in[i] * factor) >> shift);
    } else {
        const uint64_t *const clock = columns[relation->clock].integers;
        /* The first row's interval is not in the block, and is most likely that of the second. */
        kernels->percent_rates(out, source->values, clock, clock + 1, 1);
        kernels->percent_rates(out + 1, source->values + 1, clock, clock + 1, length - 1);
        prof_map_to_integers(kernels, mapping, out, out, length);
    }
    return out;
}

void prof_put_relation(struct prof_writer *writer, size_t index,
                       const struct prof_relation *relation)
{
    prof_put_golomb(writer, relation->kind, 0);
    if (relation->kind == PROF_RELATION_NONE)
        return;
    prof_put_golomb(writer, index - 1 - relation->source, 0);
    if (relation->kind == PROF_RELATION_RATE) {
        prof_put_golomb(writer, relation->clock, 0);
    } else {
        prof_put_signed(writer, relation->factor - 1);
        prof_put_golomb(writer, relation->shift, 0);
    }
}

bool prof_get_relation(struct prof_reader *reader, const struct prof_column *columns, size_t index,
                       struct prof_relation *relation)
{
    *relation = (struct prof_relation){.kind = PROF_RELATION_NONE};
    const uint64_t kind = prof_get_golomb(reader, 0);
    if (kind == PROF_RELATION_NONE)
        return true;
    const uint64_t between = prof_get_golomb(reader, 0);
    if (kind > PROF_RELATION_RATE || between >= index)
        return false;
    relation->kind = (enum prof_relation_kind)kind;
    relation->source = index - 1 - (size_t)between;
    if (kind == PROF_RELATION_RATE) {
        const uint64_t clock = prof_get_golomb(reader, 0);
        relation->clock = (size_t)clock;
        return clock < index && prof_can_be_clock(&columns[index], &columns[clock]) &&
               prof_can_be_amount(&columns[index], &columns[relation->source]);
    }
    relation->factor = prof_get_signed(reader) + 1;
    const uint64_t shift = prof_get_golomb(reader, 0);
    relation->shift = (unsigned)shift;
    return shift < 64 && prof_can_scale(&columns[index], &columns[relation->source]);
}
