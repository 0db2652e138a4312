#include "filter/series/series.h"

#include "filter/kernels/kernels.h"

/* A copy of so many places overshoots, so that short series take no branch on their length. */
#define PLACES_AT_ONCE 16U

size_t prof_series_space(size_t length)
{
    return (length + PLACES_AT_ONCE) * (sizeof(uint16_t) + 3 * sizeof(uint32_t)) +
           4 * PROF_PIECE_OVERHEAD;
}

struct prof_series prof_take_series(struct prof_codec *codec, size_t length)
{
    struct prof_series series = {.labels = prof_take(codec, length * sizeof *series.labels)};
    series.previous = prof_take_positions(codec, length);
    series.order = prof_take_positions(codec, length + PLACES_AT_ONCE);
    series.starts = prof_take_positions(codec, length + 1);
    return series;
}

/* For series that take strict turns, as most do. */
static void index_turns(struct prof_series *series)
{
    const uint32_t length = (uint32_t)series->length, period = (uint32_t)series->count;
    const uint32_t rounds = length / period, longer = length % period;
    uint32_t *const order = series->order, *const previous = series->previous;
    uint32_t start = 0;
    for (uint32_t label = 0; label < period; label++) {
        const size_t size = rounds + (label < longer);
        series->starts[label] = start;
        uint32_t *const places = order + start;
        for (uint32_t i = 0, place = label; i < size; i++, place += period)
            places[i] = place;
        start += (uint32_t)size;
        previous[label] = label;
    }
    series->starts[period] = length;
    for (uint32_t place = period; place < length; place++)
        previous[place] = place - period;
}

void prof_index_series(struct prof_series *series)
{
    if (memcmp(series->labels, series->labels + series->count,
               (series->length - series->count) * sizeof *series->labels) == 0) {
        index_turns(series);
        return;
    }
    /* A counting sort, in which each series' cursor ends up as the next one's start. */
    uint32_t *const cursors = series->starts + 1, *const order = series->order;
    uint32_t *const previous = series->previous;
    const uint16_t *const labels = series->labels;
    const uint32_t length = (uint32_t)series->length;
    memset(series->starts, 0, (series->count + 1) * sizeof *series->starts);
    for (size_t i = 0; i < length; i++)
        cursors[labels[i]]++;
    for (uint32_t label = 0, start = 0; label < series->count; label++) {
        const uint32_t size = cursors[label];
        cursors[label] = start;
        start += size;
    }
    for (uint32_t i = 0; i < length; i++)
        order[cursors[labels[i]]++] = i;
    for (size_t i = 1; i < length; i++)
        previous[order[i]] = order[i - 1];
    for (size_t label = 0; label < series->count; label++)
        previous[order[series->starts[label]]] = order[series->starts[label]];
}

void prof_labels_encode(struct prof_codec *codec, struct prof_writer *writer,
                        const struct prof_series *series, uint32_t period)
{
    const size_t used = codec->used;
    uint64_t *const labels = prof_take_words(codec, series->length);
    for (size_t i = 0; i < series->length; i++)
        labels[i] = series->labels[i];
    prof_sequence_encode(
        codec, writer,
        (struct prof_sequence){.values = labels, .count = series->length, .lags = {{period}}});
    codec->used = used;
}

bool prof_labels_decode(struct prof_codec *codec, struct prof_reader *reader,
                        struct prof_series *series, size_t length)
{
    const size_t used = codec->used;
    uint64_t *const labels = prof_take_words(codec, length);
    if (!prof_sequence_decode(codec, reader, labels, length))
        return false;
    const struct prof_survey survey = codec->kernels->survey(labels, length);
    if (survey.min < 0 || (uint64_t)survey.max >= length)
        return false;
    /* Once the highest label has appeared in its turn, no later one can be out of turn. */
    const size_t count = (size_t)survey.max + 1;
    for (size_t i = 0, seen = 0; seen < count; i++) {
        if (labels[i] > seen)
            return false;
        seen += labels[i] == seen;
    }
    codec->kernels->find_distances(series->labels, labels, length, 0);
    series->length = length;
    series->count = count;
    prof_index_series(series);
    codec->used = used;
    return true;
}

static size_t length_of(const struct prof_series *series, size_t label)
{
    return series->starts[label + 1] - series->starts[label];
}

