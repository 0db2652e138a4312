/* Each step, in order of start, takes the first lane that is free. */
#include "h5tools/report/lanes.h"

#include <string.h>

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

size_t *lanes_assign(const struct outline *outline, struct error *error)
{
    const size_t count = outline->steps.count;
    struct placed_step *const order = allocate(count, sizeof *order, error);
    int64_t *const ends = allocate(count, sizeof *ends, error);
    size_t *const lane_of_step = allocate(count, sizeof *lane_of_step, error);
    const bool allocated = order && ends && lane_of_step;
    if (allocated) {
        for (size_t i = 0; i < count; i++)
            order[i] = (struct placed_step){i, &outline->steps.items[i]};
        qsort(order, count, sizeof *order, compare_steps);
    }
    for (size_t i = 0, lanes = 0; allocated && i < count; i++) {
        const struct step *const step = order[i].step;
        size_t lane = step->is_numbered ? 0 : lanes;
        while (lane < lanes && !follows(step, ends[lane]))
            lane++;
        lanes += lane == lanes;
        ends[lane] = step->span.end > ends[lane] ? step->span.end : ends[lane];
        lane_of_step[order[i].index] = lane;
    }
    free(order);
    free(ends);
    if (allocated)
        return lane_of_step;
    free(lane_of_step);
    return NULL;
}
