/* Choosing the node for a sequence, from a sample and estimated sizes. */
#ifndef FILTER_PLAN_H
#define FILTER_PLAN_H

#include "filter/dictionary.h"
#include "filter/kernels.h"
#include "filter/sequence.h"
#include "filter/taps.h"

/* Sets of nodes. */
#define PROF_NODE_SET(node) (1U << (node))

struct prof_sequence {
    const uint64_t *values;
    size_t count;
    struct prof_lags lags;
    unsigned barred; /* Nodes that would only undo or repeat their parent's work. */
};

struct prof_plan {
    enum prof_node node; /* PROF_NODE_BINS stands for either way of coding values one by one. */
    uint64_t parameter;  /* The lag, the common value or the divisor. */
    struct prof_dictionary dictionary;

    unsigned rivals; /* Nodes that may do better still, which only trying them will tell. */
    size_t first_phase;
    struct prof_taps taps;
    size_t threshold_count;
    uint64_t thresholds[PROF_MAX_CLASSES - 1];
};

/* The work space that planning takes. Only a dictionary stays there. */
size_t prof_plan_space(void);

/* For values that are not all equal. */
void prof_plan_sequence(struct prof_codec *codec, const struct prof_sequence *sequence,
                        const struct prof_survey *survey, struct prof_plan *plan);

#endif
