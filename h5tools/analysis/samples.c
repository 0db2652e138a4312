#include "h5tools/analysis/samples.h"

#include "h5tools/base/memory.h"

#include <math.h>
#include <string.h>

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)

#define LONGEST_STEP_SECONDS 1e8
#define LATEST_EPOCH 1e10
/* How far a node's clock may be set during a step before the row counts as garbage. */
#define LARGEST_CLOCK_CHANGE 86400.0

static const struct {
    const char *series;
    enum quantity first, end;
} sources[SOURCE_COUNT] = {
    [SOURCE_TASK] = {SERIES_TASKS, QUANTITY_CPU, QUANTITY_POWER},
    [SOURCE_ENERGY] = {SERIES_ENERGY, QUANTITY_POWER, QUANTITY_NETWORK_IN},
    [SOURCE_NETWORK] = {SERIES_NETWORK, QUANTITY_NETWORK_IN, QUANTITY_FILESYSTEM_READ},
    [SOURCE_FILESYSTEM] = {SERIES_FILESYSTEM, QUANTITY_FILESYSTEM_READ, QUANTITY_COUNT},
};

static const struct {
    const char *item;
    double unit;
    const char *packets_item;
} items[QUANTITY_COUNT] = {
    [QUANTITY_CPU] = {"CPUTime", 1, NULL},
    [QUANTITY_MEMORY] = {"RSS", KIB, NULL},
    [QUANTITY_READ] = {"ReadMB", MIB, NULL},
    [QUANTITY_WRITE] = {"WriteMB", MIB, NULL},
    [QUANTITY_POWER] = {"Power", 1, NULL},
    [QUANTITY_NETWORK_IN] = {"InMB", MIB, "PacketsIn"},
    [QUANTITY_NETWORK_OUT] = {"OutMB", MIB, "PacketsOut"},
    [QUANTITY_FILESYSTEM_READ] = {"ReadMB", MIB, NULL},
    [QUANTITY_FILESYSTEM_WRITE] = {"WriteMB", MIB, NULL},
    [QUANTITY_READ_CALLS] = {"Reads", 1, NULL},
    [QUANTITY_WRITE_CALLS] = {"Writes", 1, NULL},
};

