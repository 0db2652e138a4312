/*
 * Integers in an exponential Golomb code, which needs no table and so suits short sequences. The
 * code's order is the length of a usual value. At order 2, the distances 0 to 3 from a base take 3
 * bits, 4 to 7 take 4, 8 to 15 take 6, and each further doubling takes 2 more.
 */
#ifndef FILTER_ENTROPY_GOLOMB_H
#define FILTER_ENTROPY_GOLOMB_H

#include "filter/entropy/bits.h"
#include "filter/workspace.h"

struct prof_golomb_plan {
    uint64_t base;
    bool two_sided; /* Values lie on both sides of the base. */
    unsigned order;
    size_t bits;           /* Of the whole node. */
    bool has_mixed_scales; /* No order suits all the values, so a table would save much. */
};

struct prof_golomb_plan prof_golomb_plan(const struct prof_codec *codec, const uint64_t *values,
                                         size_t count, int64_t min);

void prof_golomb_encode(const struct prof_codec *codec, struct prof_writer *writer,
                        const struct prof_golomb_plan *plan, const uint64_t *values, size_t count);

/* Reads what follows the node's tag. */
void prof_golomb_decode(const struct prof_codec *codec, struct prof_reader *reader,
                        uint64_t *values, size_t count);

#endif