void prof_list_places(struct prof_codec *codec, const struct prof_series *series,
                      const uint64_t *owners, size_t index, struct prof_part *part)
{
    uint32_t *const owned = prof_take_positions(codec, series->count);
    size_t count = 0, length = 0;
    for (uint32_t label = 0, all = (uint32_t)series->count; label < all; label++) {
        owned[count] = label;
        count += owners[label] == index;
    }
    for (size_t i = 0; i < count; i++)
        length += length_of(series, owned[i]);
    part->is_of_series = true;
    part->length = length;
    part->places = NULL;
    if (length == 0 || (length == series->length && !part->by_series))
        return;

    uint32_t *const places = prof_take_positions(codec, length + PLACES_AT_ONCE);
    part->places = places;
    if (!part->by_series) {
        for (uint32_t place = 0, next = 0; next < length; place++) {
            places[next] = place;
            next += owners[series->labels[place]] == index;
        }
        return;
    }
    /* Each label in turn gives way to its series' length. */
    part->lengths = owned;
    part->series_count = count;
    for (size_t i = 0, next = 0; i < count; next += owned[i++]) {
        const uint32_t *const from = series->order + series->starts[owned[i]];
        owned[i] = (uint32_t)length_of(series, owned[i]);
        for (size_t done = 0; done < owned[i]; done += PLACES_AT_ONCE)
            memcpy(places + next + done, from + done, PLACES_AT_ONCE * sizeof *places);
    }
}

void prof_gather(const struct prof_part *part, uint64_t *restrict out, const uint64_t *whole)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < part->length; i++)
        out[i] = whole[part->places[i]];
}

void prof_scatter(const struct prof_part *part, uint64_t *restrict whole, const uint64_t *in)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < part->length; i++)
        whole[part->places[i]] = in[i];
}

struct prof_part prof_part_without(struct prof_codec *codec, const struct prof_part *part,
                                   const uint32_t *holes, size_t hole_count)
{
    struct prof_part rest = {.by_series = part->by_series,
                             .differences = part->differences,
                             .length = part->length - hole_count};
    if (part->differences > 0 && part->by_series) {
        uint32_t *const lengths = prof_take_positions(codec, part->series_count);
        for (size_t i = 0, end = 0, passed = 0; i < part->series_count; i++) {
            lengths[rest.series_count] = part->lengths[i];
            for (end += part->lengths[i]; passed < hole_count && holes[passed] < end; passed++)
                lengths[rest.series_count]--;
            rest.series_count += lengths[rest.series_count] > 0;
        }
        rest.lengths = lengths;
    } else if (part->differences > 0) {
        uint32_t *const places = prof_take_positions(codec, part->length);
        for (uint32_t i = 0, passed = 0; i < part->length; i++) {
            places[i - passed] = part->places ? part->places[i] : i;
            passed += passed < hole_count && holes[passed] == i;
        }
        rest.places = places;
    }
    return rest;
}

/* A part's members, sorted by age, and what it takes to go through them in their own order. */
struct ages {
    uint64_t *lists[PROF_MAX_DIFFERENCES + 1];
    size_t sizes[PROF_MAX_DIFFERENCES + 1];
    /* The rest is only for a part in the order of the rows. */
    const uint16_t *labels; /* Of its members. */
    size_t settled;         /* From this member on, all are in the last list. */
    uint8_t *ages;          /* Of each series' next member, up to the number of differences. */
    uint64_t *values;       /* The last of each series. */
    uint64_t *steps;
};

static void count_young_in_rows(struct prof_codec *codec, const struct prof_series *series,
                                const struct prof_part *part, struct ages *found)
{
    found->labels = series->labels;
    if (part->places) {
        uint16_t *const labels = prof_take(codec, part->length * sizeof *labels);
        for (size_t i = 0; i < part->length; i++)
            labels[i] = series->labels[part->places[i]];
        found->labels = labels;
    }
    found->values = prof_take_words(codec, series->count);
    found->steps = prof_take_words(codec, series->count);
    uint8_t *const ages = found->ages = memset(prof_take(codec, series->count), 0, series->count);
    for (size_t i = 0, missing = part->differences * series->count; i < part->length && missing > 0;
         i++) {
        if (ages[found->labels[i]] < part->differences) {
            found->sizes[ages[found->labels[i]]++]++;
            found->settled = i + 1;
            missing--;
        }
    }
    memset(ages, 0, series->count);
}

static struct ages take_ages(struct prof_codec *codec, const struct prof_series *series,
                             const struct prof_part *part)
{
    struct ages found = {.lists = {prof_take_words(codec, part->length)}};
    const unsigned oldest = part->differences;
    if (!part->by_series)
        count_young_in_rows(codec, series, part, &found);
    else
        found.sizes[0] = part->series_count;
    for (size_t i = 0; part->by_series && oldest > 1 && i < part->series_count; i++)
        found.sizes[1] += part->lengths[i] > 1;
    found.sizes[oldest] = part->length - found.sizes[0] - found.sizes[1];
    for (unsigned age = 1; age <= oldest; age++)
        found.lists[age] = found.lists[age - 1] + found.sizes[age - 1];
    return found;
}

