#include "filter/entropy/golomb.h"

#include "filter/kernels/kernels.h"
#include "filter/sequence/estimate.h"
#include "filter/sequence/sequence.h"

#define MAX_ORDER 63U
/* Values of one scale take two or three bits each beyond their own digits. */
#define MOST_SPARE_BITS 5U

static struct prof_golomb_plan plan_around(const struct prof_codec *codec, const uint64_t *values,
                                           size_t count, uint64_t base, bool two_sided)
{
    uint32_t lengths[65] = {0};
    const size_t digits = codec->kernels->count_lengths(lengths, values, count, base, two_sided);
    size_t bits = 2 * digits;
    /* Each step of the order costs the values within it a bit, and saves the others one. */
    unsigned order = 0;
    size_t within = lengths[0];
    for (bits += within; 2 * within < count && order < MAX_ORDER; within += lengths[++order])
        bits -= count - 2 * within;
    bits += prof_node_bits(PROF_NODE_GOLOMB) + prof_number_bits(prof_fold_sign(base)) + 1 +
            prof_number_bits(order);
    return (struct prof_golomb_plan){base, two_sided, order, bits,
                                     bits >= digits + MOST_SPARE_BITS * count};
}

struct prof_golomb_plan prof_golomb_plan(const struct prof_codec *codec, const uint64_t *values,
                                         size_t count, int64_t min)
{
    struct prof_golomb_plan best = plan_around(codec, values, count, (uint64_t)min, false);
    /* Values that start at 0 are mostly counts or gaps, which have one side only. */
    if (codec->is_fast && min == 0)
        return best;
    const struct prof_golomb_plan centred =
        plan_around(codec, values, count, prof_rough_median(values, count), true);
    if (centred.bits < best.bits)
        best = centred;
    /* A handful of values may not repay a base at all. */
    if (count <= 16 && min != 0 && !codec->is_fast) {
        const struct prof_golomb_plan plain = plan_around(codec, values, count, 0, min < 0);
        if (plain.bits < best.bits)
            best = plain;
    }
    return best;
}

void prof_golomb_encode(const struct prof_codec *codec, struct prof_writer *writer,
                        const struct prof_golomb_plan *plan, const uint64_t *values, size_t count)
{
    prof_put_node(writer, PROF_NODE_GOLOMB);
    prof_put_signed(writer, plan->base);
    prof_put(writer, plan->two_sided, 1);
    prof_put_number(writer, plan->order);
    codec->kernels->put_golombs(writer, values, count, plan->base, plan->two_sided, plan->order);
}

void prof_golomb_decode(const struct prof_codec *codec, struct prof_reader *reader,
                        uint64_t *values, size_t count)
{
    const uint64_t base = prof_get_signed(reader);
    const bool two_sided = prof_get(reader, 1);
    codec->kernels->get_golombs(reader, values, count, prof_get_bounded(reader, MAX_ORDER), base,
                                two_sided);
}
