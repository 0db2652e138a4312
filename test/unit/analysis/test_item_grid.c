#include "h5tools/analysis/item/grid.h"
#include "test/unit/suite.h"

#include <math.h>

enum {
    ORIGIN = 1000,
    ROWS = 400,
    SAMPLES = 40
};

struct reading {
    int64_t time;
    double value;
};

static void place(const struct reading *samples, size_t count, bool is_amount, uint64_t interval,
                  uint64_t window_rows, double cells[ROWS])
{
    for (size_t row = 0; row < ROWS; row++)
        cells[row] = (double)NAN;
    size_t next = 0;
    for (uint64_t first = 0; first < ROWS; first += window_rows) {
        const struct grid_window window = {
            {ORIGIN, interval}, first, first + window_rows, cells + first};
        for (; next < count; next++) {
            const bool is_last = next + 1 == count;
            const struct sample sample = {.since = next ? samples[next - 1].time : ORIGIN,
                                          .time = samples[next].time,
                                          .until =
                                              samples[is_last ? next : next + 1].time + is_last,
                                          .is_first = next == 0,
                                          .is_last = is_last};
            if (!(is_amount ? grid_place_amount : grid_place_level)(&window, &sample,
                                                                    samples[next].value))
                break;
        }
    }
}

static const struct reading uneven[] = {{1001, 1}, {1004, 6}, {1004, 3}, {1004, 2}, {1005, 8}};

static void levels_hold_until_the_next_sample(void)
{
    double cells[ROWS];
    place(uneven, 5, false, 1, ROWS, cells);
    CU_ASSERT(isnan(cells[0]) && cells[1] == 1 && cells[3] == 1 && cells[4] == 2 && cells[5] == 8);
    CU_ASSERT(isnan(cells[6]));
}

static void amounts_are_shared_over_their_time(void)
{
    double cells[ROWS];
    place(uneven, 5, true, 2, ROWS, cells);
    CU_ASSERT(isnan(cells[0]) && cells[1] == 1 + 2 && cells[2] == 4 + 3 + 2 && cells[3] == 8);
    CU_ASSERT(isnan(cells[4]));
}

static void windows_change_nothing_and_totals_are_kept(void)
{
    static const uint64_t window_sizes[] = {1, 2, 5, 16};
    uint64_t seed = 3;
    for (int round = 0; round < 400; round++) {
        struct reading samples[SAMPLES];
        double total = 0, whole[ROWS], pieces[ROWS];
        for (size_t i = 0; i < SAMPLES; i++) {
            samples[i].time =
                (i ? samples[i - 1].time : ORIGIN) + (int64_t)(next_random(&seed) % 9);
            total += samples[i].value = (double)(next_random(&seed) % 100);
        }
        const bool is_amount = round % 2;
        const uint64_t interval = 1 + next_random(&seed) % 7;
        place(samples, SAMPLES, is_amount, interval, ROWS, whole);
        place(samples, SAMPLES, is_amount, interval, window_sizes[round / 2 % 4], pieces);
        for (size_t row = 0; row < ROWS; row++) {
            CU_ASSERT(isnan(whole[row]) ? isnan(pieces[row]) : whole[row] == pieces[row]);
            total -= isnan(whole[row]) ? 0 : whole[row];
        }
        CU_ASSERT(!is_amount || fabs(total) < 1e-9);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(levels_hold_until_the_next_sample),
    TEST(amounts_are_shared_over_their_time),
    TEST(windows_change_nothing_and_totals_are_kept),
    CU_TEST_INFO_NULL,
};
