#include "h5tools/job/samples.h"

#include "h5tools/job/lustre.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_STEP_SECONDS 1e8
/* A table's end time is looked for in this many of its last rows. */
#define LAST_ROWS 16U
/* The sampling interval is the median of this many gaps between rows. */
#define GAPS_COMPARED 9U
/*
 * Slurm can leave small numbers from its stack in the GPU fields. They look like GPU memory of less
 * than this, in MiB.
 */
#define MOST_STALE_GPU_MEMORY 1024.0

/*
 * When a process exits, Slurm can store a whole counter in place of its rise. Such a row is a lone
 * spike, nearly as large as all that came before it. A real burst can look the same. So I/O must
 * come closer to its counter than CPU time must, since the rate of CPU time is bounded.
 */
#define SPIKE_HEIGHT 3.0
#define LEAST_SPIKE 1.0 /* Seconds or MiB. */
#define LEAST_SHARE_OF_CPU_COUNTER 0.2
#define LEAST_SHARE_OF_IO_COUNTER 0.7

struct span span_union(struct span a, struct span b)
{
    if (a.end == 0 || b.end == 0)
        return a.end == 0 ? b : a;
    return (struct span){MIN(a.start, b.start), MAX(a.end, b.end)};
}

/* Times */

/* Of the rows seen so far that agree on when their step began. */
struct time_range {
    double origin, first, second, last; /* `second` is the next time after the first. */
    double gaps[GAPS_COMPARED];         /* The first few between two times, in order of length. */
    size_t gap_count;
};

static void add_gap(struct time_range *range, double seconds)
{
    if (range->gap_count == GAPS_COMPARED)
        return;
    size_t place = range->gap_count++;
    for (; place > 0 && range->gaps[place - 1] > seconds; place--)
        range->gaps[place] = range->gaps[place - 1];
    range->gaps[place] = seconds;
}

static void widen_time_range(struct time_range *range, const struct table *table,
                             const union cell *row)
{
    const double elapsed = row_number(table, row, FIELD_ELAPSED_TIME);
    const double epoch = row_number(table, row, FIELD_EPOCH_TIME);
    if (!(elapsed >= 0 && elapsed < LONGEST_STEP_SECONDS && epoch >= 1 && epoch < LATEST_EPOCH))
        return;
    if (range->first == 0) {
        *range = (struct time_range){.origin = epoch - elapsed, .first = epoch, .last = epoch};
        /* Some releases take a sample as the task starts, which shows no interval. */
        if (elapsed > 1)
            add_gap(range, elapsed);
    } else if (epoch > range->last &&
               fabs(epoch - elapsed - range->origin) < LARGEST_CLOCK_CHANGE) {
        range->second = range->second == 0 ? epoch : range->second;
        add_gap(range, epoch - range->last);
        range->last = epoch;
    }
}

bool table_read_times(struct table *table, struct table_times *times, struct error *error)
{
    struct time_range range = {0};
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows) {
        if (range.second != 0 && row + LAST_ROWS < table->rows)
            row = table->rows - LAST_ROWS;
        if (!table_read(table, row, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++)
            widen_time_range(&range, table, block.cells + i * table->field_count);
    }
    *times = (struct table_times){0};
    if (range.first == 0)
        return true;
    /* A task's end adds a row ahead of time, so a table with one or two times shows no interval. */
    const double mean_gap = (range.last - range.first) / (double)MAX(table->rows - 1, 1);
    const double interval = range.last > range.second && range.second != 0
                                ? fmax(range.second - range.first, ceil(mean_gap - 0.25))
                                : (double)INFINITY;
    const double origin = fmax(range.origin, 0), start = fmax(origin, range.first - interval);
    *times = (struct table_times){(int64_t)origin,
                                  (int64_t)range.first,
                                  (int64_t)range.last,
                                  {(int64_t)start, (int64_t)fmax(range.last, start + 1)},
                                  (int64_t)range.gaps[range.gap_count / 2]};
    return true;
}

/* Finding the items */

static void find_channel(const struct table *table, const char *item, struct channel *channel)
{
    *channel =
        (struct channel){.field = table_find_field(table, item), .partner = -1, .previous = NAN};
    if (channel->field < 0)
        return;
    const char *const name = table->fields[channel->field].name;
    channel->meaning = field_meaning(table->series, name);
    channel->sums_gpus = strcasecmp(item, "Power") == 0 && power_scope(name) == POWER_GPU;
    if (channel->meaning.partner)
        channel->partner = table_find_field(table, channel->meaning.partner);
}

static double gpu_value(const struct field_meaning *meaning, double stored)
{
    const double value = meaning->quirk == QUIRK_GPU_PERCENT ? gpu_percent(stored) : stored;
    return value_is_plausible(meaning, value) ? value : (double)NAN;
}

/*
 * Stale memory can look believable, so one impossible value discredits both of a task's fields. Two
 * small integers left on the stack even look like the values of Slurm 23.02.0, which stored the
 * percentage's bits. But they are the same in every row that has them, and a GPU's use varies.
 */
