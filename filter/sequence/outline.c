#include "filter/sequence/outline.h"

#include "filter/kernels/kernels.h"

/* Steps that differ from the usual one in at most one of this many places are worth an outline. */
#define RARE 8U

void prof_fill_outline(struct prof_codec *codec, struct prof_outline *outline, uint64_t *items,
                       size_t count)
{
    if (outline->kind == PROF_OUTLINE_DENSE)
        return;
    const size_t used = codec->used, last = outline->item_count - 1;
    const uint64_t *const copy =
        memcpy(prof_take_words(codec, last + 1), items, (last + 1) * sizeof *items);
    if (outline->kind == PROF_OUTLINE_RUNS) {
        codec->kernels->fill_runs(items, copy, outline->marks, 0, count);
        if (outline->slope)
            codec->kernels->add_ramp(items, 0, outline->slope, count);
    } else {
        codec->kernels->fill(items, copy[last], count);
        for (size_t i = 0; i < last; i++)
            items[outline->marks[i]] = copy[i];
    }
    prof_outline_as(outline, PROF_OUTLINE_DENSE, count);
    codec->used = used;
}

/* Turns runs into exceptions from the longest one's item, if they are few. */
static void make_sparse(struct prof_codec *codec, struct prof_outline *outline, uint64_t *items,
                        size_t count)
{
    const size_t used = codec->used, runs = outline->item_count;
    uint64_t common = 0;
    size_t exceptions = 0;
    for (size_t i = 0, start = 0, longest = 0; i < runs; start = outline->marks[i++]) {
        common = outline->marks[i] - start > longest ? items[i] : common;
        longest = PROF_MAX(longest, outline->marks[i] - start);
    }
    for (size_t i = 0, start = 0; i < runs; start = outline->marks[i++])
        exceptions += items[i] != common ? outline->marks[i] - start : 0;
    if (exceptions > count / RARE)
        return;
    const uint64_t *const values =
        memcpy(prof_take_words(codec, runs), items, runs * sizeof *items);
    const uint32_t *const ends =
        memcpy(prof_take_positions(codec, runs), outline->marks, runs * sizeof *ends);
    for (uint32_t i = 0, start = 0, next = 0; i < runs; start = ends[i++]) {
        for (; values[i] != common && start < ends[i]; next++) {
            items[next] = values[i];
            outline->marks[next] = start++;
        }
    }
    items[exceptions] = common;
    prof_outline_as(outline, PROF_OUTLINE_SPARSE, exceptions + 1);
    codec->used = used;
}

void prof_accumulate_outline(struct prof_codec *codec, struct prof_outline *outline,
                             uint64_t *items, size_t count)
{
    if (outline->kind == PROF_OUTLINE_RUNS && outline->slope == 0 &&
        outline->item_count <= count / RARE)
        make_sparse(codec, outline, items + 1, count - 1);
    if (outline->kind != PROF_OUTLINE_SPARSE || outline->item_count > count / RARE) {
        prof_fill_outline(codec, outline, items + 1, count - 1);
        codec->kernels->accumulate(items, count);
        prof_outline_as(outline, PROF_OUTLINE_DENSE, count);
        return;
    }
    /* The usual step becomes the slope, and each other one starts a new run. */
    const size_t exceptions = outline->item_count - 1;
    outline->kind = PROF_OUTLINE_RUNS;
    outline->slope = items[exceptions + 1];
    for (size_t i = 0; i < exceptions; i++) {
        items[i + 1] += items[i] - outline->slope;
        outline->marks[i]++;
    }
    outline->marks[exceptions] = (uint32_t)count;
}

void prof_add_outline(struct prof_codec *codec, uint64_t *out, struct prof_outline *outline,
                      uint64_t *items, size_t count)
{
    if (outline->kind != PROF_OUTLINE_SPARSE && !prof_is_constant(outline)) {
        prof_fill_outline(codec, outline, items, count);
        codec->kernels->add(out, out, items, count);
        return;
    }
    const uint64_t common = items[outline->item_count - 1];
    if (common != 0)
        codec->kernels->multiply_add(out, out, count, 1, common);
    for (size_t i = 0; i + 1 < outline->item_count; i++)
        out[outline->marks[i]] += items[i] - common;
}
