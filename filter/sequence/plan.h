/*
 * Choosing the node for a sequence. Coding it in every way would take too long, so the planner
 * draws a sample, estimates what each node would leave of it, and picks the cheapest. For 1000 1003
 * 1005 1009, it finds that the steps 3 2 4 take fewer bits than the values, and picks DELTA. It
 * looks one node ahead, and spends time on rarer nodes only where many bits are at stake. The fast
 * level takes a glance instead of a sample where it can, and knows no classes, taps or phases.
 */
#ifndef FILTER_SEQUENCE_PLAN_H
#define FILTER_SEQUENCE_PLAN_H

#include "filter/kernels/kernels.h"
#include "filter/sequence/copies.h"
#include "filter/sequence/dictionary.h"
#include "filter/sequence/sequence.h"
#include "filter/sequence/taps.h"

struct prof_plan {
    enum prof_node node; /* PROF_NODE_BINS stands for either way of coding values one by one. */
    uint64_t parameter;  /* The lag, the common value or the divisor. */
    struct prof_dictionary dictionary;
    struct prof_survey survey; /* Only for PROF_NODE_BINS. */

    unsigned rivals;  /* Nodes that may do better still, which only trying them will tell. */
    unsigned spurned; /* Nodes that were priced and lost, and would lose in the children too. */
    struct prof_copies copies; /* The encoder finds them, once it knows what a value costs. */
    size_t first_phase;
    struct prof_taps taps;
    size_t threshold_count;
    uint64_t thresholds[PROF_MAX_CLASSES - 1];
};

/* The work space that planning takes. It stays taken for the sake of the dictionary. */
size_t prof_plan_space(size_t count);

/* For a sequence whose changes are known, and not none. See dictionary.h for `tally`. */
void prof_plan_sequence(struct prof_codec *codec, uint16_t *tally,
                        const struct prof_sequence *sequence, struct prof_plan *plan);

#endif
