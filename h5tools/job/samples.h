/*
 * A table's rows as Slurm meant them: in order of time, without garbage, and with the quirks of
 * slurm/fields.h undone. Every figure that a command computes starts from these samples.
 *
 * A sample also says which seconds it stands for, so that all commands align tables alike. Take
 * rows at 30, 60 and 90 s. In the middle row, an amount such as CPUTime accrued from 30 to 60 s,
 * and a level such as RSS holds from 60 until 90 s.
 */
#ifndef H5TOOLS_JOB_SAMPLES_H
#define H5TOOLS_JOB_SAMPLES_H

#include "h5tools/job/table.h"
#include "h5tools/slurm/fields.h"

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

/* All zero if no row has a possible time. */
struct table_times {
    int64_t origin;      /* When its step began on its node. */
    int64_t first, last; /* Of its samples. */
    /*
     * At least a second long. It starts one interval before the first sample, but not before
     * `origin`.
     */
    struct span covered;
    int64_t interval; /* The usual seconds between two samples. 0 if unknown. */
};

/* Reads only the table's two ends. */
bool table_read_times(struct table *table, struct table_times *times, struct error *error);

enum {
    MOST_ITEMS = 8
};

struct sample {
    int64_t since; /* Amounts accrued from here to `time`. It equals `time` if a second repeats. */
    int64_t time;  /* An impossible or backward time is replaced by the one before it. */
    int64_t until; /* Levels hold from `time` until just before this; the last ones for 1 s. */
    bool is_first, is_last;
    double stored_time;
    /* For each item, in its field's unit. NaN if the field is absent, or the value is garbage. */
    double values[MOST_ITEMS];
};

/* The sampler's state for one field of one table. */
struct channel {
    int field; /* -1 if the table has no such item. */
    struct field_meaning meaning;
    bool sums_gpus; /* The item is power, and only the GPUs' is recorded. */
    /* Private. */
    bool is_void;
    int partner;
    double counter, largest, previous;
};

/*
 * Turns one table's rows into samples. It may be copied, and kept while its cursor visits other
 * tables.
 */
struct sampler {
    struct channel channels[MOST_ITEMS];
    /* The file holds running totals in its ROLE_AMOUNT_OR_TOTAL fields. Samples hold amounts. */
    bool has_totals;
    uint64_t garbage; /* Values that were left out so far. */
    /* Private. */
    struct table *table;
    struct table_times times;
    size_t count;
    int cpu_channel;
    uint64_t row, baseline_row;
    int64_t time, next_time;
    struct row_block block; /* From `row` on. */
};

/*
 * Starts on the table that the cursor stands on. Items are names as table_find_field() takes them,
 * and fewer than MOST_ITEMS. Some fields need a first pass over the table, which this makes.
 */
bool sampler_start(struct sampler *sampler, struct table *table, const struct table_times *times,
                   const char *const *items, size_t count, struct error *error);
/* Continues sampling, once a cursor has come back to the sampler's table. */
void sampler_resume(struct sampler *sampler, struct table *table);
/* Gives a sample for each row, or none at all if no row has a plausible time. */
enum read_status sampler_next(struct sampler *sampler, struct sample *sample, struct error *error);

#endif
