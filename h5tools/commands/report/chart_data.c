/* Times are seconds since the job's start. page/data.js reads all this. */
#include "h5tools/commands/report/report.h"
#include "h5tools/output/html.h"

#include <string.h>

/* Half a minute of a day. */
#define MOST_POINTS 2880U
#define SIGNIFICANT_DIGITS 5

static const char *const series_names[QUANTITY_READ_CALLS] = {
    [QUANTITY_CPU] = "cpu",
    [QUANTITY_MEMORY] = "memory",
    [QUANTITY_READ] = "read",
    [QUANTITY_WRITE] = "write",
    [QUANTITY_POWER] = "power",
    [QUANTITY_NETWORK_IN] = "networkIn",
    [QUANTITY_NETWORK_OUT] = "networkOut",
    [QUANTITY_FILESYSTEM_READ] = "filesystemRead",
    [QUANTITY_FILESYSTEM_WRITE] = "filesystemWrite",
};

/* A real, unlike an integer, is cut to its significant digits. */
static json_t *json_from_level(double value)
{
    return value > 1e7 ? json_real(value) : json_from_number(value);
}

/* Where a point is one slot, its low and high are its mean, and are left out. */
static json_t *json_from_timeline(const struct timeline *timeline)
{
    const size_t slots = (timeline->bins.count + MOST_POINTS - 1) / MOST_POINTS;
    json_t *low = json_array(), *mean = json_array(), *high = json_array();
    for (size_t first = 0; first < timeline->bins.count; first += slots) {
        const struct timeline_point point = timeline_condense(timeline, first, slots);
        json_push(&mean, json_from_level(point.mean));
        if (slots > 1) {
            json_push(&low, json_from_level(point.low));
            json_push(&high, json_from_level(point.high));
        }
    }
    return json_pack("{s:I, s:o, s:o, s:o}", "width",
                     (json_int_t)(timeline->bins.width * (double)slots), "low", low, "mean", mean,
                     "high", high);
}

static json_t *json_from_series(const struct usage *usage)
{
    json_t *series = json_object();
    for (enum quantity q = 0; q < COUNT_OF(series_names); q++)
        if (series_names[q] &&
            !isnan(q == QUANTITY_POWER ? usage->summary.energy : usage->totals[q]))
            json_put(&series, series_names[q], json_from_timeline(&usage->timelines[q]));
    return series;
}

/* [name, start, end, lane] */
static json_t *json_from_steps(const struct report *report)
{
    const struct outline *const outline = &report->usage.outline;
    json_t *steps = json_array();
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (step->span.end != 0)
            json_push(&steps, json_pack("[o, I, I, I]", json_from_text(step->name),
                                        (json_int_t)(step->span.start - outline->span.start),
                                        (json_int_t)(step->span.end - outline->span.start),
                                        (json_int_t)report->heat_map.lane_of_step[i]));
    }
    return steps;
}

/* Two base-64 digits for each cell, line after line. */
static json_t *json_from_layer(const struct heat_map *map, enum heat_layer layer)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t count = map->lines * map->columns.count;
    char *const text = malloc(2 * count);
    if (!text)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[map->cells[layer][i] / 64];
        text[2 * i + 1] = digits[map->cells[layer][i] % 64];
    }
    json_t *const cells =
        json_pack("{s:f, s:s%}", "unit", heat_unit(layer), "cells", text, 2 * count);
    free(text);
    return cells;
}

/* [lane, first task, last lane, last task, node or null] */
static json_t *json_from_line(const struct heat_map *map, size_t line)
{
    const size_t end = (line + 1) * map->rows_per_line;
    const struct heat_row *const first = &map->rows.items[line * map->rows_per_line];
    const struct heat_row *const last =
        &map->rows.items[(end < map->rows.count ? end : map->rows.count) - 1];
    const char *node = first->node;
    for (const struct heat_row *row = first; node && row <= last; row++)
        node = row->node && strcmp(row->node, node) == 0 ? node : NULL;
    return json_pack("[I, I, I, I, o]", (json_int_t)first->lane, (json_int_t)first->task,
                     (json_int_t)last->lane, (json_int_t)last->task,
                     node ? json_from_text(node) : json_null());
}

static json_t *json_from_heat_map(const struct heat_map *map)
{
    static const char *const layer_names[HEAT_LAYERS] = {[HEAT_CPU] = "cpu",
                                                         [HEAT_CPU_PEAK] = "cpuPeak",
                                                         [HEAT_MEMORY] = "memory",
                                                         [HEAT_IO] = "io"};
    if (map->lines == 0)
        return json_null();
    json_t *lines = json_array(), *layers = json_object();
    for (size_t line = 0; line < map->lines; line++)
        json_push(&lines, json_from_line(map, line));
    for (enum heat_layer layer = 0; layer < HEAT_LAYERS; layer++)
        json_put(&layers, layer_names[layer], json_from_layer(map, layer));
    return json_pack("{s:I, s:I, s:i, s:o, s:o}", "width", (json_int_t)map->columns.width,
                     "columns", (json_int_t)map->columns.count, "codesPerDoubling",
                     HEAT_CODES_PER_DOUBLING, "lines", lines, "layers", layers);
}

bool report_write_chart_data(const struct report *report, FILE *stream, struct error *error)
{
    json_t *const data = json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "duration", json_from_number(report->usage.summary.duration),
        "steps", json_from_steps(report), "flags", json_from_findings(&report->record.findings),
        "series", json_from_series(&report->usage), "heatMap",
        json_from_heat_map(&report->heat_map));
    return html_data(data, SIGNIFICANT_DIGITS, stream, error);
}
