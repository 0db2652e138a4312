#include "h5tools/commands/report/heat_map.h"

#include <math.h>
#include <string.h>

/* At two characters for each layer of a cell, the map takes 1.6 MB of a page at most. */
#define MOST_CELLS 200000U
#define MOST_LINES 2000U
#define MOST_COLUMNS 1440U

#define NO_TASK SIZE_MAX

enum {
    CODE_OF_ZERO = 1,
    CODE_OF_UNIT = 2,
};

struct heat_column {
    double seconds, cpu_seconds; /* In which there is a sample, and a measured CPU time. */
    double values[HEAT_LAYERS];
};

double heat_unit(enum heat_layer layer)
{
    return layer == HEAT_MEMORY ? 1024 : layer == HEAT_IO ? 1 : 1e-5;
}

double heat_decode(enum heat_layer layer, uint16_t code)
{
    if (code < CODE_OF_UNIT)
        return code == CODE_OF_ZERO ? 0 : (double)NAN;
    return heat_unit(layer) * exp2((double)(code - CODE_OF_UNIT) / HEAT_CODES_PER_DOUBLING);
}

static uint16_t encode(enum heat_layer layer, double value)
{
    if (!(value >= heat_unit(layer)))
        return CODE_OF_ZERO;
    const double steps = round(log2(value / heat_unit(layer)) * HEAT_CODES_PER_DOUBLING);
    return (uint16_t)fmin(CODE_OF_UNIT + steps, HEAT_CODES - 1);
}

struct placed_step {
    size_t index;
    const struct step *step;
};

static int compare_steps(const void *left, const void *right)
{
    const struct step *const a = ((const struct placed_step *)left)->step;
    const struct step *const b = ((const struct placed_step *)right)->step;
    if (a->is_numbered != b->is_numbered)
        return a->is_numbered ? -1 : 1;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    return strverscmp(a->name, b->name);
}

/* Times are whole seconds, so steps in a row can seem to overlap by one. */
static bool follows(const struct step *step, int64_t end_of_lane)
{
    return step->span.end == 0 ||
           (step->span.start >= end_of_lane - 1 && step->span.end > end_of_lane);
}

static bool assign_lanes(struct heat_map *map, struct error *error)
{
    const size_t count = map->outline->steps.count;
    struct placed_step *const order = allocate(count, sizeof *order, error);
    int64_t *const ends = allocate(count, sizeof *ends, error);
    map->lane_of_step = allocate(count, sizeof *map->lane_of_step, error);
    const bool allocated = order && ends && map->lane_of_step;
    if (allocated) {
        for (size_t i = 0; i < count; i++)
            order[i] = (struct placed_step){i, &map->outline->steps.items[i]};
        qsort(order, count, sizeof *order, compare_steps);
    }
    for (size_t i = 0; allocated && i < count; i++) {
        const struct step *const step = order[i].step;
        size_t lane = step->is_numbered ? 0 : map->lanes;
        while (lane < map->lanes && !follows(step, ends[lane]))
            lane++;
        map->lanes += lane == map->lanes;
        ends[lane] = step->span.end > ends[lane] ? step->span.end : ends[lane];
        map->lane_of_step[order[i].index] = lane;
    }
    free(order);
    free(ends);
    return allocated;
}

