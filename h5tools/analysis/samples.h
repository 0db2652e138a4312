/* A table's rows as clean samples: in order of time, in plain units, and without garbage. */
#ifndef H5TOOLS_ANALYSIS_SAMPLES_H
#define H5TOOLS_ANALYSIS_SAMPLES_H

#include "h5tools/job/profile.h"

#include <math.h>

enum source {
    SOURCE_TASK,
    SOURCE_ENERGY,
    SOURCE_NETWORK,
    SOURCE_FILESYSTEM,
    SOURCE_COUNT, /* Also stands for a series that the analysis does not use. */
};

/* Memory (bytes) and power (watts) are levels. The others are seconds, bytes and calls accrued. */
enum quantity {
    QUANTITY_CPU,
    QUANTITY_MEMORY,
    QUANTITY_READ,
    QUANTITY_WRITE,
    QUANTITY_POWER,
    QUANTITY_NETWORK_IN,
    QUANTITY_NETWORK_OUT,
    QUANTITY_FILESYSTEM_READ,
    QUANTITY_FILESYSTEM_WRITE,
    QUANTITY_READ_CALLS,
    QUANTITY_WRITE_CALLS,
    QUANTITY_COUNT,
};

static inline bool quantity_is_level(enum quantity quantity)
{
    return quantity == QUANTITY_MEMORY || quantity == QUANTITY_POWER;
}

/* Whole seconds since 1970. A span that is all zero is absent. */
struct span {
    int64_t start;
    int64_t end;
};

static inline double span_seconds(struct span span)
{
    return (double)(span.end - span.start);
}

struct span span_union(struct span a, struct span b);

/*
 * Each sample starts where the one before ended, and lasts a second or more. It has the quantities
 * from `first` to before `end`. One that is NaN has not been seen in the table so far.
 */
struct sample {
    struct span span;
    enum quantity first;
    enum quantity end;
    double values[QUANTITY_COUNT];
};

static inline double sample_rate(const struct sample *sample, enum quantity quantity)
{
    const double value = sample->values[quantity];
    return quantity_is_level(quantity) ? value : value / span_seconds(sample->span);
}

static inline double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

enum source table_source(const struct table *table);
/* What the samples will cover, from the table's first and last blocks. */
bool table_span(const struct table *table, struct span *span, struct error *error);

typedef void sample_visitor(void *context, const struct sample *sample);

/* `span` is the table's own. Rows with a repeated or impossible time join the sample before. */
bool table_visit_samples(const struct table *table, struct span span, sample_visitor *visit,
                         void *context, struct error *error);

#endif
