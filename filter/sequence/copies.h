/*
 * Finding stretches of a sequence that came before (LZ77), as the names in a list share their
 * beginnings and ends. In "gpu0.temp gpu1.temp", the literals "gpu0.temp " are followed by a copy
 * of 3 from 10 back, the literal "1", and a copy of 5 from 10 back.
 */
#ifndef FILTER_SEQUENCE_COPIES_H
#define FILTER_SEQUENCE_COPIES_H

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

/* What the search takes besides the result, which is at most three arrays of `count`. */
size_t prof_copies_space(void);

/* Whether long stretches occur twice in much of the sequence. It is far cheaper than a search. */
bool prof_stretches_recur(const uint64_t *values, size_t count);

/* The result stays in the work space. The fewer bits a literal takes, the longer a copy must be. */
struct prof_copies prof_find_copies(struct prof_codec *codec, const uint64_t *values, size_t count,
                                    double bits_per_value);

#endif
