#include "h5tools/analysis/intervals.h"

#include <string.h>

static const struct {
    const char *series;
    enum quantity first, end;
} known_series[SERIES_KIND_COUNT] = {
    [SERIES_KIND_TASKS] = {SERIES_TASKS, QUANTITY_CPU, QUANTITY_POWER},
    [SERIES_KIND_ENERGY] = {SERIES_ENERGY, QUANTITY_POWER, QUANTITY_NETWORK_IN},
    [SERIES_KIND_NETWORK] = {SERIES_NETWORK, QUANTITY_NETWORK_IN, QUANTITY_FILESYSTEM_READ},
    [SERIES_KIND_FILESYSTEM] = {SERIES_FILESYSTEM, QUANTITY_FILESYSTEM_READ, QUANTITY_COUNT},
};

static const char *const items[QUANTITY_COUNT] = {
    [QUANTITY_CPU] = "CPUTime",
    [QUANTITY_MEMORY] = "RSS",
    [QUANTITY_VIRTUAL_MEMORY] = "VMSize",
    [QUANTITY_READ] = "ReadMB",
    [QUANTITY_WRITE] = "WriteMB",
    [QUANTITY_GPU] = "GPUUtilization",
    [QUANTITY_GPU_MEMORY] = "GPUMemMB",
    [QUANTITY_POWER] = "Power",
    [QUANTITY_NETWORK_IN] = "InMB",
    [QUANTITY_NETWORK_OUT] = "OutMB",
    [QUANTITY_FILESYSTEM_READ] = "ReadMB",
    [QUANTITY_FILESYSTEM_WRITE] = "WriteMB",
    [QUANTITY_READ_CALLS] = "Reads",
    [QUANTITY_WRITE_CALLS] = "Writes",
};

enum series_kind table_series_kind(const struct table *table)
{
    enum series_kind kind = SERIES_KIND_TASKS;
    while (kind < SERIES_KIND_COUNT && strcmp(table->series, known_series[kind].series) != 0)
        kind++;
    return (kind == SERIES_KIND_TASKS) == (table->task != NULL) ? kind : SERIES_KIND_COUNT;
}

bool intervals_start(struct interval_reader *reader, struct table *table,
                     const struct table_times *times, const struct pauses *pauses,
                     struct error *error)
{
    const enum series_kind kind = table_series_kind(table);
    struct interval *const interval = &reader->interval;
    *interval = (struct interval){.span = {times->covered.start, times->covered.start},
                                  .first = known_series[kind].first,
                                  .end = known_series[kind].end};
    for (enum quantity q = interval->first; q < interval->end; q++)
        interval->values[q] = NAN;
    reader->garbage = 0;
    reader->end = times->covered.end;
    reader->pauses = pauses;
    struct table_times stored = *times;
    stored.first = clock_time(pauses, times->first);
    stored.last = clock_time(pauses, times->last);
    stored.covered.start = clock_time(pauses, times->covered.start);
    return sampler_start(&reader->sampler, table, &stored, items + interval->first,
                         interval->end - interval->first, error);
}

static void gather(struct interval_reader *reader, const struct sample *sample,
                   double gathered[QUANTITY_COUNT])
{
    struct interval *const interval = &reader->interval;
    for (enum quantity q = interval->first; q < interval->end; q++) {
        const size_t item = q - interval->first;
        const double value = sample->values[item] * reader->sampler.channels[item].meaning.scale;
        interval->held[q] = value;
        reader->garbage +=
            isnan(value) && !quantity_is_gpu(q) && reader->sampler.channels[item].field >= 0;
        if (isnan(gathered[q]) || (quantity_is_level(q) && value > gathered[q]))
            gathered[q] = value;
        else if (!quantity_is_level(q) && !isnan(value))
            gathered[q] += value;
    }
}

enum read_status intervals_next(struct interval_reader *reader, struct error *error)
{
    struct interval *const interval = &reader->interval;
    const int64_t start = interval->span.end;
    const bool is_first = start == interval->span.start;
    double gathered[QUANTITY_COUNT];
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        gathered[q] = NAN;
    struct sample sample;
    do {
        const enum read_status status = sampler_next(&reader->sampler, &sample, error);
        if (status != READ_OK)
            return status;
        if (reader->pauses->all.count > 0) {
            sample.time = running_time(reader->pauses, sample.time);
            sample.until =
                sample.is_last ? sample.time + 1 : running_time(reader->pauses, sample.until);
        }
        gather(reader, &sample, gathered);
    } while (!sample.is_last && (sample.until == sample.time || sample.time == start));

    interval->span = (struct span){start, sample.is_last ? reader->end : sample.time};
    interval->hold = (struct span){sample.time, sample.until};
    for (enum quantity q = interval->first; q < interval->end; q++)
        if (!quantity_is_level(q) || !isnan(gathered[q]))
            interval->values[q] = gathered[q];
    /*
     * Slurm does not measure a task's first and last interval. Any other zero is a task that slept.
     */
    if (interval->first == QUANTITY_CPU && (is_first || sample.is_last) &&
        gathered[QUANTITY_CPU] == 0)
        interval->values[QUANTITY_CPU] = NAN;
    return READ_OK;
}
