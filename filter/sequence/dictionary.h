/*
 * Finding values that recur more often than their neighbours, such as a few allocation sizes. Bins
 * cannot tell 70000 from 70001, and would pay for the low bits each time. With the entries 512 and
 * 70000, the values 70000 512 9 70000 become the indices 2 1 0 2, where 0 stands for the next of
 * the other values, here 9.
 */
#ifndef FILTER_SEQUENCE_DICTIONARY_H
#define FILTER_SEQUENCE_DICTIONARY_H

#include "filter/workspace.h"

struct prof_dictionary {
    size_t entry_count;
    uint64_t *entries;
    double bits; /* The estimated size of the node. */
    /* For the encoder. A value goes by the place where it first stands. */
    const uint16_t *firsts; /* Of each value in turn. */
    uint16_t *by_first;     /* How often a value occurs, and later its index. */
    uint16_t *table;
    unsigned table_log;
};

/* What a dictionary takes of the work space, and the size of its tally. */
size_t prof_dictionary_space(size_t count);
size_t prof_tally_size(size_t count);

/* Whether equal values meet far more often than chance has it, for values of that many bits. */
bool prof_sample_recurs(const uint64_t *sample, size_t sample_size, double bits_per_value);

/*
 * The entries stay in the work space. The rest is in `tally`, which is free again once the
 * dictionary is applied. A value that is no entry is taken to cost `bits_per_value`.
 */
struct prof_dictionary prof_find_dictionary(struct prof_codec *codec, uint16_t *tally,
                                            const uint64_t *values, size_t count,
                                            double bits_per_value);

/*
 * Sorts the entries, and gives each value its entry's index from 1, or else 0 and a place in
 * `others`, whose count it returns.
 */
size_t prof_apply_dictionary(const struct prof_dictionary *dictionary, const uint64_t *values,
                             size_t count, uint64_t *indices, uint64_t *others);

#endif
