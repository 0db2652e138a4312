#include "h5tools/analysis/timeline.h"

#include "h5tools/base/memory.h"

#include <math.h>
#include <sys/param.h>

#define MOST_SLOTS (1U << 19)
/*
 * Adding up the changes leaves rounding errors. A value below this share of the peak is only that.
 */
#define ROUNDING_ERROR 1e-11

bool timeline_create(struct timeline *timeline, struct span span, struct error *error)
{
    return timeline_create_within(timeline, span, MOST_SLOTS, error);
}

bool timeline_create_within(struct timeline *timeline, struct span span, size_t slots,
                            struct error *error)
{
    *timeline = (struct timeline){.bins = bins_at_most(span, MIN(slots, MOST_SLOTS))};
    timeline->slots = allocate(timeline->bins.count + 1, sizeof *timeline->slots, error);
    return timeline->slots != NULL;
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->slots);
    timeline->slots = NULL;
}

void timeline_next_table(struct timeline *timeline)
{
    timeline->end_of_table = 0;
}

static size_t first_slot_from(const struct bins *bins, int64_t time)
{
    const size_t seconds = (size_t)(time - bins->start), width = (size_t)bins->width;
    return width == 1 ? seconds : (seconds + width - 1) / width;
}

static void raise_slots(struct timeline *timeline, size_t first, size_t end, double value,
                        int64_t tables)
{
    timeline->slots[first].value += value;
    timeline->slots[first].tables += tables;
    timeline->slots[end].value -= value;
    timeline->slots[end].tables -= tables;
}

/*
 * A sample takes the slots that begin inside it, so that consecutive steps never share a slot. If
 * no slot begins inside it, it can only raise the last slot that its table took.
 */
void timeline_add(struct timeline *timeline, struct span span, double value)
{
    const size_t count = timeline->bins.count, taken = timeline->end_of_table;
    size_t first = first_slot_from(&timeline->bins, span.start);
    size_t end = first_slot_from(&timeline->bins, span.end);
    if (taken == 0 && end == first) {
        first = first < count ? first : count - 1;
        end = first + 1;
    }
    first = first > taken ? first : taken;
    if (end > first) {
        raise_slots(timeline, first, end, value, 1);
        timeline->end_of_table = end;
        timeline->last_value = value;
    } else if (value > timeline->last_value) {
        raise_slots(timeline, taken - 1, taken, value - timeline->last_value, 0);
        timeline->last_value = value;
    }
}

void timeline_finish(struct timeline *timeline)
{
    struct timeline_slot sum = {0};
    double peak = 0;
    for (size_t i = 0; i < timeline->bins.count; i++) {
        sum.value += timeline->slots[i].value;
        sum.tables += timeline->slots[i].tables;
        peak = sum.value > peak ? sum.value : peak;
        if (sum.value < ROUNDING_ERROR * peak)
            sum.value = 0;
        timeline->slots[i] = sum;
    }
}

struct timeline_point timeline_condense(const struct timeline *timeline, size_t first, size_t count)
{
    double low = INFINITY, high = 0, sum = 0, sampled = 0;
    for (size_t i = first; i < first + count && i < timeline->bins.count; i++) {
        const struct timeline_slot *const slot = &timeline->slots[i];
        if (slot->tables == 0)
            continue;
        low = slot->value < low ? slot->value : low;
        high = slot->value > high ? slot->value : high;
        sum += slot->value;
        sampled++;
    }
    if (sampled == 0)
        return (struct timeline_point){NAN, NAN, NAN};
    return (struct timeline_point){low, sum / sampled, high};
}
