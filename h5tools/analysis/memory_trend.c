#include "h5tools/analysis/memory_trend.h"

#include <math.h>

#define LAST_PART (TREND_PARTS - 1)
#define FEWEST_SAMPLES (2 * TREND_PARTS)
/* Each part of the task's life must rise by at least this share of the average part's rise. */
#define LEAST_SHARE_OF_RISE 0.25
/* Memory that ends below this share of the last part's mean was given back, so it is no leak. */
#define LEAST_SHARE_KEPT 0.8
/*
 * A task may free its memory as it exits. That may take this share of the last part, or the last
 * three samples.
 */
#define CLOSING_SHARE 0.2

struct memory_trend memory_trend_start(struct span life)
{
    return (struct memory_trend){.parts = bins_exactly(life, TREND_PARTS)};
}

void memory_trend_add(struct memory_trend *trend, struct span span, double bytes)
{
    /* Slurm records 0 for a task that it catches exiting. */
    if (!(bytes > 0))
        return;
    const struct bin_range range = bins_touched(&trend->parts, span);
    for (size_t part = range.first; part < range.end; part++) {
        const double seconds = bin_overlap(&trend->parts, part, span);
        trend->byte_seconds[part] += bytes * seconds;
        trend->seconds[part] += seconds;
        if (bytes > trend->peak[part])
            trend->peak[part] = bytes;
    }
    if ((double)(span.end - trend->parts.start) >
        (TREND_PARTS - CLOSING_SHARE) * trend->parts.width)
        trend->closing_peak = fmax(trend->closing_peak, bytes);
    trend->latest[0] = trend->latest[1];
    trend->latest[1] = trend->latest[2];
    trend->latest[2] = bytes;
    trend->samples++;
}

static bool rises_steadily(const double mean[TREND_PARTS], int first)
{
    const double average_rise = (mean[LAST_PART] - mean[first]) / (LAST_PART - first);
    for (int part = first; part < LAST_PART; part++)
        if (!(mean[part + 1] - mean[part] > LEAST_SHARE_OF_RISE * fabs(average_rise)))
            return false;
    return true;
}

/* A sawtooth's means can climb for a while, but never past the peaks of its earlier teeth. */
static bool sets_new_peaks(const struct memory_trend *trend, const double mean[TREND_PARTS],
                           int first)
{
    /* One part can miss a tooth's tip, and part 0 can hold a burst on start-up. */
    const int last_early = first < 2 ? 2 : first;
    double earlier_peak = 0;
    for (int part = 1; part <= last_early; part++)
        earlier_peak = fmax(earlier_peak, trend->peak[part]);
    return trend->peak[LAST_PART] - earlier_peak > (mean[LAST_PART] - mean[last_early]) / 2;
}

struct memory_rise memory_trend_rise(const struct memory_trend *trend)
{
    double mean[TREND_PARTS];
    for (int part = 0; part < TREND_PARTS; part++)
        mean[part] = trend->byte_seconds[part] / trend->seconds[part];
    const double final =
        fmax(fmax(trend->closing_peak, trend->latest[0]), fmax(trend->latest[1], trend->latest[2]));
    if (trend->samples < FEWEST_SAMPLES || !(final >= LEAST_SHARE_KEPT * mean[LAST_PART]))
        return (struct memory_rise){0};

    /* The rise must take up at least the second half of the task's life. */
    for (int first = 0; first < TREND_PARTS / 2; first++) {
        if (!rises_steadily(mean, first) || !sets_new_peaks(trend, mean, first))
            continue;
        /*
         * Whatever the last samples have above the trend is a tooth of a sawtooth, and not growth.
         */
        const double on_trend = 2 * mean[LAST_PART] - mean[LAST_PART - 1];
        return (struct memory_rise){mean[first], fmax(fmin(final, on_trend), mean[LAST_PART]),
                                    (TREND_PARTS - first - 0.5) * trend->parts.width};
    }
    return (struct memory_rise){0};
}
