/*
 * Finding the earlier column that predicts this one. The search looks only at a probe: a few rows
 * in which the column changes. It compares steps, not values, because any two counters rise
 * together, and only related ones rise by related amounts.
 */
#ifndef FILTER_COLUMN_RELATION_SEARCH_H
#define FILTER_COLUMN_RELATION_SEARCH_H

#include "filter/column/relation.h"

#define PROF_MAX_PROBE_ROWS 32U
/* Related fields lie near each other, and a wide table must not take quadratic time. */
#define PROF_MAX_DISTANCE 16U

/* Some places of a whole column, at most of which its value changes. */
struct prof_probe {
    const struct prof_column *column;
    const struct prof_mapping *mapping; /* NULL unless it is of floats. */
    const uint32_t
        *previous;   /* The series' (see series.h), or NULL if each place follows the last. */
    size_t changes;  /* How many places the probe stands for. */
    bool is_partial; /* Nothing is known of how the sources change at the other places. */
    size_t count;
    uint32_t places[PROF_MAX_PROBE_ROWS];
    uint32_t befores[PROF_MAX_PROBE_ROWS]; /* The previous place of each. */
    /* The column's integers at each place, and its steps from the previous one. */
    uint64_t integers[PROF_MAX_PROBE_ROWS];
    uint64_t steps[PROF_MAX_PROBE_ROWS];
};

static inline size_t prof_previous(const struct prof_probe *probe, size_t place)
{
    return probe->previous ? probe->previous[place] : place - (place > 0);
}

struct prof_finding {
    struct prof_relation relation;
    bool exact; /* It left nothing in most probed rows, so coding without it is not worth a try. */
    double left_bits; /* In the probed steps, with this relation or, if it is none, without. */
};

/* The first needs only the probe's places, and the others its integers too. */
struct prof_finding prof_find_rate(const struct prof_block *block, const struct prof_probe *probe);
struct prof_finding prof_find_linear(const struct prof_block *block,
                                     const struct prof_probe *probe);

/* Replaces `best` by a sum of several columns, if that leaves clearly less. */
void prof_find_sum(const struct prof_block *block, const struct prof_probe *probe,
                   struct prof_finding *best);

#endif