static bool check_gpu_fields(struct table *table, struct channel *channel, struct error *error)
{
    const struct field_meaning partner = field_meaning(table->series, channel->meaning.partner);
    const bool is_percent = channel->meaning.quirk == QUIRK_GPU_PERCENT;
    double first_percent = 0;
    bool looks_real = false;
    struct row_block block;
    for (uint64_t first = 1; first < table->rows && !channel->is_void; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++) {
            const union cell *const row = block.cells + i * table->field_count;
            const double own = row_number(table, row, channel->field);
            const double other =
                channel->partner >= 0 ? row_number(table, row, channel->partner) : 0;
            channel->is_void |=
                isnan(gpu_value(&channel->meaning, own)) || isnan(gpu_value(&partner, other));
            const double percent = is_percent ? own : other, memory = is_percent ? other : own;
            if (percent != 0 && first_percent == 0)
                first_percent = percent;
            looks_real |=
                (percent != 0 && percent != first_percent) || memory >= MOST_STALE_GPU_MEMORY;
        }
    }
    channel->is_void |= fpclassify(first_percent) == FP_SUBNORMAL && !looks_real;
    return true;
}

static bool is_gpu_field(const struct channel *channel)
{
    return channel->meaning.quirk == QUIRK_GPU_MEMORY ||
           channel->meaning.quirk == QUIRK_GPU_PERCENT;
}

/* CPU time shows best when a process has left, so it is followed even if it was not asked for. */
static void follow_cpu_time(struct sampler *sampler)
{
    struct channel cpu;
    find_channel(sampler->table, "CPUTime", &cpu);
    size_t index = 0;
    while (index < sampler->count && sampler->channels[index].field != cpu.field)
        index++;
    if (cpu.field < 0)
        return;
    if (index == sampler->count)
        sampler->channels[index] = cpu;
    sampler->cpu_channel = (int)index;
}

bool sampler_start(struct sampler *sampler, struct table *table, const struct table_times *times,
                   const char *const *items, size_t count, struct error *error)
{
    *sampler = (struct sampler){.table = table,
                                .times = *times,
                                .count = count,
                                .cpu_channel = -1,
                                .time = times->covered.start,
                                .next_time = times->first};
    bool has_process_counter = false, has_lustre = false;
    for (size_t i = 0; i < count; i++) {
        struct channel *const channel = &sampler->channels[i];
        find_channel(table, items[i], channel);
        has_process_counter |= channel->meaning.quirk == QUIRK_PROCESS_COUNTER;
        has_lustre |= channel->meaning.role == ROLE_AMOUNT_OR_TOTAL;
        if (i > 0 && is_gpu_field(channel) && channel[-1].field == channel->partner)
            channel->is_void = channel[-1].is_void;
        else if (is_gpu_field(channel) && !check_gpu_fields(table, channel, error))
            return false;
    }
    if (has_process_counter)
        follow_cpu_time(sampler);
    struct lustre_form form = {0};
    if (has_lustre && !lustre_find_form(table, &form, error))
        return false;
    sampler->has_totals = form.has_totals;
    sampler->baseline_row = form.baseline_row;
    return true;
}

void sampler_resume(struct sampler *sampler, struct table *table)
{
    sampler->table = table;
    sampler->block.rows = 0;
}

/* Cleaning a row */

static double sum_gpu_power(const struct table *table, const union cell *row,
                            const struct channel *channel)
{
    double sum = NAN;
    for (int field = channel->field; field < (int)table->field_count; field++) {
        const double watts = row_number(table, row, field);
        if (value_is_plausible(&channel->meaning, watts) &&
            power_scope(table->fields[field].name) == POWER_GPU)
            sum = isnan(sum) ? watts : sum + watts;
    }
    return sum;
}

static double true_traffic(const struct channel *channel, double stored, double partner)
{
    const bool is_packets = channel->meaning.quirk == QUIRK_PACKETS;
    const struct network_traffic traffic =
        is_packets ? network_traffic(stored, partner) : network_traffic(partner, stored);
    const double value = is_packets ? traffic.packets : traffic.megabytes;
    return value_is_plausible(&channel->meaning, value) ? value : (double)NAN;
}

/* A counter that falls was reset, or no longer counts one file system. Its rise is then unknown. */
static double rise_of_total(const struct sampler *sampler, struct channel *channel, double total,
                            const struct sample *sample)
{
    const bool has_fallen = total < channel->counter;
    const double rise = has_fallen ? total : total - channel->counter;
    channel->counter = total;
    if (sampler->row == sampler->baseline_row)
        return 0;
    if (has_fallen ? rise > SPIKE_HEIGHT * channel->largest
                   : rise > lustre_most_rise(&channel->meaning, sample->time - sample->since))
        return NAN;
    channel->largest = fmax(channel->largest, rise);
    return rise;
}

