#include "h5tools/analysis/memory_peak.h"

/* Data that the page cache may hold matters from this share of the peak on. */
#define LEAST_CACHE_SHARE 0.1
#define NEAR_LIMIT 0.9
/* The kernel lets a cgroup pass its limit by a little. */
#define OVER_LIMIT 1.02
/* A sample of more than this many times the limit is not believed on its own. */
#define MOST_CREDIBLE_OVERUSE 1.5
#define KILL_SECONDS 5.0
#define MOST_SLOTS 65536U

static void take_samples(struct usage *usage)
{
    struct job_summary *const summary = &usage->summary;
    const struct timeline *const all = &usage->timelines[QUANTITY_MEMORY];
    summary->peak_memory = timeline_condense(all, 0, all->bins.count).high;
    summary->peak_task_memory = isnan(summary->peak_memory) ? (double)NAN : 0;
    for (size_t i = 0; i < usage->outline.tasks.count; i++)
        if (usage->outline.tasks.items[i].peak_memory > summary->peak_task_memory)
            summary->peak_task_memory = usage->outline.tasks.items[i].peak_memory;
    /* Sums across tasks see only the last row of each second, so they can miss a task's peak. */
    if (summary->peak_task_memory > summary->peak_memory)
        summary->peak_memory = summary->peak_task_memory;
    for (size_t i = 0; i < usage->nodes.count; i++) {
        double *const peak = &usage->nodes.items[i].peak_memory;
        /* Slots wider than a second can add up peaks that did not happen at the same time. */
        if (usage->nodes.count == 1 || *peak > summary->peak_memory)
            *peak = summary->peak_memory;
    }
}

