#include "h5tools/analysis/outline.h"

#include <math.h>
#include <string.h>

/* Slurm's counts of CPUs have 16 bits, and the two highest values mean "not set". */
#define MOST_CPUS_PER_TASK 65533
/* A step without task samples leaves the job's work in doubt if it has this much of the run. */
#define UNSAMPLED_SHARE 0.1

struct share_reader {
    struct outline *outline;
    struct share share;
    uint32_t cpus_per_task;
};

static bool note_table(void *context, const struct table *table, struct error *error)
{
    struct share_reader *const reader = context;
    struct outline *const outline = reader->outline;
    const enum source source = table_source(table);
    struct span span;
    if (!table_span(table, &span, error))
        return false;
    reader->share.span = span_union(reader->share.span, span);
    if (source == SOURCE_COUNT)
        return true;
    outline->has_source[source] |= span.end != 0;
    if (source != SOURCE_TASK) {
        reader->share.node_series[source] = span;
        return true;
    }
    const struct task task = {
        .id = (uint32_t)strtoul(table->task, NULL, 10),
        .cpus = reader->cpus_per_task,
        .step = outline->steps.count - 1,
        .node = table->node->name,
        .span = span,
        .rows = table->rows,
    };
    reader->share.task_count++;
    return array_push(&outline->tasks, task, error);
}

static bool enter_step(struct outline *outline, const char *name, struct error *error)
{
    const size_t count = outline->steps.count;
    if (count > 0 && strcmp(outline->steps.items[count - 1].name, name) == 0)
        return true;
    const struct step step = {
        .name = name,
        .is_numbered = step_is_numbered(name),
        .first_task = outline->tasks.count,
    };
    return array_push(&outline->steps, step, error);
}

static bool read_share(struct profile *profile, const struct profile_node *node,
                       struct outline *outline, struct error *error)
{
    struct node_attributes attributes;
    if (!enter_step(outline, node->step, error) ||
        !profile_node_attributes(profile, node, &attributes, error))
        return false;
    struct step *const step = &outline->steps.items[outline->steps.count - 1];
    const int64_t cpus = attributes.cpus_per_task;
    struct share_reader reader = {
        .outline = outline,
        .share = {node, step->is_numbered, .first_task = outline->tasks.count},
        .cpus_per_task = cpus >= 1 && cpus <= MOST_CPUS_PER_TASK ? (uint32_t)cpus : 1,
    };
    if (!profile_visit_node(profile, node, NULL, note_table, &reader, error))
        return false;

    struct share *const share = &reader.share;
    size_t launched = step->is_numbered ? share->task_count : 1;
    if (step->is_numbered && attributes.task_count > (int64_t)launched)
        launched = (size_t)attributes.task_count;
    share->cpus = (double)launched * reader.cpus_per_task;

    step->span = span_union(step->span, share->span);
    step->nodes++;
    if (attributes.index >= (int64_t)step->nodes_implied)
        step->nodes_implied = (size_t)attributes.index + 1;
    step->tasks_launched += launched;
    step->cpus += share->cpus;
    step->task_count += share->task_count;
    outline->span = span_union(outline->span, share->span);
    return array_push(&outline->shares, *share, error);
}

static int compare_starts(const void *left, const void *right)
{
    const struct share *const a = left, *const b = right;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    return strcmp(a->node->step, b->node->step);
}

static int compare_nodes_then_starts(const void *left, const void *right)
{
    const struct share *const a = left, *const b = right;
    const int order = strcmp(a->node->name, b->node->name);
    return order ? order : compare_starts(a, b);
}

/* How many of the shares, which are sorted by node, are on the first one's node. */
static size_t count_on_node(const struct share *shares, size_t count)
{
    size_t same = 1;
    while (same < count && strcmp(shares[same].node->name, shares->node->name) == 0)
        same++;
    return same;
}

static bool lacks_some_work(const struct outline *outline)
{
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (step->nodes < step->nodes_implied && step->nodes < outline->nodes)
            return true;
    }
    for (size_t i = 0; i < outline->shares.count; i++) {
        const struct share *const share = &outline->shares.items[i];
        if (share->is_numbered && share->task_count == 0 && outline->has_source[SOURCE_TASK] &&
            span_seconds(share->span) > UNSAMPLED_SHARE * span_seconds(outline->span))
            return true;
    }
    return false;
}

bool outline_read(struct profile *profile, struct outline *outline, struct progress *progress,
                  struct error *error)
{
    *outline = (struct outline){0};
    const size_t count = profile_node_count(profile);
    for (size_t i = 0; i < count; i++) {
        if (!read_share(profile, profile_node(profile, i), outline, error))
            return false;
        progress_update(progress, i, 10 * count);
    }
    struct share *const shares = outline->shares.items;
    if (!shares)
        return fail(error, "%s: holds no node", profile_name(profile));
    qsort(shares, count, sizeof *shares, compare_nodes_then_starts);
    for (size_t i = 0; i < count; i += count_on_node(shares + i, count - i))
        outline->nodes++;
    outline->is_incomplete = profile_unreadable_count(profile) > 0 || lacks_some_work(outline);
    return true;
}

void outline_free(struct outline *outline)
{
    array_free(&outline->steps);
    array_free(&outline->shares);
    array_free(&outline->tasks);
}

/*
 * The batch step records the whole allocation on its node. Elsewhere the steps show a lower bound:
 * the widest of them, or all that they held side by side.
 */
static double held_on_node(const struct share *shares, size_t count, double seconds)
{
    double allocated = 0, widest = 0, held_by_steps = 0;
    for (const struct share *share = shares; share < shares + count; share++) {
        if (share->is_numbered) {
            widest = fmax(widest, share->cpus);
            held_by_steps += share->cpus * span_seconds(share->span);
        } else {
            allocated = fmax(allocated, share->cpus);
        }
    }
    /* One CPU is also what a site records that does not pass the allocation on. */
    if (allocated > 1 && allocated >= widest)
        return allocated * seconds;
    return fmax(fmax(allocated, widest) * seconds, held_by_steps);
}

static double held_in_period(struct share *shares, size_t count, struct span period)
{
    qsort(shares, count, sizeof *shares, compare_nodes_then_starts);
    double held = 0;
    for (size_t i = 0, same; i < count; i += same) {
        same = count_on_node(shares + i, count - i);
        held += held_on_node(shares + i, same, span_seconds(period));
    }
    return held;
}

/* Time that no step covers is left out, since a requeued job held nothing while it waited. */
bool outline_cpu_seconds_held(const struct outline *outline, double *held, struct error *error)
{
    const size_t count = outline->shares.count;
    struct share *const shares = allocate(count, sizeof *shares, error);
    if (!shares)
        return false;
    memcpy(shares, outline->shares.items, count * sizeof *shares);
    qsort(shares, count, sizeof *shares, compare_starts);
    *held = 0;
    for (size_t first = 0, end; first < count; first = end) {
        struct span period = shares[first].span;
        for (end = first + 1; end < count && shares[end].span.start <= period.end; end++)
            period = span_union(period, shares[end].span);
        *held += held_in_period(shares + first, end - first, period);
    }
    free(shares);
    return true;
}
