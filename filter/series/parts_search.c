#include "filter/series/parts_search.h"

#include "filter/column/mapping_search.h"
#include "filter/sequence/estimate.h"

#define SAMPLE_SIZE 128U
#define STEPS_PER_SERIES 16U
/* Series go into scales by the mean length of their steps. Scale 0 is for those with none. */
#define BITS_PER_SCALE 2.5
#define SCALES 28U
/* A part takes some 200 bits of headers and tables, and saves about a bit on each value. */
#define MIN_PART_LENGTH 256U
/* From this length on, a series repays tables of its own. */
#define LONG_SERIES 512U
/* What the prefix, the part and its first values' node take. */
#define OVERHEAD_BITS 40.0

/* The bits saved by steps within series, over the values or their steps from row to row. */
static double estimate_saving(const struct prof_codec *codec, const struct prof_series *series,
                              const uint64_t *integers, unsigned *differences)
{
    uint64_t values[SAMPLE_SIZE], row_steps[SAMPLE_SIZE], steps[SAMPLE_SIZE],
        second_steps[SAMPLE_SIZE];
    size_t size = 0, second_size = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        const size_t place = 1 + prof_sample_position(i, series->length - 1),
                     previous = series->previous[place];
        const size_t earlier = series->previous[previous];
        values[i] = integers[place];
        row_steps[i] = integers[place] - integers[place - 1];
        steps[size] = integers[place] - integers[previous];
        second_steps[second_size] = steps[size] - (integers[previous] - integers[earlier]);
        size += previous != place;
        second_size += earlier != previous;
    }
    const size_t length = series->length, later = length - series->count;
    const double plain = fmin(prof_estimate_bits(codec, values, SAMPLE_SIZE, length),
                              prof_estimate_bits(codec, row_steps, SAMPLE_SIZE, length));
    const double first = prof_estimate_bits(codec, steps, size, later);
    /* A series' first step costs what a step does. */
    const double second = second_size == 0
                              ? first
                              : prof_estimate_bits(codec, second_steps, second_size, later) *
                                        (double)second_size / (double)size +
                                    first * (double)(size - second_size) / (double)size;
    *differences = second < 0.95 * first ? 2 : 1;
    return plain * (double)later / (double)length - fmin(first, second) - OVERHEAD_BITS;
}

/* Series of one family and scale. */
struct group {
    size_t length;
    double second_gain; /* The bits that second differences save over first ones. */
    unsigned part;
};

static size_t join_group(const struct prof_series *series, const struct prof_column *column,
                         size_t label, struct group *groups)
{
    const uint32_t *const places = series->order + series->starts[label];
    const size_t length = series->starts[label + 1] - series->starts[label];
    const size_t count = length < 3 ? 0 : PROF_MIN(length - 2, STEPS_PER_SERIES),
                 stride = count ? (length - 2) / count : 0;
    unsigned bits = 0, second_bits = 0, family = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *const at = places + i * stride;
        const uint64_t middle = column->integers[at[1]], step = column->integers[at[2]] - middle;
        bits += prof_signed_length(step);
        second_bits += prof_signed_length(step - (middle - column->integers[at[0]]));
    }
    for (size_t i = 0; i < 3 && prof_is_float(column); i++)
        family = PROF_MAX(family, prof_family_of(column->values[places[i * (length - 1) / 2]],
                                                 prof_is_narrow(column)));
    const double first_mean = count ? bits / (double)count : 0,
                 second_mean = count ? second_bits / (double)count : 0;
    const size_t index =
        family * SCALES + (bits ? 1 + (size_t)(fmin(first_mean, second_mean) / BITS_PER_SCALE) : 0);
    groups[index].length += length;
    groups[index].second_gain += (first_mean - second_mean) * (double)length;
    return index;
}

/* Joins neighbouring scales of a family until they make a part that is long enough. */
static void form_parts(struct group *groups, struct prof_parts_plan *plan, double *second_gains)
{
    for (struct group *family = groups; family < groups + PROF_FAMILIES * SCALES;
         family += SCALES) {
        size_t left = 0, filled = 0;
        for (size_t scale = 0; scale < SCALES; scale++)
            left += family[scale].length;
        for (size_t scale = 0; left > 0; left -= family[scale++].length) {
            const bool is_new =
                filled == 0 || (filled >= MIN_PART_LENGTH && left >= MIN_PART_LENGTH / 2);
            if (family[scale].length > 0 && is_new && plan->count < PROF_MAX_PLANNED_PARTS) {
                plan->count++;
                filled = 0;
            }
            filled += family[scale].length;
            if (family[scale].length > 0) {
                family[scale].part = (unsigned)plan->count - 1;
                second_gains[plan->count - 1] += family[scale].second_gain;
            }
        }
    }
}

bool prof_plan_parts(struct prof_codec *codec, const struct prof_series *series,
                     const struct prof_column *column, struct prof_parts_plan *plan)
{
    unsigned differences;
    *plan = (struct prof_parts_plan){
        .saved_bits = estimate_saving(codec, series, column->integers, &differences),
        .by_series = true};
    if (plan->saved_bits <= 0)
        return false;
    plan->owners = prof_take_words(codec, series->count);
    struct group groups[PROF_FAMILIES * SCALES] = {{0}};
    for (size_t label = 0; label < series->count; label++)
        plan->owners[label] = join_group(series, column, label, groups);
    const bool is_still = groups[0].length == series->length;
    plan->by_series &= !is_still;

    if (!is_still && series->count <= PROF_MAX_PLANNED_PARTS &&
        series->length >= series->count * LONG_SERIES) {
        for (; plan->count < series->count; plan->count++)
            plan->owners[plan->count] = plan->count;
        return true;
    }
    double second_gains[PROF_MAX_PLANNED_PARTS] = {0};
    form_parts(groups, plan, second_gains);
    for (size_t label = 0; label < series->count; label++)
        plan->owners[label] = groups[plan->owners[label]].part;
    /* Lengths know nothing of a step that all series share, which the sample's estimate does. */
    for (size_t i = 0; i < plan->count; i++)
        plan->differences[i] = second_gains[i] > 0 && differences == 2 ? 2 : 1;
    return true;
}