static double clean_value(const struct sampler *sampler, struct channel *channel,
                          const union cell *row, const struct sample *sample)
{
    const struct table *const table = sampler->table;
    if (channel->sums_gpus)
        return sum_gpu_power(table, row, channel);
    const double stored = row_number(table, row, channel->field);
    if (!value_is_plausible(&channel->meaning, stored))
        return NAN;
    switch (channel->meaning.quirk) {
    case QUIRK_PER_WHOLE_SECOND:
        if (stored != 0 || sample->is_first || sample->since < sample->time)
            channel->previous = stored;
        return channel->previous;
    case QUIRK_GPU_MEMORY:
    case QUIRK_GPU_PERCENT:
        return sample->is_first || channel->is_void ? (double)NAN
                                                    : gpu_value(&channel->meaning, stored);
    case QUIRK_PACKETS:
    case QUIRK_NETWORK_MEGABYTES:
        return channel->partner < 0
                   ? stored
                   : true_traffic(channel, stored, row_number(table, row, channel->partner));
    default:
        return sampler->has_totals && channel->meaning.role == ROLE_AMOUNT_OR_TOTAL
                   ? rise_of_total(sampler, channel, stored, sample)
                   : stored;
    }
}

/* `h5prof record` loses no counter, so a burst in its rows is real. */
static bool is_of_command(const struct table *table)
{
    struct error ignored;
    struct node_attributes attributes;
    return job_node_attributes(table->job, table->node, &attributes, &ignored) &&
           attributes.is_command;
}

/* `next` is the row after, or NULL. Returns whether the value was the whole counter. */
static bool drop_whole_counter(const struct sampler *sampler, struct channel *channel,
                               double *value, const union cell *next, double least_share)
{
    const double rise = *value;
    if (rise > SPIKE_HEIGHT * channel->largest && rise >= LEAST_SPIKE &&
        !(next && rise <= SPIKE_HEIGHT * row_number(sampler->table, next, channel->field)) &&
        /* No row holds the first interval, so the true counter may be far above ours. */
        (least_share == 0 || (rise >= least_share * channel->counter &&
                              rise <= channel->counter + 2 * channel->largest)) &&
        !is_of_command(sampler->table)) {
        channel->counter = rise;
        *value = NAN;
        return true;
    }
    if (rise > 0) {
        channel->counter += rise;
        channel->largest = MAX(channel->largest, rise);
    }
    return false;
}

static void drop_whole_counters(struct sampler *sampler, struct sample *sample,
                                const union cell *next)
{
    const int cpu = sampler->cpu_channel;
    const bool process_left =
        cpu >= 0 && drop_whole_counter(sampler, &sampler->channels[cpu], &sample->values[cpu], next,
                                       LEAST_SHARE_OF_CPU_COUNTER);
    for (int i = 0; i < (int)sampler->count; i++)
        if (i != cpu && sampler->channels[i].meaning.quirk == QUIRK_PROCESS_COUNTER)
            drop_whole_counter(sampler, &sampler->channels[i], &sample->values[i], next,
                               process_left ? 0 : LEAST_SHARE_OF_IO_COUNTER);
}

static bool load_row(struct sampler *sampler, struct error *error)
{
    return sampler->block.rows > 0 ||
           table_read(sampler->table, sampler->row, &sampler->block, error);
}

enum read_status sampler_next(struct sampler *sampler, struct sample *sample, struct error *error)
{
    const struct table *const table = sampler->table;
    if (sampler->row == table->rows || sampler->times.last == 0)
        return READ_END;
    if (!load_row(sampler, error))
        return READ_FAILED;
    const union cell *const row = sampler->block.cells;
    sample->since = sampler->time;
    sample->time = sampler->time = sampler->next_time;
    sample->is_first = sampler->row == 0;
    sample->is_last = sampler->row + 1 == table->rows;
    sample->stored_time = row_number(table, row, FIELD_EPOCH_TIME);
    const size_t followed = MAX(sampler->count, (size_t)(sampler->cpu_channel + 1));
    for (size_t i = 0; i < followed; i++)
        sample->values[i] = sampler->channels[i].field < 0
                                ? (double)NAN
                                : clean_value(sampler, &sampler->channels[i], row, sample);

    sampler->row++;
    sampler->block.cells += table->field_count;
    sampler->block.rows--;
    if (!sample->is_last && !load_row(sampler, error))
        return READ_FAILED;
    const union cell *const next = sample->is_last ? NULL : sampler->block.cells;
    const double next_time = next ? row_number(table, next, FIELD_EPOCH_TIME) : 0;
    if (next_time > (double)sample->time && next_time <= (double)sampler->times.last)
        sampler->next_time = (int64_t)next_time;
    sample->until = next ? sampler->next_time : sample->time + 1;

    drop_whole_counters(sampler, sample, next);
    for (size_t i = 0; i < sampler->count; i++)
        sampler->garbage += isnan(sample->values[i]) && sampler->channels[i].field >= 0;
    return READ_OK;
}
