/*
 * A marker is a number that means more than its size, such as -9999 for "missing", or the end of a
 * valid range. Both lossy codecs ask here before they change a value, and keep it exact if the
 * change would take it off a marker, onto one or across one.
 */
#ifndef FILTER_COLUMN_MARKERS_H
#define FILTER_COLUMN_MARKERS_H

#include "filter/codec.h"

/* Whether one of the field's markers lies between `a` and `b`, or is one of them. */
static inline bool prof_meets_marker(const struct prof_field *field, double a, double b)
{
    const double low = a < b ? a : b, high = a < b ? b : a;
    uint32_t first = 0, end = field->marker_count;
    while (first < end) {
        const uint32_t middle = first + (end - first) / 2;
        if (field->markers[middle] < low)
            first = middle + 1;
        else if (field->markers[middle] > high)
            end = middle;
        else
            return true;
    }
    return false;
}

#endif