struct span span_union(struct span a, struct span b)
{
    if (a.end == 0 || b.end == 0)
        return a.end == 0 ? b : a;
    return (struct span){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

enum source table_source(const struct table *table)
{
    enum source source = SOURCE_TASK;
    while (source < SOURCE_COUNT && strcmp(table->series, sources[source].series) != 0)
        source++;
    return (source == SOURCE_TASK) == (table->task != NULL) ? source : SOURCE_COUNT;
}

static double number_at(const struct table *table, const union cell *row, int field)
{
    return cell_number(row[field], table->fields[field].type);
}

/* The times of the rows seen so far that agree on when their step began. */
struct time_range {
    bool found;
    double origin, first, last;
};

static void widen_time_range(struct time_range *range, const struct table *table,
                             const struct row_block *block)
{
    for (size_t i = 0; i < block->rows; i++) {
        const union cell *const row = block->cells + i * table->field_count;
        const double elapsed = number_at(table, row, FIELD_ELAPSED_TIME);
        const double epoch = number_at(table, row, FIELD_EPOCH_TIME);
        if (!(elapsed >= 0 && elapsed < LONGEST_STEP_SECONDS && epoch > 0 && epoch < LATEST_EPOCH))
            continue;
        if (!range->found)
            *range = (struct time_range){true, epoch - elapsed, epoch, epoch};
        else if (epoch > range->last &&
                 fabs(epoch - elapsed - range->origin) < LARGEST_CLOCK_CHANGE)
            range->last = epoch;
    }
}

bool table_span(const struct table *table, struct span *span, struct error *error)
{
    enum {
        LAST_ROWS = 16
    };
    struct time_range range = {0};
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows) {
        if (range.found && row + LAST_ROWS < table->rows)
            row = table->rows - LAST_ROWS;
        if (!table_read(table, row, &block, error))
            return false;
        widen_time_range(&range, table, &block);
    }
    *span = (struct span){0};
    if (!range.found)
        return true;
    /* The first row covers one interval, though nothing from before its step. */
    const double interval =
        table->rows > 1 ? ceil((range.last - range.first) / (double)(table->rows - 1) - 0.25) : 1;
    span->start = (int64_t)fmax(range.origin, range.first - interval);
    span->end = (int64_t)fmax(range.last, (double)span->start + 1);
    return true;
}

/* Where a table keeps one quantity. */
struct column {
    int field;         /* -1 if it does not. */
    int packets_field; /* Likewise. */
    struct field_meaning meaning;
    bool is_running_total;
    double last_total;
};

/* Decides whether a field holds running totals, and from what value they count. */
static bool detect_running_total(const struct table *table, struct column *column,
                                 struct error *error)
{
    struct total_detector detector = {0};
    double first = NAN, previous = NAN, largest_rise = 0;
    struct row_block block;
    for (uint64_t row = 0; row < table->rows && !detector.has_fallen; row += block.rows) {
        if (!table_read(table, row, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++) {
            const double value =
                number_at(table, block.cells + i * table->field_count, column->field);
            if (!value_is_plausible(&column->meaning, value))
                continue;
            total_detector_add(&detector, value);
            first = isnan(first) ? value : first;
            largest_rise = fmax(largest_rise, value - previous);
            previous = value;
        }
    }
    column->is_running_total = total_detector_saw_totals(&detector);
    /* A first value far above any later rise was on the node's counter before the step. */
    column->last_total = first > 2 * largest_rise ? first : 0;
    return true;
}

static bool find_column(const struct table *table, enum quantity quantity, struct column *column,
                        struct error *error)
{
    const char *const packets_item = items[quantity].packets_item;
    *column = (struct column){
        .field = table_find_field(table, items[quantity].item),
        .packets_field = packets_item ? table_find_field(table, packets_item) : -1,
    };
    if (column->field < 0)
        return true;
    column->meaning = field_meaning(table->series, table->fields[column->field].name);
    return column->meaning.role != ROLE_AMOUNT_OR_TOTAL ||
           detect_running_total(table, column, error);
}

/* NaN stands for garbage. */
static double read_quantity(const struct table *table, const union cell *row,
                            enum quantity quantity, struct column *column)
{
    if (column->field < 0)
        return NAN;
    double value = number_at(table, row, column->field);
    if (!value_is_plausible(&column->meaning, value))
        return NAN;
    if (column->packets_field >= 0) {
        const double bytes =
            network_traffic(number_at(table, row, column->packets_field), value).bytes;
        return value_is_plausible(&column->meaning, bytes / MIB) ? bytes : (double)NAN;
    }
    if (column->is_running_total) {
        const double total = value;
        value -= column->last_total;
        column->last_total = total;
    }
    return value * items[quantity].unit;
}

struct sampler {
    const struct table *table;
    struct column columns[QUANTITY_COUNT];
    struct sample sample;          /* Being gathered. */
    bool measured[QUANTITY_COUNT]; /* In that sample. A level that is not keeps its last value. */
};

static void gather_row(struct sampler *sampler, const union cell *row)
{
    struct sample *const sample = &sampler->sample;
    for (enum quantity q = sample->first; q < sample->end; q++) {
        const double value = read_quantity(sampler->table, row, q, &sampler->columns[q]);
        if (isnan(value))
            continue;
        if (sampler->measured[q] && !quantity_is_level(q))
            sample->values[q] += value;
        else if (!sampler->measured[q] || value > sample->values[q])
            sample->values[q] = value;
        sampler->measured[q] = true;
    }
}

static void start_next_sample(struct sampler *sampler)
{
    struct sample *const sample = &sampler->sample;
    sample->span.start = sample->span.end;
    for (enum quantity q = sample->first; q < sample->end; q++) {
        if (sampler->measured[q] && !quantity_is_level(q))
            sample->values[q] = 0;
        sampler->measured[q] = false;
    }
}

bool table_visit_samples(const struct table *table, struct span span, sample_visitor *visit,
                         void *context, struct error *error)
{
    const enum source source = table_source(table);
    if (source == SOURCE_COUNT || span.end == 0)
        return true;
    struct sampler sampler = {
        .table = table,
        .sample = {{span.start, span.start}, sources[source].first, sources[source].end, {0}},
    };
    struct sample *const sample = &sampler.sample;
    for (enum quantity q = sample->first; q < sample->end; q++) {
        sample->values[q] = NAN;
        if (!find_column(table, q, &sampler.columns[q], error))
            return false;
    }

    struct row_block block;
    for (uint64_t first = 0; first < table->rows; first += block.rows) {
        if (!table_read(table, first, &block, error))
            return false;
        for (size_t i = 0; i < block.rows; i++) {
            const union cell *const row = block.cells + i * table->field_count;
            const double time = number_at(table, row, FIELD_EPOCH_TIME);
            if (time >= (double)sample->span.end + 1 && time <= (double)span.end) {
                if (sample->span.end > sample->span.start) {
                    visit(context, sample);
                    start_next_sample(&sampler);
                }
                sample->span.end = (int64_t)time;
            }
            gather_row(&sampler, row);
        }
    }
    sample->span.end = span.end;
    visit(context, sample);
    return true;
}
