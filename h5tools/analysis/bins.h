/* A span of time cut into equal parts, and the parts that a sample falls in. */
#ifndef H5TOOLS_ANALYSIS_BINS_H
#define H5TOOLS_ANALYSIS_BINS_H

#include "h5tools/analysis/intervals.h"

struct bins {
    int64_t start;
    double width; /* Seconds. */
    size_t count;
};

struct bin_range {
    size_t first, end;
};

/* `count` bins that fit the span exactly. */
static inline struct bins bins_exactly(struct span span, size_t count)
{
    return (struct bins){span.start, span_seconds(span) / (double)count, count};
}

/* At most `most` bins of whole seconds. The last may reach past the span. */
static inline struct bins bins_at_most(struct span span, size_t most)
{
    const size_t seconds = (size_t)(span.end - span.start);
    const size_t width = seconds > most ? (seconds + most - 1) / most : 1;
    return (struct bins){span.start, (double)width, (seconds + width - 1) / width};
}

/* `span` must last a second or more, inside the bins' own. */
static inline struct bin_range bins_touched(const struct bins *bins, struct span span)
{
    const double first = (double)(span.start - bins->start) / bins->width;
    const double last = ((double)(span.end - bins->start) - 1e-3) / bins->width;
    const size_t end = (size_t)last + 1;
    return (struct bin_range){(size_t)first, end < bins->count ? end : bins->count};
}

/* Seconds of `span` in a bin that it touches. */
static inline double bin_overlap(const struct bins *bins, size_t bin, struct span span)
{
    const double bin_start = (double)bin * bins->width, bin_end = bin_start + bins->width;
    const double start = (double)(span.start - bins->start), end = (double)(span.end - bins->start);
    return (end < bin_end ? end : bin_end) - (start > bin_start ? start : bin_start);
}

#endif
