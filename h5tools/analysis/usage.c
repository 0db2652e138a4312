#include "h5tools/analysis/usage.h"

#include <math.h>
#include <string.h>

struct meter {
    struct usage *usage;
    const struct usage_options *options;
    const struct share *share;
    size_t next_task;

    /* Of the current task. */
    struct task *task;
    struct memory_trend trend;
    struct activity activity;

    /* Of the current node. Its steps come in order of start, and each records all its traffic. */
    int64_t counted_until[SOURCE_COUNT];
    enum source source;
};

/* Counts the part of the sample that lies in `span`. */
static void count_sample(struct usage *usage, const struct sample *sample, struct span span)
{
    for (enum quantity q = sample->first; q < sample->end; q++) {
        const double rate = sample_rate(sample, q);
        if (isnan(rate))
            continue;
        usage->totals[q] =
            (isnan(usage->totals[q]) ? 0 : usage->totals[q]) + rate * span_seconds(span);
        if (usage->timelines[q].slots)
            timeline_add(&usage->timelines[q], span, rate);
    }
}

static void count_node_sample(void *context, const struct sample *sample)
{
    struct meter *const meter = context;
    int64_t *const counted_until = &meter->counted_until[meter->source];
    if (sample->span.end <= *counted_until)
        return;
    struct span uncounted = sample->span;
    if (uncounted.start < *counted_until)
        uncounted.start = *counted_until;
    count_sample(meter->usage, sample, uncounted);
    *counted_until = uncounted.end;
}

static void count_task_sample(void *context, const struct sample *sample)
{
    struct meter *const meter = context;
    struct task *const task = meter->task;
    const double cpu = or_zero(sample->values[QUANTITY_CPU]);
    const double io =
        or_zero(sample->values[QUANTITY_READ]) + or_zero(sample->values[QUANTITY_WRITE]);
    const double memory = sample->values[QUANTITY_MEMORY];
    count_sample(meter->usage, sample, sample->span);
    task->cpu_seconds += cpu;
    task->io_bytes += io;
    if (memory > task->peak_memory)
        task->peak_memory = memory;
    memory_trend_add(&meter->trend, sample->span, memory);

    struct activity *const activity = &meter->activity;
    const struct bin_range range = bins_touched(&activity->bins, sample->span);
    for (size_t bin = range.first; bin < range.end; bin++) {
        const double part =
            bin_overlap(&activity->bins, bin, sample->span) / span_seconds(sample->span);
        activity->cpu_seconds[bin] += cpu * part;
        activity->io_bytes[bin] += io * part;
    }
    if (meter->options->on_task_sample)
        meter->options->on_task_sample(meter->options->context, meter->next_task - 1, sample);
}

static bool measure_task(struct meter *meter, const struct table *table, struct error *error)
{
    struct usage *const usage = meter->usage;
    if (meter->next_task == meter->share->first_task + meter->share->task_count)
        return fail(error, "the file changed while it was being read");
    struct task *const task = meter->task = &usage->outline.tasks.items[meter->next_task++];
    meter->trend = memory_trend_start(task->span);
    meter->activity = (struct activity){.bins = usage->activity.bins};
    if (!table_visit_samples(table, task->span, count_task_sample, meter, error))
        return false;

    task->rise = memory_trend_rise(&meter->trend);
    struct activity *const most = &usage->activity;
    for (size_t bin = 0; bin < most->bins.count; bin++) {
        most->cpu_seconds[bin] = fmax(most->cpu_seconds[bin], meter->activity.cpu_seconds[bin]);
        most->io_bytes[bin] = fmax(most->io_bytes[bin], meter->activity.io_bytes[bin]);
    }
    return true;
}

static bool measure_table(void *context, const struct table *table, struct error *error)
{
    struct meter *const meter = context;
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        timeline_next_table(&meter->usage->timelines[q]);
    meter->source = table_source(table);
    if (meter->source == SOURCE_COUNT)
        return true;
    if (meter->source == SOURCE_TASK)
        return measure_task(meter, table, error);
    return table_visit_samples(table, meter->share->node_series[meter->source], count_node_sample,
                               meter, error);
}

