/*
 * Deciding whether a column is coded by series, and in which parts. Series go together if their
 * steps are of about one size and, among floats, if one mapping suits them all. Idle ports, whose
 * steps are 0, then cost nothing, and do not blur the frequencies of the busy ones.
 */
#ifndef FILTER_SERIES_PARTS_SEARCH_H
#define FILTER_SERIES_PARTS_SEARCH_H

#include "filter/column/column.h"

#define PROF_MAX_PLANNED_PARTS 64U

struct prof_parts_plan {
    size_t count;
    uint64_t *owners; /* The part of each series. */
    uint8_t differences[PROF_MAX_PLANNED_PARTS];
    bool by_series;
    double saved_bits;
};

/* The column has its integers, and the series' length. The plan stays in the work space. */
bool prof_plan_parts(struct prof_codec *codec, const struct prof_series *series,
                     const struct prof_column *column, struct prof_parts_plan *plan);

#endif
