/*
 * A heat map as the JSON that page/map_rows.js reads. If not all rows fit the page, it keeps those
 * that a reader will look for, and fills up with the first of the others.
 */
#include "h5tools/report/chart_data.h"
#include "h5tools/report/packed.h"
#include "h5tools/slurm/step_names.h"

#include <sys/param.h>

struct map_writer {
    const struct heat_map *map;
    uint32_t *findings_of_row; /* A bit for each finding that names it, by index in the record. */
    bool *is_kept;
    size_t *kept; /* Those rows' indices, in order. */
    size_t kept_count;
    json_t *names, *index_of_name; /* Rows refer to steps and nodes by their place in `names`. */

    const struct heat_layer *layer; /* The one being written. */
};

_Static_assert(FLAG_COUNT < 32,
               "a row has a bit for each finding, and JavaScript's integers have room for 31");

static void keep_row(struct map_writer *writer, size_t row)
{
    if (writer->is_kept[row] || writer->kept_count == writer->map->rows_that_fit)
        return;
    writer->is_kept[row] = true;
    writer->kept_count++;
}

static void mark_named_rows(struct map_writer *writer, const struct report *report)
{
    const struct findings *const findings = &report->record.findings;
    const size_t most_kept = writer->map->rows_that_fit / (findings->count + 1);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *const finding = &findings->items[i];
        const struct step *const step = report_find_step(report, finding->step);
        for (size_t named = 0; step && named < finding->tasks.count; named++) {
            const struct heat_row *const row = heat_map_find_task(
                writer->map, report_lane(report, step), finding->tasks.items[named]);
            const size_t index = (size_t)(row - writer->map->rows.items);
            writer->findings_of_row[index] |= 1U << i;
            if (named < most_kept)
                keep_row(writer, index);
        }
    }
}

static void keep_highest_row(struct map_writer *writer, enum measure measure,
                             enum statistic statistic)
{
    size_t highest = 0;
    double most = 0;
    for (size_t row = 0; row < writer->map->rows.count; row++) {
        const double value = heat_cell_value(&writer->map->totals[measure][row], statistic);
        if (value > most) {
            most = value;
            highest = row;
        }
    }
    keep_row(writer, highest);
}

static void choose_rows(struct map_writer *writer)
{
    const struct heat_map *const map = writer->map;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (map->is_sampled[measure]) {
            keep_highest_row(writer, measure, STATISTIC_MEAN);
            keep_highest_row(writer, measure, STATISTIC_PEAK);
        }
    for (size_t row = 0, count = 0; row < map->rows.count; row++) {
        keep_row(writer, row);
        if (writer->is_kept[row])
            writer->kept[count++] = row;
    }
}

static json_int_t index_of_name(struct map_writer *writer, const char *name)
{
    if (!name)
        return -1;
    const json_t *const known = json_object_get(writer->index_of_name, name);
    if (known)
        return json_integer_value(known);
    const json_int_t index = (json_int_t)json_array_size(writer->names);
    json_push(&writer->names, json_from_text(name));
    /* If this fails, the name is only listed twice. */
    json_object_set_new_nocheck(writer->index_of_name, name, json_integer(index));
    return index;
}

/* [index, lane, task, step, node, findings] */
static json_t *json_from_row(struct map_writer *writer, size_t index)
{
    const struct heat_row *const row = &writer->map->rows.items[index];
    const json_int_t step = index_of_name(writer, row->step ? step_title(row->step) : NULL);
    return json_pack("[I, I, I, I, I, I]", (json_int_t)index, (json_int_t)row->lane,
                     (json_int_t)row->task, step, index_of_name(writer, row->node),
                     (json_int_t)writer->findings_of_row[index]);
}

