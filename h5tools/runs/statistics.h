/*
 * One measure across a group of runs: its mean and deviation, and which values are outliers. Those
 * are judged by their distance from the median, since a wild value would drag the mean and the
 * deviation after itself.
 */
#ifndef H5TOOLS_RUNS_STATISTICS_H
#define H5TOOLS_RUNS_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* Each is NaN if there are too few values for it. */
struct sample_statistics {
    double mean;
    double standard_deviation; /* Of a sample: it divides by n - 1. */
    double median;
    double outlier_distance; /* From the median. */
};

/* Ignores NaN, and uses `values` as scratch space. */
struct sample_statistics sample_describe(double *values, size_t count);
bool sample_is_outlier(const struct sample_statistics *statistics, double value);

#endif
