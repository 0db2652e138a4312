#include "h5tools/analysis/cpu_time.h"

#include "h5tools/analysis/commands.h"

/*
 * If the use of more than this share of the held CPU time is unknown, the rest is too little to
 * estimate it from.
 */
#define MOST_UNKNOWN_SHARE 0.5
/* Times are whole seconds, so a job that keeps its CPUs busy can seem to use a little more. */
#define MOST_EFFICIENCY 1.05
#define ROUNDING_SECONDS 2.0

/*
 * The batch step records the whole allocation on its node. Elsewhere the steps show a lower bound:
 * the widest of them, or all that they held side by side.
 */
static double held_on_node(const struct node_step_outline *const *node_steps, size_t count,
                           double seconds)
{
    double allocated = 0, widest = 0, held_by_steps = 0;
    for (size_t i = 0; i < count; i++) {
        const struct node_step_outline *const node_step = node_steps[i];
        if (node_step->is_numbered) {
            widest = fmax(widest, node_step->cpus);
            held_by_steps += node_step->cpus * span_seconds(node_step->span);
        } else {
            allocated = fmax(allocated, node_step->cpus);
        }
    }
    /*
     * A site that does not pass the allocation on records one CPU, so a count of 1 proves nothing.
     */
    if (allocated > 1 && allocated >= widest)
        return allocated * seconds;
    return fmax(fmax(allocated, widest) * seconds, held_by_steps);
}

static double held_in_period(const struct node_step_outline **node_steps, size_t count,
                             struct span period, const struct gaps *gaps)
{
    node_steps_sort_by_node(node_steps, count);
    double held = 0;
    for (size_t i = 0, same; i < count; i += same) {
        same = node_steps_on_node(node_steps + i, count - i);
        if (!name_list_contains(&gaps->doubtful_nodes, node_steps[i]->node->name))
            held += held_on_node(node_steps + i, same, span_seconds(period));
    }
    return held;
}

static int compare_starts(const void *left, const void *right)
{
    const int64_t a = (*(const struct node_step_outline *const *)left)->span.start;
    const int64_t b = (*(const struct node_step_outline *const *)right)->span.start;
    return (a > b) - (a < b);
}

/* Time that no step covers is left out, since nothing says that the job was running then. */
static bool count_held(const struct outline *outline, const struct gaps *gaps, double *held,
                       double *seconds, struct error *error)
{
    const size_t count = outline->node_steps.count, size = sizeof(const struct node_step_outline *);
    const struct node_step_outline **const node_steps = allocate(count, size, error);
    if (!node_steps)
        return false;
    for (size_t i = 0; i < count; i++)
        node_steps[i] = outline->by_node[i];
    qsort(node_steps, count, size, compare_starts);
    *held = *seconds = 0;
    for (size_t first = 0, end; first < count; first = end) {
        struct span period = node_steps[first]->span;
        for (end = first + 1; end < count && node_steps[end]->span.start <= period.end; end++)
            period = span_union(period, node_steps[end]->span);
        *held += held_in_period(node_steps + first, end - first, period, gaps);
        *seconds += span_seconds(period);
    }
    free(node_steps);
    const double exact = commands_exact_seconds(outline);
    if (!isnan(exact) && *seconds > 0) {
        *held *= exact / *seconds;
        *seconds = exact;
    }
    return true;
}

/* A step's daemon reports its CPU time as it ends, so one that died is missing from the total. */
static bool may_have_died(const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->all.count; i++) {
        const enum gap_cause cause = gaps->all.items[i].cause;
        if (cause == GAP_UNREADABLE || cause == GAP_UNFINISHED || cause == GAP_DIED ||
            cause == GAP_CUT_SHORT || cause == GAP_SILENT)
            return true;
    }
    return false;
}

/* `seconds` is the time that the steps cover. */
static void take_facts(const struct job_facts *facts, const struct gaps *gaps, bool was_killed,
                       double recorded, double seconds, struct cpu_time *time)
{
    /* A total covers all nodes, so it is useful only if the CPUs of all nodes are known too. */
    const struct cpu_samples samples = {.seconds = time->sampled,
                                        .estimated = time->used,
                                        .lacks_step = may_have_died(gaps) ||
                                                      (facts->cpus == 0 && gaps->has_loss),
                                        .was_killed = was_killed};
    const struct cpu_total total = measured_cpu_time(facts, recorded, samples);
    const bool has_total = !isnan(total.seconds);
    time->basis = total.basis;
    time->is_total_impossible = total.is_impossible;
    if (has_total)
        time->used = time->sampled = total.seconds;
    if (facts->cpus > 0 && (has_total || !gaps->has_loss)) {
        /*
         * The samples overstate the time if the job was suspended in a way that they do not show.
         */
        const bool takes_elapsed = has_total || seconds == 0 || facts_suspended(facts) > 0;
        const double elapsed = takes_elapsed && facts->elapsed ? (double)facts->elapsed : seconds;
        time->is_held_exact = elapsed > 0;
        time->held = elapsed > 0 ? (double)facts->cpus * elapsed : (double)NAN;
    }
    time->outran_steps = !time->is_held_exact &&
                         time->used > time->held * (MOST_EFFICIENCY + ROUNDING_SECONDS / seconds);
}

bool cpu_time_count(const struct outline *outline, const struct gaps *gaps,
                    const struct job_facts *facts, bool was_killed, struct cpu_time *time,
                    struct error *error)
{
    double held, seconds, sampled = 0, added = 0, unknown = 0;
    if (!count_held(outline, gaps, &held, &seconds, error))
        return false;
    bool is_measured = false, has_steps = false;
    for (size_t i = 0; i < outline->steps.count; i++)
        has_steps |= outline->steps.items[i].is_numbered;
    /* A script that only waited for its steps says nothing of how busy they were. */
    const bool needs_a_step = has_steps && batch_is_idle(outline);
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (name_list_contains(&gaps->doubtful_nodes, task->node))
            continue;
        sampled += task->cpu_seconds;
        added += or_zero(task->cpu_seconds_added);
        const bool is_numbered = outline->steps.items[task->step].is_numbered;
        if (!isnan(task->cpu_seconds_added))
            is_measured |= is_numbered || !needs_a_step;
        else if (is_numbered)
            unknown += task->cpus * span_seconds(task->times.covered);
    }
    for (size_t i = 0; i < gaps->all.count; i++) {
        const struct gap *const gap = &gaps->all.items[i];
        if (gap->cpu_seconds > 0 && !name_list_contains(&gaps->doubtful_nodes, gap->node))
            unknown += gap->cpu_seconds;
    }
    const bool is_known =
        is_measured && held > 0 && unknown <= MOST_UNKNOWN_SHARE * held && !gaps->has_lost_step;
    *time = (struct cpu_time){
        .held = held > 0 ? held : (double)NAN,
        /* Time that was too short to measure is assumed to be as busy as the rest. */
        .used = is_known ? (sampled + added) * held / (held - unknown) : (double)NAN,
        .sampled = is_known ? sampled : (double)NAN,
    };
    time->profiled = time->used;
    const double recorded = recorded_cpu_seconds(outline, gaps);
    /* The rows of `h5prof record` miss no CPU time, however short a command was. */
    if (outline->is_of_commands && !isnan(recorded))
        time->profiled = time->used = time->sampled = recorded;
    take_facts(facts, gaps, was_killed, recorded, seconds, time);
    return true;
}