/* [first row, last row, findings] */
static json_t *json_from_band(struct map_writer *writer, size_t band)
{
    const size_t first = band * writer->map->rows_per_band;
    const size_t end = MIN(first + writer->map->rows_per_band, writer->map->rows.count);
    uint32_t findings = 0;
    for (size_t row = first; row < end; row++)
        findings |= writer->findings_of_row[row];
    json_t *const first_row = json_from_row(writer, first);
    return json_pack("[o, o, I]", first_row, json_from_row(writer, end - 1), (json_int_t)findings);
}

static double cell_at(const void *context, size_t index)
{
    const struct map_writer *const writer = context;
    const size_t columns = writer->map->columns.count, row = writer->kept[index / columns];
    const struct heat_cell *const cells = writer->map->cells[writer->layer->measure];
    return heat_cell_value(&cells[row * columns + index % columns], writer->layer->statistic);
}

/* Each row's mean, then its peak. */
static double total_at(const void *context, size_t index)
{
    const struct map_writer *const writer = context;
    return heat_cell_value(&writer->map->totals[writer->layer->measure][writer->kept[index / 2]],
                           index % 2 ? STATISTIC_PEAK : STATISTIC_MEAN);
}

static double band_value_at(const void *values, size_t index)
{
    return (double)((const float *)values)[index];
}

static json_t *json_from_layers(struct map_writer *writer)
{
    const struct heat_map *const map = writer->map;
    const size_t rows = writer->kept_count;
    json_t *layers = json_object();
    for (size_t i = 0; i < HEAT_LAYERS; i++) {
        writer->layer = &heat_layers[i];
        if (map->is_sampled[writer->layer->measure])
            json_put(
                &layers, writer->layer->name,
                json_pack(
                    "{s:o, s:o, s:o}", "cells",
                    json_from_values(cell_at, writer, rows * map->columns.count, PRECISION_COARSE),
                    "totals", json_from_values(total_at, writer, 2 * rows, PRECISION_FINE), "bands",
                    json_from_values(band_value_at, map->band_values[i],
                                     map->bands * map->band_columns.count, PRECISION_COARSE)));
    }
    return layers;
}

json_t *json_from_columns(const struct bins *columns)
{
    return json_pack("{s:I, s:I}", "width", (json_int_t)columns->width, "count",
                     (json_int_t)columns->count);
}

static json_t *json_from_rows_and_layers(struct map_writer *writer)
{
    const struct heat_map *const map = writer->map;
    json_t *rows = json_array(), *bands = json_array();
    for (size_t i = 0; i < writer->kept_count; i++)
        json_push(&rows, json_from_row(writer, writer->kept[i]));
    for (size_t band = 0; band < map->bands; band++)
        json_push(&bands, json_from_band(writer, band));
    return json_pack("{s:o, s:I, s:o, s:o, s:I, s:o, s:O, s:o}", "rows", rows, "rowCount",
                     (json_int_t)map->rows.count, "columns", json_from_columns(&map->columns),
                     "bands", bands, "rowsPerBand", (json_int_t)map->rows_per_band, "bandColumns",
                     json_from_columns(&map->band_columns), "names", writer->names, "layers",
                     json_from_layers(writer));
}

json_t *json_from_heat_map(const struct report *report, const struct heat_map *map)
{
    if (map->rows_that_fit == 0)
        return json_null();
    struct map_writer writer = {
        .map = map,
        .findings_of_row = calloc(map->rows.count, sizeof *writer.findings_of_row),
        .is_kept = calloc(map->rows.count, sizeof *writer.is_kept),
        .kept = calloc(map->rows_that_fit, sizeof *writer.kept),
        .names = json_array(),
        .index_of_name = json_object(),
    };
    json_t *data = NULL;
    if (writer.findings_of_row && writer.is_kept && writer.kept) {
        if (map == &report->tasks)
            mark_named_rows(&writer, report);
        choose_rows(&writer);
        data = json_from_rows_and_layers(&writer);
    }
    free(writer.findings_of_row);
    free(writer.is_kept);
    free(writer.kept);
    json_decref(writer.names);
    json_decref(writer.index_of_name);
    return data;
}