static bool measure_shares(struct profile *profile, struct meter *meter, struct error *error)
{
    const struct outline *const outline = &meter->usage->outline;
    const size_t count = outline->shares.count;
    for (size_t i = 0; i < count; i++) {
        const struct share *const share = &outline->shares.items[i];
        if (i > 0 && strcmp(share->node->name, share[-1].node->name) != 0)
            memset(meter->counted_until, 0, sizeof meter->counted_until);
        meter->share = share;
        meter->next_task = share->first_task;
        if (!profile_visit_node(profile, share->node, NULL, measure_table, meter, error))
            return false;
        progress_update(meter->options->progress, count + 9 * (i + 1), 10 * count);
    }
    return true;
}

static bool prepare(struct usage *usage, bool keep_timelines, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    struct span with_tasks = {0};
    for (size_t i = 0; i < outline->tasks.count; i++)
        with_tasks = span_union(with_tasks, outline->tasks.items[i].span);
    usage->activity.bins = bins_exactly(with_tasks, ACTIVITY_BINS);

    for (enum quantity q = 0; q < QUANTITY_COUNT; q++) {
        usage->totals[q] = NAN;
        const bool wanted = keep_timelines ? q < QUANTITY_READ_CALLS : q == QUANTITY_MEMORY;
        if (wanted && !timeline_create(&usage->timelines[q], outline->span, error))
            return false;
    }
    return true;
}

static size_t count_tasks(const struct outline *outline)
{
    size_t widest = 0;
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        const size_t tasks = step->is_numbered ? step->tasks_launched : 1;
        widest = tasks > widest ? tasks : widest;
    }
    return widest;
}

static void summarize_memory(struct usage *usage)
{
    const struct timeline *const memory = &usage->timelines[QUANTITY_MEMORY];
    struct job_summary *const summary = &usage->summary;
    summary->peak_memory = timeline_condense(memory, 0, memory->bins.count).high;
    summary->peak_task_memory = isnan(summary->peak_memory) ? (double)NAN : 0;
    for (size_t i = 0; i < usage->outline.tasks.count; i++)
        if (usage->outline.tasks.items[i].peak_memory > summary->peak_task_memory)
            summary->peak_task_memory = usage->outline.tasks.items[i].peak_memory;
}

static bool summarize(struct usage *usage, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    const double *const totals = usage->totals;
    double held;
    if (!outline_cpu_seconds_held(outline, &held, error))
        return false;
    /* The Filesystem series sees other jobs on the node too, so it is the second choice. */
    const bool by_node = usage->bytes_are_the_nodes =
        !(totals[QUANTITY_READ] + totals[QUANTITY_WRITE] > 0) &&
        outline->has_source[SOURCE_FILESYSTEM];
    const bool has_samples = outline->span.end != 0;
    usage->summary = (struct job_summary){
        .start = has_samples ? (double)outline->span.start : (double)NAN,
        .duration = has_samples ? span_seconds(outline->span) : (double)NAN,
        .nodes = outline->nodes,
        .tasks = count_tasks(outline),
        .cpu_seconds_held = held > 0 ? held : (double)NAN,
        .cpu_efficiency = held > 0 ? totals[QUANTITY_CPU] / held : (double)NAN,
        .read_bytes = round(totals[by_node ? QUANTITY_FILESYSTEM_READ : QUANTITY_READ]),
        .write_bytes = round(totals[by_node ? QUANTITY_FILESYSTEM_WRITE : QUANTITY_WRITE]),
        /* A node without a meter reads 0 watts. */
        .energy = totals[QUANTITY_POWER] > 0 ? totals[QUANTITY_POWER] : (double)NAN,
    };
    summarize_memory(usage);
    return true;
}

bool usage_measure(struct profile *profile, const struct usage_options *options,
                   struct usage *usage, struct error *error)
{
    struct meter meter = {.usage = usage, .options = options};
    if (!prepare(usage, options->keep_timelines, error) || !measure_shares(profile, &meter, error))
        return false;
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        if (!isnan(usage->totals[q]))
            timeline_finish(&usage->timelines[q]);
    return summarize(usage, error);
}

void usage_free(struct usage *usage)
{
    outline_free(&usage->outline);
    for (enum quantity q = 0; q < QUANTITY_COUNT; q++)
        timeline_free(&usage->timelines[q]);
}

bool job_summarize(struct profile *profile, struct job_summary *summary, struct error *error)
{
    struct usage usage = {0};
    const bool measured = outline_read(profile, &usage.outline, NULL, error) &&
                          usage_measure(profile, &(struct usage_options){0}, &usage, error);
    *summary = usage.summary;
    usage_free(&usage);
    return measured;
}
