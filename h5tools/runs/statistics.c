#include "h5tools/runs/statistics.h"

#include "h5tools/base/median.h"

#include <math.h>

/* With only two values, there is no telling which is the outlier. */
enum {
    FEWEST_FOR_OUTLIERS = 3
};
/* Turns a median absolute deviation into the standard deviation of normal values. */
static const double normal_scale = 1.4826;
static const double outlier_deviations = 3.5;
/* A few runs can agree almost exactly, and then any difference is many deviations. */
static const double outlier_share_of_median = 0.25;

struct sample_statistics sample_describe(double *values, size_t count)
{
    struct sample_statistics result = {NAN, NAN, NAN, NAN};
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    if (known == 0)
        return result;

    /* Sums are taken around the median, so that equal values deviate by exactly 0. */
    result.median = sort_for_median(values, known);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < known; i++)
        sum += values[i] - result.median;
    result.mean = result.median + sum / (double)known;
    for (size_t i = 0; i < known; i++) {
        squares += (values[i] - result.mean) * (values[i] - result.mean);
        values[i] = fabs(values[i] - result.median);
    }
    if (known > 1)
        result.standard_deviation = sqrt(squares / (double)(known - 1));

    /*
     * An outlier inflates the standard deviation enough to hide itself, so use the median absolute
     * deviation.
     */
    if (known >= FEWEST_FOR_OUTLIERS)
        result.outlier_distance =
            fmax(outlier_deviations * normal_scale * sort_for_median(values, known),
                 outlier_share_of_median * fabs(result.median));
    return result;
}

bool sample_is_outlier(const struct sample_statistics *statistics, double value)
{
    return fabs(value - statistics->median) > statistics->outlier_distance;
}
