#include "h5tools/report/heat_map.h"
#include "h5tools/report/packed.h"
#include "test/unit/suite.h"

#include <string.h>

#define START INT64_C(1700000000)
#define SECONDS 86400
#define BYTES 1650000U

static struct error error;

static void add_memory(struct heat_map *map, uint32_t task, struct span span, double bytes)
{
    struct interval interval = {.span = span, .first = QUANTITY_CPU, .end = QUANTITY_POWER};
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        interval.values[q] = q == QUANTITY_MEMORY ? bytes : (double)NAN;
    heat_map_add(map, heat_map_find_task(map, 0, task), &interval);
}

/* One step, whose tasks hold their number from 1 in bytes, and five times that in the last hour. */
static void fill(struct heat_map *map, struct outline *outline, uint32_t tasks)
{
    const struct span span = {START, START + SECONDS};
    const struct step step = {.name = "0", .is_numbered = true, .span = span};
    *outline = (struct outline){.span = span, .has_series[SERIES_KIND_TASKS] = true};
    CU_ASSERT(array_push(&outline->steps, step, &error));
    for (uint32_t id = 0; id < tasks; id++)
        CU_ASSERT(array_push(&outline->tasks, ((struct task){.id = id, .node = "n1"}), &error));
    *map = (struct heat_map){0};
    CU_ASSERT_FATAL(heat_map_of_tasks(map, outline, &(size_t){0}, BYTES, &error));
    for (uint32_t id = 0; id < tasks; id++) {
        add_memory(map, id, (struct span){START, span.end - 3600}, id + 1);
        add_memory(map, id, (struct span){span.end - 3600, span.end}, 5.0 * (id + 1));
    }
    heat_map_finish(map);
}

static void every_task_has_a_row_with_exact_totals(void)
{
    static const uint32_t counts[] = {1, 110, 111, 6400, 40000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct heat_map map;
        struct outline outline;
        fill(&map, &outline, counts[i]);
        const struct heat_cell *const last = &map.totals[MEASURE_MEMORY][counts[i] - 1];
        CU_ASSERT_EQUAL(map.rows.count, counts[i]);
        CU_ASSERT_DOUBLE_EQUAL(heat_cell_value(last, STATISTIC_MEAN), counts[i] * 28.0 / 24, 1e-6);
        CU_ASSERT_EQUAL(heat_cell_value(last, STATISTIC_PEAK), 5.0 * counts[i]);
        CU_ASSERT(map.is_sampled[MEASURE_MEMORY] && !map.is_sampled[MEASURE_CPU]);
        CU_ASSERT_EQUAL(map.bands == 0, counts[i] <= 110);
        CU_ASSERT_EQUAL(map.rows_that_fit == counts[i], counts[i] < 40000);
        heat_map_free(&map);
        outline_free(&outline);
    }
}

static void a_band_keeps_its_highest_task(void)
{
    struct heat_map map;
    struct outline outline;
    fill(&map, &outline, 9001);
    size_t layer = 0;
    while (heat_layers[layer].measure != MEASURE_MEMORY)
        layer++;
    const float *const values = map.band_values[layer];
    CU_ASSERT(map.rows_per_band == 100 && map.bands == 91);
    CU_ASSERT_EQUAL(values[0], 100);
    CU_ASSERT_EQUAL(values[map.band_columns.count - 1], 500);
    CU_ASSERT_EQUAL(values[90 * map.band_columns.count], 9001);
    heat_map_free(&map);
    outline_free(&outline);
}

static double value_at(const void *values, size_t index)
{
    return ((const double *)values)[index];
}

static double decode(const json_t *packed, size_t index, size_t digits)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *const text = json_string_value(json_object_get(packed, "codes")) + index * digits;
    double code = 0;
    for (size_t i = 0; i < digits; i++)
        code = 64 * code + (double)(strchr(alphabet, text[i]) - alphabet);
    const double least = json_number_value(json_object_get(packed, "least"));
    const double most = json_number_value(json_object_get(packed, "most"));
    if (code < 2)
        return code == 0 ? (double)NAN : 0;
    return least * pow(most / least, (code - 2) / (pow(64, (double)digits) - 3));
}

static void packed_values_are_as_close_as_stated(void)
{
    double values[1000] = {NAN, 0, 1e-3, 1e11};
    uint64_t seed = 4;
    for (size_t i = 4; i < COUNT_OF(values); i++)
        values[i] = pow(10, (double)(next_random(&seed) % 14000) / 1000 - 3);
    for (enum precision digits = PRECISION_COARSE; digits <= PRECISION_FINE; digits++) {
        json_t *const packed = json_from_values(value_at, values, COUNT_OF(values), digits);
        CU_ASSERT(isnan(decode(packed, 0, digits)) && decode(packed, 1, digits) == 0);
        for (size_t i = 2; i < COUNT_OF(values); i++)
            CU_ASSERT_DOUBLE_EQUAL(decode(packed, i, digits) / values[i], 1,
                                   digits == PRECISION_COARSE ? 0.004 : 0.00007);
        json_decref(packed);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(every_task_has_a_row_with_exact_totals),
    TEST(a_band_keeps_its_highest_task),
    TEST(packed_values_are_as_close_as_stated),
    CU_TEST_INFO_NULL,
};