static void take_differences(struct ages ages, const struct prof_part *part,
                             const uint64_t *members)
{
    const unsigned oldest = part->differences;
    const size_t length = part->length, simple_from = oldest == 1 ? ages.settled : length;
    uint64_t *rest = ages.lists[oldest];
    for (size_t i = 0; i < simple_from; i++) {
        const size_t label = ages.labels[i], age = ages.ages[label];
        const uint64_t step = age ? members[i] - ages.values[label] : members[i];
        if (age < oldest)
            *ages.lists[ages.ages[label]++]++ = step;
        else
            *rest++ = oldest == 2 ? step - ages.steps[label] : step;
        ages.values[label] = members[i];
        ages.steps[label] = step;
    }
    for (size_t i = simple_from; i < length; i++) {
        const uint64_t member = members[i];
        *rest++ = member - ages.values[ages.labels[i]];
        ages.values[ages.labels[i]] = member;
    }
}

/* The same where each series lies in one piece. */
static void take_differences_by_series(const struct prof_kernels *kernels, struct ages ages,
                                       const struct prof_part *part, const uint64_t *members)
{
    for (size_t turn = 0, start = 0, length; turn < part->series_count; turn++, start += length) {
        length = part->lengths[turn];
        const uint64_t *const in = members + start;
        *ages.lists[0]++ = in[0];
        if (part->differences == 1) {
            kernels->subtract(ages.lists[1], in + 1, in, length - 1);
            ages.lists[1] += length - 1;
        } else if (length > 1) {
            *ages.lists[1]++ = in[1] - in[0];
            for (size_t i = 2; i < length; i++)
                *ages.lists[2]++ = in[i] - 2 * in[i - 1] + in[i - 2];
        }
    }
}

static void undo_differences(struct ages ages, const struct prof_part *part, uint64_t *members)
{
    const unsigned oldest = part->differences;
    const size_t length = part->length, simple_from = oldest == 1 ? ages.settled : length;
    const uint64_t *rest = ages.lists[oldest];
    for (size_t i = 0; i < simple_from; i++) {
        const size_t label = ages.labels[i], age = ages.ages[label];
        const uint64_t step = age < oldest  ? *ages.lists[ages.ages[label]++]++
                              : oldest == 2 ? *rest++ + ages.steps[label]
                                            : *rest++;
        members[i] = ages.values[label] = age ? ages.values[label] + step : step;
        ages.steps[label] = step;
    }
#pragma GCC unroll 4
    for (size_t i = simple_from; i < length; i++)
        members[i] = ages.values[ages.labels[i]] += *rest++;
}

static void undo_differences_by_series(struct ages ages, const struct prof_part *part,
                                       uint64_t *members)
{
    for (size_t turn = 0, start = 0, length; turn < part->series_count; turn++, start += length) {
        length = part->lengths[turn];
        uint64_t *const out = members + start;
        uint64_t value = out[0] = *ages.lists[0]++;
        if (part->differences == 1) {
#pragma GCC unroll 4
            for (size_t i = 1; i < length; i++)
                out[i] = value += ages.lists[1][i - 1];
            ages.lists[1] += length - 1;
        } else if (length > 1) {
            uint64_t step = *ages.lists[1]++;
            out[1] = value += step;
#pragma GCC unroll 4
            for (size_t i = 2; i < length; i++)
                out[i] = value += step += ages.lists[2][i - 2];
            ages.lists[2] += length - 2;
        }
    }
}

void prof_members_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const struct prof_series *series, const struct prof_part *part,
                         struct prof_sequence members)
{
    if (part->differences == 0) {
        prof_sequence_encode(codec, writer, members);
        return;
    }
    const size_t used = codec->used;
    const struct ages ages = take_ages(codec, series, part);
    if (part->by_series)
        take_differences_by_series(codec->kernels, ages, part, members.values);
    else
        take_differences(ages, part, members.values);
    for (unsigned age = 0; age <= part->differences; age++)
        prof_sequence_encode(codec, writer,
                             (struct prof_sequence){.values = ages.lists[age],
                                                    .count = ages.sizes[age],
                                                    .lags = age == part->differences
                                                                ? members.lags
                                                                : (struct prof_lags){{0}}});
    codec->used = used;
}

bool prof_members_decode(struct prof_codec *codec, struct prof_reader *reader,
                         const struct prof_series *series, const struct prof_part *part,
                         struct prof_outline *outline, uint64_t *items)
{
    if (part->differences == 0)
        return prof_outline_decode(codec, reader, outline, items, part->length);
    const size_t used = codec->used;
    const struct ages ages = take_ages(codec, series, part);
    for (unsigned age = 0; age <= part->differences; age++)
        if (!prof_sequence_decode(codec, reader, ages.lists[age], ages.sizes[age]))
            return false;
    if (part->by_series)
        undo_differences_by_series(ages, part, items);
    else
        undo_differences(ages, part, items);
    prof_outline_as(outline, PROF_OUTLINE_DENSE, part->length);
    codec->used = used;
    return true;
}
