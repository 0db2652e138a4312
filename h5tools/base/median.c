#include "h5tools/base/median.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double sort_for_median(double *values, size_t count)
{
    if (count == 0)
        return (double)NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    /* Halving first keeps the sum of two huge values finite. */
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}
