/* Lists a map's rows, sizes its grids, and adds samples to their cells. */
#include "h5tools/report/heat_map.h"

#include "h5tools/report/packed.h"

#include <string.h>
#include <sys/param.h>

#define FEWEST_COLUMNS 8U
#define MOST_COLUMNS 1500U
/* A hundred bands, and room for the batch and extern steps. */
#define MOST_BANDS 110U
/* The bands get a map's bytes divided by this. */
#define BAND_SHARE 6U
/* What map_data.c writes to describe a row. */
#define ROW_BYTES 26U

const struct heat_layer heat_layers[HEAT_LAYERS] = {
    {"cpu", MEASURE_CPU, STATISTIC_MEAN},
    {"cpuPeak", MEASURE_CPU, STATISTIC_PEAK},
    {"memory", MEASURE_MEMORY, STATISTIC_PEAK},
    {"io", MEASURE_IO, STATISTIC_MEAN},
    {"gpu", MEASURE_GPU, STATISTIC_MEAN},
    {"gpuMemory", MEASURE_GPU_MEMORY, STATISTIC_PEAK},
    {"power", MEASURE_POWER, STATISTIC_MEAN},
    {"network", MEASURE_NETWORK, STATISTIC_MEAN},
    {"filesystem", MEASURE_FILESYSTEM, STATISTIC_MEAN},
};

/* A measure is one quantity, or the sum of two. */
static const struct {
    enum series_kind kind;
    enum quantity first, second;
} measures[MEASURE_COUNT] = {
    [MEASURE_CPU] = {SERIES_KIND_TASKS, QUANTITY_CPU, QUANTITY_COUNT},
    [MEASURE_MEMORY] = {SERIES_KIND_TASKS, QUANTITY_MEMORY, QUANTITY_COUNT},
    [MEASURE_IO] = {SERIES_KIND_TASKS, QUANTITY_READ, QUANTITY_WRITE},
    [MEASURE_GPU] = {SERIES_KIND_TASKS, QUANTITY_GPU, QUANTITY_COUNT},
    [MEASURE_GPU_MEMORY] = {SERIES_KIND_TASKS, QUANTITY_GPU_MEMORY, QUANTITY_COUNT},
    [MEASURE_POWER] = {SERIES_KIND_ENERGY, QUANTITY_POWER, QUANTITY_COUNT},
    [MEASURE_NETWORK] = {SERIES_KIND_NETWORK, QUANTITY_NETWORK_IN, QUANTITY_NETWORK_OUT},
    [MEASURE_FILESYSTEM] = {SERIES_KIND_FILESYSTEM, QUANTITY_FILESYSTEM_READ,
                            QUANTITY_FILESYSTEM_WRITE},
};

double heat_cell_value(const struct heat_cell *cell, enum statistic statistic)
{
    if (cell->seconds == 0)
        return NAN;
    return statistic == STATISTIC_PEAK ? (double)cell->peak : cell->sum / (double)cell->seconds;
}

/* A round width tends to match the sampling interval, so that a column does not mix samples. */
static struct bins choose_columns(struct span span, size_t most)
{
    const size_t seconds = (size_t)(span.end - span.start);
    const size_t least = howmany(seconds, MAX(FEWEST_COLUMNS, MIN(most, MOST_COLUMNS)));
    const size_t width = roundup(least, least > 45 ? 30U : least > 7 ? 5U : 1U);
    return (struct bins){span.start, (double)width, howmany(seconds, width)};
}

static bool create_bands(struct heat_map *map, struct span span, size_t layers, size_t bytes,
                         struct error *error)
{
    map->rows_per_band = 1;
    for (size_t i = 0; map->rows.count > MOST_BANDS * map->rows_per_band; i++) /* 2, 5, 10, 20 */
        map->rows_per_band = i % 3 == 1 ? map->rows_per_band / 2 * 5 : map->rows_per_band * 2;
    map->bands = howmany(map->rows.count, map->rows_per_band);
    map->band_columns = choose_columns(span, bytes / (map->bands * layers * PRECISION_COARSE));
    const size_t columns = map->band_columns.count, count = map->bands * columns;
    for (size_t layer = 0; layer < HEAT_LAYERS; layer++) {
        const enum measure measure = heat_layers[layer].measure;
        if (!map->cells[measure])
            continue;
        if (!map->pending[measure])
            map->pending[measure] = allocate(columns, sizeof(struct heat_cell), error);
        map->band_values[layer] = allocate(count, sizeof(float), error);
        if (!map->pending[measure] || !map->band_values[layer])
            return false;
        for (size_t i = 0; i < count; i++)
            map->band_values[layer][i] = NAN;
    }
    return true;
}

static size_t count_bytes_of_names(const struct outline *outline)
{
    size_t bytes = 0;
    for (size_t i = 0; i < outline->node_steps.count;
         i += node_steps_on_node(outline->by_node + i, outline->node_steps.count - i))
        bytes += strlen(outline->by_node[i]->node->name) + strlen("'',");
    return bytes;
}