static int compare_rows(const void *left, const void *right)
{
    const struct heat_row *const a = left, *const b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

static struct heat_row row_of_task(const struct heat_map *map, size_t index)
{
    const struct task *const task = &map->outline->tasks.items[index];
    return (struct heat_row){map->lane_of_step[task->step], task->id, task->node};
}

static bool list_rows(struct heat_map *map, struct error *error)
{
    const size_t count = map->outline->tasks.count;
    if (!array_reserve(&map->rows, count, error))
        return false;
    struct heat_row *const rows = map->rows.items, *last = rows;
    for (size_t i = 0; i < count; i++)
        rows[i] = row_of_task(map, i);
    qsort(rows, count, sizeof *rows, compare_rows);
    for (const struct heat_row *row = rows + 1; row < rows + count; row++) {
        if (compare_rows(last, row) != 0)
            *++last = *row;
        else if (last->node && strcmp(last->node, row->node) != 0)
            last->node = NULL;
    }
    map->rows.count = (size_t)(last + 1 - rows);
    return true;
}

bool heat_map_create(struct heat_map *map, const struct outline *outline, struct error *error)
{
    *map = (struct heat_map){.outline = outline, .task = NO_TASK};
    if (!assign_lanes(map, error))
        return false;
    if (!outline->has_source[SOURCE_TASK])
        return true;
    if (!list_rows(map, error))
        return false;
    map->rows_per_line = (map->rows.count + MOST_LINES - 1) / MOST_LINES;
    map->lines = (map->rows.count + map->rows_per_line - 1) / map->rows_per_line;
    const size_t columns = MOST_CELLS / map->lines;
    map->columns = bins_at_most(outline->span, columns < MOST_COLUMNS ? columns : MOST_COLUMNS);
    for (enum heat_layer layer = 0; layer < HEAT_LAYERS; layer++)
        if (!(map->cells[layer] =
                  allocate(map->lines * map->columns.count, sizeof(uint16_t), error)))
            return false;
    map->sums = allocate(map->columns.count, sizeof *map->sums, error);
    return map->sums != NULL;
}

void heat_map_free(struct heat_map *map)
{
    free(map->lane_of_step);
    array_free(&map->rows);
    for (enum heat_layer layer = 0; layer < HEAT_LAYERS; layer++)
        free(map->cells[layer]);
    free(map->sums);
}

void heat_map_finish(struct heat_map *map)
{
    if (map->task == NO_TASK)
        return;
    const struct heat_row key = row_of_task(map, map->task);
    const struct heat_row *const row =
        bsearch(&key, map->rows.items, map->rows.count, sizeof key, compare_rows);
    const size_t line = (size_t)(row - map->rows.items) / map->rows_per_line;
    const struct bin_range range =
        bins_touched(&map->columns, map->outline->tasks.items[map->task].times.covered);
    for (size_t column = range.first; column < range.end; column++) {
        struct heat_column *const sum = &map->sums[column];
        sum->values[HEAT_CPU] /= sum->cpu_seconds;
        sum->values[HEAT_IO] /= sum->seconds;
        for (enum heat_layer layer = 0; layer < HEAT_LAYERS; layer++) {
            uint16_t *const cell = &map->cells[layer][line * map->columns.count + column];
            const bool is_unknown = layer <= HEAT_CPU_PEAK && sum->cpu_seconds == 0;
            const uint16_t code = is_unknown ? 0 : encode(layer, sum->values[layer]);
            *cell = code > *cell ? code : *cell;
        }
        *sum = (struct heat_column){0};
    }
    map->task = NO_TASK;
}

void heat_map_add(void *context, size_t task, const struct interval *interval)
{
    struct heat_map *const map = context;
    if (task != map->task)
        heat_map_finish(map);
    map->task = task;
    const double cpu = interval_rate(interval, QUANTITY_CPU);
    const double memory = interval_rate(interval, QUANTITY_MEMORY);
    const double io = or_zero(interval_rate(interval, QUANTITY_READ)) +
                      or_zero(interval_rate(interval, QUANTITY_WRITE));
    const struct bin_range range = bins_touched(&map->columns, interval->span);
    for (size_t column = range.first; column < range.end; column++) {
        struct heat_column *const sum = &map->sums[column];
        const double seconds = bin_overlap(&map->columns, column, interval->span);
        sum->seconds += seconds;
        sum->cpu_seconds += isnan(cpu) ? 0 : seconds;
        sum->values[HEAT_CPU] += or_zero(cpu) * seconds;
        sum->values[HEAT_IO] += io * seconds;
        if (cpu > sum->values[HEAT_CPU_PEAK])
            sum->values[HEAT_CPU_PEAK] = cpu;
        if (memory > sum->values[HEAT_MEMORY])
            sum->values[HEAT_MEMORY] = memory;
    }
}
