/*
 * The quantities that the analysis looks at, in seconds, bytes and watts, and a table's samples
 * gathered into intervals that last a second or more, so that each has a rate.
 */
#ifndef H5TOOLS_ANALYSIS_INTERVALS_H
#define H5TOOLS_ANALYSIS_INTERVALS_H

#include "h5tools/analysis/pauses.h"

#include <math.h>

enum series_kind {
    SERIES_KIND_TASKS,
    SERIES_KIND_ENERGY,
    SERIES_KIND_NETWORK,
    SERIES_KIND_FILESYSTEM,
    SERIES_KIND_COUNT, /* Also stands for a series that the analysis does not use. */
};

/* The quantities of each series are consecutive. */
enum quantity {
    QUANTITY_CPU,
    QUANTITY_MEMORY,
    QUANTITY_VIRTUAL_MEMORY,
    QUANTITY_READ,
    QUANTITY_WRITE,
    QUANTITY_GPU, /* 1 is one GPU fully used. */
    QUANTITY_GPU_MEMORY,
    QUANTITY_POWER,
    QUANTITY_NETWORK_IN,
    QUANTITY_NETWORK_OUT,
    QUANTITY_FILESYSTEM_READ,
    QUANTITY_FILESYSTEM_WRITE,
    QUANTITY_READ_CALLS,
    QUANTITY_WRITE_CALLS,
    QUANTITY_COUNT,
};

static inline bool quantity_is_gpu(enum quantity quantity)
{
    return quantity == QUANTITY_GPU || quantity == QUANTITY_GPU_MEMORY;
}

/* The others are amounts. */
static inline bool quantity_is_level(enum quantity quantity)
{
    return quantity == QUANTITY_MEMORY || quantity == QUANTITY_VIRTUAL_MEMORY ||
           quantity == QUANTITY_POWER || quantity_is_gpu(quantity);
}

enum series_kind table_series_kind(const struct table *table);

/*
 * The time between two samples, with the quantities from `first` to before `end`. NaN means
 * unknown. CPU time is unknown in a task's first and last interval, which Slurm does not measure.
 */
struct interval {
    struct span span;
    enum quantity first, end;
    /*
     * An amount is what accrued. A level is the highest that was read at the interval's end, or
     * else the last one known.
     */
    double values[QUANTITY_COUNT];
    /* The last level read at its end, and how long that holds. Sums across tables use these. */
    double held[QUANTITY_COUNT];
    struct span hold;
};

static inline double interval_rate(const struct interval *interval, enum quantity quantity)
{
    const double value = interval->values[quantity];
    return quantity_is_level(quantity) ? value : value / span_seconds(interval->span);
}

static inline double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

struct interval_reader {
    struct sampler sampler;
    struct interval interval; /* The last that was read. */
    /* Values that were left out. The GPU fields are mostly garbage, so theirs do not count. */
    uint64_t garbage;
    /* Private. */
    const struct pauses *pauses;
    int64_t end;
};

/*
 * Starts on the cursor's current table, whose table_series_kind() must not be SERIES_KIND_COUNT.
 * `times` and the intervals are in running time (pauses.h).
 */
bool intervals_start(struct interval_reader *reader, struct table *table,
                     const struct table_times *times, const struct pauses *pauses,
                     struct error *error);
enum read_status intervals_next(struct interval_reader *reader, struct error *error);

#endif
