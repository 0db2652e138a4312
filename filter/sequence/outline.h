/*
 * A sequence that is not written out. Most of a profile's columns seldom change, or rise evenly,
 * and the decoder would spend its time filling and scaling arrays of equal values. So it keeps a
 * few items and an outline that says where they stand, works on the items alone, and draws the
 * members only as it writes the rows.
 *
 *     RUNS      items 7 9      marks 3 5    stand for   7 7 7 9 9
 *     the same, with a slope of 10                      7 17 27 39 49
 *     SPARSE    items 4 0      marks 3      stand for   0 0 0 4 0
 */
#ifndef FILTER_SEQUENCE_OUTLINE_H
#define FILTER_SEQUENCE_OUTLINE_H

#include "filter/workspace.h"

#include <string.h>

enum prof_outline_kind {
    PROF_OUTLINE_DENSE,  /* The items are the members. */
    PROF_OUTLINE_RUNS,   /* Each item lasts until its mark. */
    PROF_OUTLINE_SPARSE, /* Each item but the last stands at its mark, and the last elsewhere. */
};

struct prof_outline {
    enum prof_outline_kind kind;
    size_t item_count;
    uint32_t *marks; /* With room for as many as there are members. */
    uint64_t slope;  /* Only RUNS have one. Member i is i times this more than its item. */
};

static inline void prof_outline_as(struct prof_outline *outline, enum prof_outline_kind kind,
                                   size_t item_count)
{
    *outline = (struct prof_outline){kind, item_count, outline->marks, 0};
}

static inline void prof_copy_outline(struct prof_outline *to, const struct prof_outline *from)
{
    *to = (struct prof_outline){from->kind, from->item_count, to->marks, from->slope};
    if (from->kind != PROF_OUTLINE_DENSE)
        memcpy(to->marks, from->marks, from->item_count * sizeof *to->marks);
}

static inline bool prof_is_constant(const struct prof_outline *outline)
{
    return outline->item_count == 1 && outline->slope == 0;
}

/* Replaces the items by the `count` members. This takes an array of the work space for a while. */
void prof_fill_outline(struct prof_codec *codec, struct prof_outline *outline, uint64_t *items,
                       size_t count);

/* `items` holds a first member, and then the outlined steps to the `count` - 1 others. */
void prof_accumulate_outline(struct prof_codec *codec, struct prof_outline *outline,
                             uint64_t *items, size_t count);

/* Adds `count` outlined members to `out`. It may fill the outline to do so. */
void prof_add_outline(struct prof_codec *codec, uint64_t *out, struct prof_outline *outline,
                      uint64_t *items, size_t count);

#endif
