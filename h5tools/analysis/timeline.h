/*
 * One quantity over time, added up across tasks or nodes second by second, so that the peaks of the
 * sum are real ones. A sample costs the same however long it lasts.
 */
#ifndef H5TOOLS_ANALYSIS_TIMELINE_H
#define H5TOOLS_ANALYSIS_TIMELINE_H

#include "h5tools/analysis/bins.h"

struct timeline_slot {
    double value;
    int64_t tables; /* How many have a sample here. */
};

struct timeline {
    /* A second each, up to six days. In wider slots, each table counts with its highest value. */
    struct bins bins;
    /* Changes from the slot before, until timeline_finish() adds them up. NULL if unused. */
    struct timeline_slot *slots;
    size_t end_of_table; /* The slot after the last that the current table has; 0 at first. */
    double last_value;   /* Its value in that last slot. */
};

bool timeline_create(struct timeline *timeline, struct span span, struct error *error);
/* The same with at most this many slots. */
bool timeline_create_within(struct timeline *timeline, struct span span, size_t slots,
                            struct error *error);
void timeline_free(struct timeline *timeline);

/* Add each table's samples in order of time, after a call to timeline_next_table(). */
void timeline_next_table(struct timeline *timeline);
void timeline_add(struct timeline *timeline, struct span span, double value);
void timeline_finish(struct timeline *timeline);

/* NaN where there is no sample. */
struct timeline_point {
    double low, mean, high;
};

/* Condenses `count` slots of a finished timeline. They may reach past its end. */
struct timeline_point timeline_condense(const struct timeline *timeline, size_t first,
                                        size_t count);

#endif
