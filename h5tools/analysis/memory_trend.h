/*
 * Detects a task's memory that rises until its end, as distinct from a rise at start-up, a plateau
 * or a sawtooth.
 */
#ifndef H5TOOLS_ANALYSIS_MEMORY_TREND_H
#define H5TOOLS_ANALYSIS_MEMORY_TREND_H

#include "h5tools/analysis/bins.h"

enum {
    TREND_PARTS = 8
};

struct memory_trend {
    struct bins parts;
    double byte_seconds[TREND_PARTS];
    double seconds[TREND_PARTS];
    double peak[TREND_PARTS];
    double latest[3]; /* Oldest first. */
    double closing_peak;
    uint64_t samples;
};

/* All zero if there was no steady rise. */
struct memory_rise {
    double from; /* Bytes. */
    double to;
    double seconds;
};

struct memory_trend memory_trend_start(struct span life);
void memory_trend_add(struct memory_trend *trend, struct span span, double bytes);
struct memory_rise memory_trend_rise(const struct memory_trend *trend);

#endif
