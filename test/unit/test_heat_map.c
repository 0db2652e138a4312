#include "h5tools/commands/report/heat_map.h"
#include "test/unit/suite.h"

#define START INT64_C(1700000000)
#define SECONDS 86400

static struct error error;

/* One step, whose tasks have one sample each: of `memory`, times their number from 1. */
static void fill(struct heat_map *map, struct outline *outline, uint32_t tasks, double memory)
{
    const struct span span = {START, START + SECONDS};
    const struct step step = {.name = "0", .is_numbered = true, .span = span};
    *outline = (struct outline){.span = span, .has_source[SOURCE_TASK] = true};
    CU_ASSERT(array_push(&outline->steps, step, &error));
    for (uint32_t id = 0; id < tasks; id++) {
        const struct task task = {.id = id, .node = "n1", .times.covered = span};
        CU_ASSERT(array_push(&outline->tasks, task, &error));
    }
    CU_ASSERT_FATAL(heat_map_create(map, outline, &error));
    for (uint32_t id = 0; id < tasks; id++)
        heat_map_add(
            map, id,
            &(struct interval){.span = span, .values[QUANTITY_MEMORY] = memory * (id + 1)});
    heat_map_finish(map);
}

static void cells_are_close_to_their_values_at_any_size(void)
{
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        const double memory = exp2(10 + (double)(next_random(&seed) % 4000) / 99.7);
        struct heat_map map;
        struct outline outline;
        fill(&map, &outline, 1, memory);
        CU_ASSERT_DOUBLE_EQUAL(heat_decode(HEAT_MEMORY, map.cells[HEAT_MEMORY][0]) / memory, 1,
                               0.004);
        CU_ASSERT_EQUAL(heat_decode(HEAT_CPU, map.cells[HEAT_CPU][0]), 0);
        heat_map_free(&map);
        outline_free(&outline);
    }
}

static void the_grid_is_bounded_and_keeps_the_highest_task(void)
{
    struct heat_map map;
    struct outline outline;
    fill(&map, &outline, 9001, 4096);
    const size_t cells = map.lines * map.columns.count;
    CU_ASSERT(cells <= 200000 && map.rows_per_line == 5);
    CU_ASSERT_DOUBLE_EQUAL(heat_decode(HEAT_MEMORY, map.cells[HEAT_MEMORY][0]) / 4096, 5, 0.02);
    CU_ASSERT_DOUBLE_EQUAL(heat_decode(HEAT_MEMORY, map.cells[HEAT_MEMORY][cells - 1]) / 4096, 9001,
                           36);
    heat_map_free(&map);
    outline_free(&outline);
}

CU_TestInfo suite_tests[] = {
    TEST(cells_are_close_to_their_values_at_any_size),
    TEST(the_grid_is_bounded_and_keeps_the_highest_task),
    CU_TEST_INFO_NULL,
};