static size_t count_layers(const bool has_measure[MEASURE_COUNT])
{
    size_t layers = 0;
    for (size_t layer = 0; layer < HEAT_LAYERS; layer++)
        layers += has_measure[heat_layers[layer].measure];
    return layers;
}

/* Beside its cells, a row has a mean and a peak for each layer. */
static size_t bytes_of_row(size_t layers, size_t columns)
{
    return ROW_BYTES + layers * (2 * PRECISION_FINE + columns * PRECISION_COARSE);
}

static bool create_grids(struct heat_map *map, const struct outline *outline, bool of_tasks,
                         size_t bytes, struct error *error)
{
    const size_t rows = map->rows.count;
    bool is_possible[MEASURE_COUNT], is_likely[MEASURE_COUNT];
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const enum series_kind kind = measures[measure].kind;
        is_possible[measure] = outline->has_series[kind] && (kind == SERIES_KIND_TASKS) == of_tasks;
        is_likely[measure] =
            is_possible[measure] && measure != MEASURE_GPU && measure != MEASURE_GPU_MEMORY;
    }
    const size_t layers = count_layers(is_likely);
    if (layers == 0 || rows == 0)
        return true;
    const size_t band_bytes = rows > MOST_BANDS ? bytes / BAND_SHARE : 0;
    map->bytes_for_rows = bytes - band_bytes - MIN(count_bytes_of_names(outline), bytes / 2);
    const size_t fixed = bytes_of_row(layers, 0);
    const size_t spare = MAX(map->bytes_for_rows / rows, fixed) - fixed;
    map->columns = choose_columns(outline->span, spare / (layers * PRECISION_COARSE));
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!is_possible[measure])
            continue;
        map->cells[measure] = allocate(rows * map->columns.count, sizeof(struct heat_cell), error);
        map->totals[measure] = allocate(rows, sizeof(struct heat_cell), error);
        if (!map->cells[measure] || !map->totals[measure])
            return false;
    }
    return band_bytes == 0 ||
           create_bands(map, outline->span, count_layers(is_possible), band_bytes, error);
}

static int compare_tasks(const void *left, const void *right)
{
    const struct heat_row *const a = left, *const b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct heat_row *const a = left, *const b = right;
    return strverscmp(a->node, b->node);
}

static const char *common_name(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0 ? a : NULL;
}

/* Sorts the rows, and makes one of those that compare equal. */
static void join_rows(struct heat_map *map, int (*compare)(const void *, const void *))
{
    if (map->rows.count == 0)
        return;
    struct heat_row *const rows = map->rows.items, *last = rows;
    qsort(rows, map->rows.count, sizeof *rows, compare);
    for (const struct heat_row *row = rows + 1; row < rows + map->rows.count; row++) {
        if (compare(last, row) != 0)
            *++last = *row;
        last->step = common_name(last->step, row->step);
        last->node = common_name(last->node, row->node);
    }
    map->rows.count = (size_t)(last + 1 - rows);
}

bool heat_map_of_tasks(struct heat_map *map, const struct outline *outline,
                       const size_t *lane_of_step, size_t bytes, struct error *error)
{
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        const struct heat_row row = {lane_of_step[task->step], task->id,
                                     outline->steps.items[task->step].name, task->node};
        if (!array_push(&map->rows, row, error))
            return false;
    }
    join_rows(map, compare_tasks);
    return create_grids(map, outline, true, bytes, error);
}

bool heat_map_of_nodes(struct heat_map *map, const struct outline *outline, size_t bytes,
                       struct error *error)
{
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct heat_row row = {.node = outline->node_steps.items[i].node->name};
        if (!array_push(&map->rows, row, error))
            return false;
    }
    join_rows(map, compare_nodes);
    return create_grids(map, outline, false, bytes, error);
}

void heat_map_free(struct heat_map *map)
{
    array_free(&map->rows);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        free(map->cells[measure]);
        free(map->totals[measure]);
        free(map->pending[measure]);
    }
    for (size_t layer = 0; layer < HEAT_LAYERS; layer++)
        free(map->band_values[layer]);
}

static const struct heat_row *find_row(const struct heat_map *map, struct heat_row key,
                                       int (*compare)(const void *, const void *))
{
    if (map->rows.count == 0)
        return NULL;
    const struct heat_row *const latest = &map->rows.items[map->row];
    return compare(&key, latest) == 0
               ? latest
               : bsearch(&key, map->rows.items, map->rows.count, sizeof key, compare);
}

const struct heat_row *heat_map_find_task(const struct heat_map *map, size_t lane, uint32_t task)
{
    return find_row(map, (struct heat_row){.lane = lane, .task = task}, compare_tasks);
}

const struct heat_row *heat_map_find_node(const struct heat_map *map, const char *node)
{
    return find_row(map, (struct heat_row){.node = node}, compare_nodes);
}

