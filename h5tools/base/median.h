/* The median of some numbers. */
#ifndef H5TOOLS_BASE_MEDIAN_H
#define H5TOOLS_BASE_MEDIAN_H

#include <stddef.h>

/* Sorts the values, none of which may be NaN, and returns their median: NaN if there are none. */
double sort_for_median(double *values, size_t count);

#endif