/* The most that the measured peaks of the steps on one node add up to, where they overlap. */
static bool add_up_peaks(const struct outline *outline,
                         const struct node_step_outline *const *node_steps, size_t count,
                         double *sum, struct error *error)
{
    struct timeline steps;
    if (!timeline_create_within(&steps, outline->span, MOST_SLOTS, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        timeline_next_table(&steps);
        timeline_add(&steps, node_steps[i]->is_numbered ? node_steps[i]->span : outline->span,
                     recorded_peak(outline, node_steps[i]));
    }
    timeline_finish(&steps);
    *sum = timeline_condense(&steps, 0, steps.bins.count).high;
    timeline_free(&steps);
    return true;
}

/* The recorded peaks replace the samples, which may count shared pages many times. */
static bool take_measurements(struct usage *usage, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    const size_t total = outline->node_steps.count;
    usage->summary.memory_basis = BASIS_MEASURED;
    struct node_use *node = usage->nodes.items;
    for (size_t first = 0, count; first < total; first += count, node++) {
        double sum = 0;
        count = node_steps_on_node(outline->by_node + first, total - first);
        if (!add_up_peaks(outline, outline->by_node + first, count, &sum, error))
            return false;
        /* Steps that peaked at different times can add up to more than the node had. */
        node->peak_memory = node->memory_held > 0 ? fmin(sum, node->memory_held) : sum;
        for (size_t i = first; i < first + count; i++)
            node->peak_memory =
                fmax(node->peak_memory, recorded_peak(outline, outline->by_node[i]));
    }
    return true;
}

static struct node_use *fullest_node(const struct usage *usage)
{
    struct node_use *fullest = NULL;
    for (size_t i = 0; i < usage->nodes.count; i++)
        if (!fullest || usage->nodes.items[i].peak_memory > fullest->peak_memory ||
            isnan(fullest->peak_memory))
            fullest = &usage->nodes.items[i];
    return fullest;
}

static double known_if_positive(int64_t bytes)
{
    return bytes > 0 ? (double)bytes : (double)NAN;
}

/* The nodes may have peaked at different times, so their sum is only an upper bound. */
static void bound_by_nodes(struct usage *usage)
{
    struct job_summary *const summary = &usage->summary;
    double sum = 0;
    for (size_t i = 0; i < usage->nodes.count; i++)
        sum += usage->nodes.items[i].peak_memory;
    const double fullest = fullest_node(usage)->peak_memory;
    summary->peak_memory = fmin(summary->peak_memory, sum);
    summary->peak_task_memory =
        usage->outline.tasks.count == 1 ? fullest : fmin(summary->peak_task_memory, fullest);
}

bool memory_summarize(struct usage *usage, struct error *error)
{
    struct job_summary *const summary = &usage->summary;
    const struct job_facts *const facts = &usage->facts;
    take_samples(usage);
    const bool is_recorded = has_recorded_peaks(&usage->outline, &usage->gaps);
    if (is_recorded && !take_measurements(usage, error))
        return false;
    if (is_recorded)
        bound_by_nodes(usage);
    /* However MaxRSS was obtained, some task was seen to hold that much. */
    const double max_rss = is_recorded ? (double)NAN
                                       : fmax(known_if_positive(facts->task_peak),
                                              fmax(known_if_positive(facts->batch_peak),
                                                   known_if_positive(facts->extern_peak)));
    struct node_use *const fullest = fullest_node(usage);
    const double step_sum = fullest ? (double)NAN : known_if_positive(facts->step_peak);
    if (fullest) {
        summary->peak_node_memory = fullest->peak_memory = fmax(fullest->peak_memory, max_rss);
        usage->allocation.node_memory = fullest->memory_held;
    } else {
        summary->peak_node_memory = fmax(max_rss, step_sum / known_if_positive(facts->nodes));
        usage->allocation.node_memory = (double)facts->node_memory;
    }
    summary->peak_task_memory = fmax(summary->peak_task_memory, max_rss);
    summary->peak_memory = fmax(fmax(summary->peak_memory, step_sum), summary->peak_node_memory);
    if (summary->memory_basis != BASIS_MEASURED && !isnan(summary->peak_memory))
        summary->memory_basis = BASIS_SAMPLED;
    return true;
}

/* NaN if either is unknown. */
static double share_of(struct node_use node)
{
    return node.memory_held > 0 ? node.peak_memory / node.memory_held : (double)NAN;
}

struct node_use memory_tightest_node(const struct usage *usage)
{
    const struct node_use *const fullest = fullest_node(usage);
    struct node_use tightest = {.name = fullest ? fullest->name : NULL,
                                .peak_memory = usage->summary.peak_node_memory,
                                .memory_held = usage->allocation.node_memory};
    for (size_t i = 0; fullest && i < usage->nodes.count; i++)
        if (share_of(usage->nodes.items[i]) > or_zero(share_of(tightest)))
            tightest = usage->nodes.items[i];
    return tightest;
}

static double share_of_limit(const struct usage *usage)
{
    return share_of(memory_tightest_node(usage));
}

bool memory_is_spike(const struct usage *usage)
{
    return usage->memory_spike > usage->summary.peak_node_memory / 2 &&
           !(share_of_limit(usage) <= MOST_CREDIBLE_OVERUSE);
}

/* Only a cgroup counts a page once, however many processes have it. */
static bool may_count_pages_twice(const struct outline *outline)
{
    bool may = outline->tasks.count == 0;
    for (size_t i = 0; i < outline->tasks.count; i++)
        may |= outline->tasks.items[i].records_virtual_memory;
    return may;
}

bool memory_is_doubtful(const struct usage *usage)
{
    const double share = share_of_limit(usage);
    return usage->summary.memory_basis == BASIS_SAMPLED &&
           (memory_is_spike(usage) || share > OVER_LIMIT ||
            (share >= NEAR_LIMIT && may_count_pages_twice(&usage->outline)));
}

bool memory_is_cache(const struct usage *usage)
{
    if (has_recorded_peaks(&usage->outline, &usage->gaps))
        return false;
    double moved = 0;
    for (size_t i = 0; i < usage->outline.tasks.count; i++)
        if (usage->outline.tasks.items[i].counts_page_cache)
            moved += usage->outline.tasks.items[i].io_bytes;
    return moved > LEAST_CACHE_SHARE * usage->summary.peak_memory;
}

bool memory_ended_over_limit(const struct usage *usage)
{
    if (!(share_of_limit(usage) > 1) || memory_is_cache(usage))
        return false;
    if (!usage->summary.is_profiled)
        return true;
    const struct timeline *const memory = usage_fullest_memory(usage);
    size_t slot = 0;
    while (slot < memory->bins.count &&
           !(timeline_condense(memory, slot, 1).high > usage->allocation.node_memory))
        slot++;
    /* Either another node passed its limit, or only MaxRSS shows that one did. */
    if (slot == memory->bins.count)
        return true;
    const double passed = (double)memory->bins.start + (double)slot * memory->bins.width;
    for (size_t i = 0; i < usage->outline.steps.count; i++) {
        const double after = (double)usage->outline.steps.items[i].span.end - passed;
        if (after >= 0 &&
            after <= or_zero(usage->summary.sampling_interval) + memory->bins.width + KILL_SECONDS)
            return true;
    }
    return false;
}