/* Raises the band of the latest row to that row's values. */
static void close_row(struct heat_map *map)
{
    const struct bin_range range = map->pending_range;
    if (range.end == 0)
        return;
    const size_t first_of_band = map->row / map->rows_per_band * map->band_columns.count;
    for (size_t layer = 0; layer < HEAT_LAYERS; layer++) {
        const struct heat_cell *const cells = map->pending[heat_layers[layer].measure];
        for (size_t column = range.first; cells && column < range.end; column++) {
            float *const value = &map->band_values[layer][first_of_band + column];
            *value =
                fmaxf(*value, (float)heat_cell_value(&cells[column], heat_layers[layer].statistic));
        }
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (map->pending[measure])
            memset(map->pending[measure] + range.first, 0,
                   (range.end - range.first) * sizeof(struct heat_cell));
    map->pending_range = (struct bin_range){0};
}

/* What an interval says of each measure that it has. */
struct readings {
    struct span span;
    size_t count;
    enum measure measures[MEASURE_COUNT];
    double values[MEASURE_COUNT];
};

static void take_readings(const struct interval *interval, struct readings *readings)
{
    /*
     * Power counts for the time that its level holds, as in the sum over nodes, so that the rows
     * add up to that sum.
     */
    const bool holds = interval->first == QUANTITY_POWER;
    readings->span = holds ? interval->hold : interval->span;
    readings->count = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const enum quantity first = measures[measure].first, second = measures[measure].second;
        if (first < interval->first || first >= interval->end)
            continue;
        double value = holds ? interval->held[first] : interval_rate(interval, first);
        const double other = second < interval->end ? interval_rate(interval, second) : (double)NAN;
        if (!isnan(other))
            value = or_zero(value) + other;
        readings->measures[readings->count] = measure;
        readings->values[readings->count] = value;
        readings->count += isnan(value) ? 0U : 1U;
    }
}

static void add_to_cell(struct heat_cell *const grid[MEASURE_COUNT], size_t index,
                        const struct readings *readings, double seconds)
{
    for (size_t i = 0; i < readings->count; i++) {
        struct heat_cell *const cell = &grid[readings->measures[i]][index];
        cell->sum += readings->values[i] * seconds;
        cell->seconds += (float)seconds;
        cell->peak = MAX(cell->peak, (float)readings->values[i]);
    }
}

static struct bin_range add_to_row(struct heat_cell *const grid[MEASURE_COUNT], size_t row,
                                   const struct bins *columns, const struct readings *readings)
{
    const struct bin_range range = bins_touched(columns, readings->span);
    for (size_t column = range.first; column < range.end; column++)
        add_to_cell(grid, row * columns->count + column, readings,
                    bin_overlap(columns, column, readings->span));
    return range;
}

void heat_map_add(struct heat_map *map, const struct heat_row *row, const struct interval *interval)
{
    struct readings readings;
    take_readings(interval, &readings);
    if (readings.span.end <= readings.span.start)
        return;
    const size_t index = (size_t)(row - map->rows.items);
    if (index != map->row)
        close_row(map);
    map->row = index;
    for (size_t i = 0; i < readings.count; i++)
        map->is_sampled[readings.measures[i]] = true;
    add_to_cell(map->totals, index, &readings, span_seconds(readings.span));
    add_to_row(map->cells, index, &map->columns, &readings);
    if (map->bands == 0)
        return;
    const struct bin_range range = add_to_row(map->pending, 0, &map->band_columns, &readings);
    struct bin_range *const pending = &map->pending_range;
    pending->first = pending->end == 0 ? range.first : MIN(pending->first, range.first);
    pending->end = MAX(pending->end, range.end);
}

static void halve_columns(struct heat_map *map)
{
    const size_t before = map->columns.count, after = howmany(before, 2);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        for (size_t i = 0; map->is_sampled[measure] && i < map->rows.count * after; i++) {
            const size_t column = i % after * 2;
            const struct heat_cell *const pair = map->cells[measure] + i / after * before + column;
            const struct heat_cell second = column + 1 < before ? pair[1] : (struct heat_cell){0};
            map->cells[measure][i] =
                (struct heat_cell){pair->sum + second.sum, pair->seconds + second.seconds,
                                   MAX(pair->peak, second.peak)};
        }
    map->columns.count = after;
    map->columns.width *= 2;
}

/* Only the samples tell whether there are GPUs, so the columns were chosen without their layers. */
void heat_map_finish(struct heat_map *map)
{
    close_row(map);
    const size_t layers = count_layers(map->is_sampled), rows = map->rows.count;
    if (layers == 0)
        return;
    if (rows * bytes_of_row(layers, map->columns.count) > map->bytes_for_rows &&
        map->columns.count > FEWEST_COLUMNS)
        halve_columns(map);
    map->rows_that_fit = MIN(rows, map->bytes_for_rows / bytes_of_row(layers, map->columns.count));
}
