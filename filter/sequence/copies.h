/*
 * Finding stretches of a sequence that came before (LZ77), as the names in a list share their
 * beginnings and ends. In "gpu0.temp gpu1.temp", the literals "gpu0.temp " are followed by a copy
 * of 3 from 10 back, the literal "1", and a copy of 5 from 10 back.
 */
#ifndef FILTER_SEQUENCE_COPIES_H
#define FILTER_SEQUENCE_COPIES_H

#include "filter/kernels/kernels.h"
#include "filter/workspace.h"

#define PROF_MIN_COPY 2U

/* The children of a COPIES node, as the format has them. */
struct prof_copies {
    size_t count;
    uint64_t *gaps;
    uint64_t *lengths;
    uint64_t *distances;
    size_t literal_count;
    uint64_t *literals;
};

/* What the search takes besides the result, which is two arrays of `count`. */
size_t prof_copies_space(void);

/* Whether a few stretches, picked evenly, mostly came before. It is far cheaper than a search. */
bool prof_stretches_recur(const struct prof_kernels *kernels, const uint64_t *values, size_t count);

/* The result stays in the work space. */
struct prof_copies prof_find_copies(struct prof_codec *codec, const uint64_t *values, size_t count);

#endif
