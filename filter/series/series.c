#include "filter/series/series.h"

#include "filter/kernels/kernels.h"

size_t prof_series_space(size_t length)
{
    return (length + 1) * (sizeof(uint16_t) + 3 * sizeof(uint32_t)) + 4 * PROF_PIECE_OVERHEAD;
}

struct prof_series prof_take_series(struct prof_codec *codec, size_t length)
{
    struct prof_series series = {.labels = prof_take(codec, length * sizeof *series.labels)};
    series.previous = prof_take_positions(codec, length);
    series.order = prof_take_positions(codec, length);
    series.starts = prof_take_positions(codec, length + 1);
    return series;
}

void prof_index_series(struct prof_series *series)
{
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
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        if (labels[i] > count)
            return false;
        count += labels[i] == count;
        series->labels[i] = (uint16_t)labels[i];
    }
    series->length = length;
    series->count = count;
    prof_index_series(series);
    codec->used = used;
    return true;
}

void prof_list_places(struct prof_codec *codec, const struct prof_series *series,
                      const uint64_t *owners, size_t index, struct prof_part *part)
{
    size_t length = 0;
    for (size_t label = 0; label < series->count; label++)
        length += owners[label] == index ? series->starts[label + 1] - series->starts[label] : 0;
    part->length = length;
    part->places = NULL;
    part->labels = series->labels;
    if (length == series->length && !part->by_series)
        return;

    uint32_t *const places = prof_take_positions(codec, length);
    uint16_t *const labels = prof_take(codec, length * sizeof *labels);
    for (size_t label = 0, next = 0; part->by_series && label < series->count; label++) {
        const size_t start = series->starts[label],
                     size = owners[label] == index ? series->starts[label + 1] - start : 0;
        for (size_t i = 0; i < size; i++) {
            places[next + i] = series->order[start + i];
            labels[next + i] = (uint16_t)label;
        }
        next += size;
    }
    for (uint32_t place = 0, next = 0; !part->by_series && next < length; place++) {
        places[next] = place;
        labels[next] = series->labels[place];
        next += owners[series->labels[place]] == index;
    }
    part->places = places;
    part->labels = labels;
}

void prof_gather(const struct prof_part *part, uint64_t *restrict out, const uint64_t *whole)
{
    for (size_t i = 0, length = part->length; i < length; i++)
        out[i] = whole[part->places[i]];
}

void prof_scatter(const struct prof_part *part, uint64_t *restrict whole, const uint64_t *in)
{
    for (size_t i = 0; i < part->length; i++)
        whole[part->places[i]] = in[i];
}

struct prof_part prof_part_without(struct prof_codec *codec, const struct prof_part *part,
                                   const uint32_t *holes, size_t hole_count)
{
    struct prof_part rest = {.differences = part->differences, .length = part->length - hole_count};
    if (part->differences > 0) {
        uint16_t *const labels = prof_take(codec, part->length * sizeof *labels);
        for (size_t i = 0, passed = 0; i < part->length; i++) {
            labels[i - passed] = part->labels[i];
            passed += passed < hole_count && holes[passed] == i;
        }
        rest.labels = labels;
    }
    return rest;
}

/* A part's members, sorted by age, and what it takes to go through them in their own order. */
struct ages {
    uint64_t *lists[PROF_MAX_DIFFERENCES + 1];
    size_t sizes[PROF_MAX_DIFFERENCES + 1];
    uint8_t *ages;    /* Of each series' next member, up to the number of differences. */
    uint64_t *values; /* The last of each series. */
    uint64_t *steps;
};

static size_t length_of(const struct prof_series *series, size_t label)
{
    return series->starts[label + 1] - series->starts[label];
}

static struct ages take_ages(struct prof_codec *codec, const struct prof_series *series,
                             const struct prof_part *part)
{
    struct ages found = {.ages = memset(prof_take(codec, series->count), 0, series->count)};
    found.values = prof_take_words(codec, series->count);
    found.steps = prof_take_words(codec, series->count);
    const unsigned oldest = part->differences;
    size_t young = 0;
    for (size_t i = 0; i < part->length; i++) {
        if (found.ages[part->labels[i]] < oldest) {
            found.sizes[found.ages[part->labels[i]]++]++;
            young++;
        } else if (part->by_series) {
            i += length_of(series, part->labels[i]) - oldest - 1;
        }
    }
    found.sizes[oldest] = part->length - young;
    found.lists[0] = prof_take_words(codec, part->length);
    for (unsigned age = 1; age <= oldest; age++)
        found.lists[age] = found.lists[age - 1] + found.sizes[age - 1];
    memset(found.ages, 0, series->count);
    return found;
}

static void take_differences(struct ages ages, const struct prof_part *part,
                             const uint64_t *members)
{
    const unsigned oldest = part->differences;
    const uint16_t *const labels = part->labels;
    uint64_t *rest = ages.lists[oldest];
    for (size_t i = 0, length = part->length; i < length; i++) {
        const size_t label = labels[i], age = ages.ages[label];
        const uint64_t step = age ? members[i] - ages.values[label] : members[i];
        if (age < oldest)
            *ages.lists[ages.ages[label]++]++ = step;
        else
            *rest++ = oldest == 2 ? step - ages.steps[label] : step;
        ages.values[label] = members[i];
        ages.steps[label] = step;
    }
}

/* The same where each series lies in one piece. */
static void take_differences_by_series(const struct prof_kernels *kernels, struct ages ages,
                                       const struct prof_series *series,
                                       const struct prof_part *part, const uint64_t *members)
{
    for (size_t start = 0, length; start < part->length; start += length) {
        length = length_of(series, part->labels[start]);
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
    const uint16_t *const labels = part->labels;
    const uint64_t *rest = ages.lists[oldest];
    for (size_t i = 0, length = part->length; i < length; i++) {
        const size_t label = labels[i], age = ages.ages[label];
        const uint64_t step = age < oldest  ? *ages.lists[ages.ages[label]++]++
                              : oldest == 2 ? *rest++ + ages.steps[label]
                                            : *rest++;
        members[i] = ages.values[label] = age ? ages.values[label] + step : step;
        ages.steps[label] = step;
    }
}

static void undo_differences_by_series(struct ages ages, const struct prof_series *series,
                                       const struct prof_part *part, uint64_t *members)
{
    for (size_t start = 0, length; start < part->length; start += length) {
        length = length_of(series, part->labels[start]);
        uint64_t *const out = members + start;
        uint64_t value = out[0] = *ages.lists[0]++;
        if (part->differences == 1) {
            for (size_t i = 1; i < length; i++)
                out[i] = value += *ages.lists[1]++;
        } else if (length > 1) {
            uint64_t step = *ages.lists[1]++;
            out[1] = value += step;
            for (size_t i = 2; i < length; i++)
                out[i] = value += step += *ages.lists[2]++;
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
        take_differences_by_series(codec->kernels, ages, series, part, members.values);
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
        undo_differences_by_series(ages, series, part, items);
    else
        undo_differences(ages, part, items);
    prof_outline_as(outline, PROF_OUTLINE_DENSE, part->length);
    codec->used = used;
    return true;
}
