#include "h5tools/analysis/advice.h"

#include <string.h>
#include <sys/param.h>

/* Over what the run used, and times a limit that it hit. output/sbatch.c states all three. */
#define MEMORY_MARGIN 0.25
#define TIME_MARGIN 0.5
#define LIMIT_FACTOR 2

#define MEBIBYTE (1024.0 * 1024.0)
/* Small jobs need room for what no sample shows: Slurm's own daemon, and a brief peak. */
#define LEAST_MEMORY_MARGIN (64 * MEBIBYTE)
#define LEAST_TIME_MARGIN 60.0
/* A request stays unless the advice is this share of it or less, or the run used this much. */
#define WORTH_LOWERING 0.8
#define WORTH_RAISING 0.9
#define FEWEST_ROWS 5
/* Fewer CPUs may lengthen the run by this share. The margin on the time covers it. */
#define MOST_SLOWDOWN 0.1
/* Times are whole seconds, so the load of a shorter period jitters. */
#define LOAD_SECONDS 4.0
/* A job with one thread on each two-thread core gets just under 0.5, and is right to. */
#define SOUND_EFFICIENCY 0.4
/* A node with so much memory in use may serve the others, however little it computes. */
#define SERVING_MEMORY (1024 * MEBIBYTE)

static double round_up(double value, double step)
{
    return ceil(value / step) * step;
}

/* To a figure that a person would type, at most a quarter more. */
static double memory_for(double peak)
{
    const double bytes = peak + fmax(MEMORY_MARGIN * peak, LEAST_MEMORY_MARGIN);
    return round_up(bytes, exp2(floor(log2(bytes)) - (bytes < 1024 * MEBIBYTE ? 2 : 3)));
}

static double round_time(double seconds)
{
    return round_up(seconds, seconds > 36000  ? 3600
                             : seconds > 7200 ? 900
                             : seconds > 1800 ? 300
                                              : 60);
}

static double time_for(double elapsed)
{
    return round_time(elapsed + fmax(TIME_MARGIN * elapsed, LEAST_TIME_MARGIN));
}

static bool has_few_samples(const struct usage *usage)
{
    const struct outline *const outline = &usage->outline;
    uint64_t most_rows = 0;
    bool has_steps = false;
    for (size_t i = 0; i < outline->steps.count; i++)
        has_steps |= outline->steps.items[i].is_numbered;
    const bool needs_a_step = has_steps && batch_is_idle(outline);
    for (size_t i = 0; i < outline->tasks.count; i++)
        if (!needs_a_step || outline->steps.items[outline->tasks.items[i].step].is_numbered)
            most_rows = MAX(most_rows, outline->tasks.items[i].rows);
    /* A step that ended before its first sample may have needed any amount of memory. */
    return most_rows < FEWEST_ROWS || usage->gaps.all.count > 0;
}

static enum restraint find_restraint(const struct usage *usage, bool is_complete)
{
    const struct job_facts *const facts = &usage->facts;
    if (facts_show_out_of_memory(facts))
        return RESTRAINT_OUT_OF_MEMORY;
    if (facts_show_timeout(facts))
        return RESTRAINT_TIMEOUT;
    if (*facts->step_state ||
        (state_is_final(facts->state) && strcmp(facts->state, "COMPLETED") != 0))
        return RESTRAINT_FAILED;
    if (!is_complete)
        return RESTRAINT_INCOMPLETE;
    const double memory = usage->allocation.node_memory;
    if (!*facts->state &&
        (usage->summary.elapsed >= WORTH_RAISING * facts_time_limit(facts) ||
         (memory > 0 && usage->summary.peak_node_memory >= WORTH_RAISING * memory)))
        return RESTRAINT_NEAR_LIMIT;
    if (usage_was_requeued(usage))
        return RESTRAINT_REQUEUED;
    if (has_few_samples(usage))
        return RESTRAINT_FEW_SAMPLES;
    if (usage_has_unseen_work(usage))
        return RESTRAINT_UNSEEN_WORK;
    return usage_memory_is_doubtful(usage) ? RESTRAINT_DOUBTFUL_MEMORY : RESTRAINT_NONE;
}

/* `held` is 0 if unknown. */
static double choose(double used, double needed, double held, bool may_lower)
{
    if (held > 0 && used >= WORTH_RAISING * held)
        return needed;
    return may_lower && used > 0 && (held == 0 || needed <= WORTH_LOWERING * held) ? needed : 0;
}

static double suggest_memory(const struct usage *usage, enum restraint restraint)
{
    const double peak = usage->summary.peak_node_memory, held = usage->allocation.node_memory;
    if (restraint == RESTRAINT_OUT_OF_MEMORY)
        return LIMIT_FACTOR * held;
    if (usage_memory_is_doubtful(usage))
        return 0;
    /* The page cache fills whatever it is given, so it is no reason to ask for more. */
    if (held > 0 && peak >= WORTH_RAISING * held && usage_memory_is_cache(usage))
        return 0;
    return choose(peak, memory_for(peak), held, restraint == RESTRAINT_NONE);
}

static double suggest_time(const struct usage *usage, enum restraint restraint)
{
    const double limit = (double)usage->facts.time_limit, elapsed = usage->summary.elapsed;
    const double hit = facts_time_limit(&usage->facts);
    if (facts_show_timeout(&usage->facts))
        return round_up(LIMIT_FACTOR * (isnan(hit) ? elapsed : hit), 60);
    /* Without a batch step, the samples may cover only part of the job's time. */
    const bool is_whole_time = usage->facts.elapsed > 0 || usage->outline.batch;
    return choose(elapsed, time_for(elapsed), limit,
                  restraint <= RESTRAINT_UNSEEN_WORK && is_whole_time);
}

/* The share by which the run would lengthen if this work had only so many CPUs. */
static double slowdown(const struct bins *bins, const double *cpu_seconds, double cpus)
{
    const size_t together = (size_t)fmin(ceil(LOAD_SECONDS / bins->width), ACTIVITY_BINS);
    double extra = 0;
    for (size_t first = 0; first < bins->count; first += together) {
        const size_t end = MIN(first + together, bins->count);
        double work = 0;
        for (size_t bin = first; bin < end; bin++)
            work += cpu_seconds[bin];
        extra += fmax(work / cpus - (double)(end - first) * bins->width, 0);
    }
    return extra / (bins->width * (double)bins->count);
}

/* The same at worst, for one task. A bin of a long run can hide bursts that its samples show. */
static double slowdown_of_bursts(const struct activity *activity, double cpus)
{
    double extra = 0;
    for (size_t bin = 0; bin < activity->bins.count; bin++)
        if (activity->peak_load[bin] > cpus)
            extra += activity->cpu_seconds[bin] * (1 / cpus - 1 / activity->peak_load[bin]);
    return extra / (activity->bins.width * (double)activity->bins.count);
}

/*
 * No sample shows a burst that is shorter than its interval. So the time must allow for a parallel
 * task that did all its work on all the CPUs that it had, and waited in between.
 */
static void allow_for_fewer_cpus(const struct usage *usage, double before, double after,
                                 struct suggestion *suggestion)
{
    const struct activity *const activity = &usage->activity;
    const double elapsed = usage->summary.elapsed;
    double work = 0;
    for (size_t bin = 0; bin < activity->bins.count; bin++)
        work += activity->cpu_seconds[bin];
    const double extra =
        after > 1 ? work / after - work / before : elapsed * slowdown_of_bursts(activity, after);
    const double needed = (elapsed + extra) / WORTH_RAISING;
    const double limit = suggestion->time > 0 ? suggestion->time : facts_time_limit(&usage->facts);
    if (needed > limit)
        suggestion->time = fmax(round_time(needed), time_for(elapsed));
}

/* Steps side by side share the allocation in ways that a number of tasks does not describe. */
static bool steps_overlap(const struct outline *outline)
{
    double seconds = 0;
    struct span all = {0};
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (step->is_numbered) {
            seconds += span_seconds(step->span) - 1;
            all = span_union(all, step->span);
        }
    }
    return seconds > span_seconds(all);
}

/* As when mpirun starts one daemon on each node, and all the ranks run inside it. */
static bool tasks_are_launchers(const struct usage *usage)
{
    const struct outline *const outline = &usage->outline;
    const double each = usage->allocation.cpus / (double)usage->summary.tasks;
    bool has_steps = false, overflows = false;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (outline->steps.items[task->step].is_numbered) {
            has_steps = true;
            overflows |= task->cpus < each &&
                         task->cpu_seconds > 1.5 * task->cpus * span_seconds(task->times.covered);
        }
    }
    return has_steps && (overflows || !batch_is_idle(outline));
}

/* GPUs may have been asked for by the task or by the job, and may have worked unrecorded. */
static bool layout_may_cost_gpus(const struct usage *usage, double tasks, bool drops_nodes)
{
    const double gpus = fmax((double)usage->facts.gpus, ceil(usage->summary.peak_gpu_utilization));
    return gpus > 1 && (drops_nodes || tasks < gpus);
}

static void suggest_layout(const struct usage *usage, struct suggestion *suggestion)
{
    if (steps_overlap(&usage->outline) || tasks_are_launchers(usage))
        return;
    const struct allocation *const held = &usage->allocation;
    double nodes = 0, tasks = 0, tasks_per_node = 1;
    bool has_steps = false;
    for (size_t i = 0; i < usage->nodes.count; i++) {
        const struct node_use *const node = &usage->nodes.items[i];
        if (!node->did_work && node->peak_memory >= SERVING_MEMORY)
            return;
        nodes += node->did_work;
        tasks += node->did_work ? (double)node->tasks : 0;
        tasks_per_node = fmax(tasks_per_node, node->did_work ? (double)node->tasks : 0);
        has_steps |= node->tasks > 0;
    }
    const bool drops_nodes = held->knows_nodes && nodes > 0 && nodes < held->nodes;
    tasks = fmax(fmin(tasks, (double)usage->summary.tasks), 1);
    if (!drops_nodes) {
        nodes = held->nodes;
        tasks = (double)usage->summary.tasks;
    }
    if (tasks < nodes || layout_may_cost_gpus(usage, tasks, drops_nodes))
        return;

    /* Each task needs its own busiest moments, and the tasks together need the job's. */
    const struct activity *const activity = &usage->activity;
    const double each = floor(held->cpus / (double)usage->summary.tasks);
    double cpus = 1;
    while (cpus < each &&
           (slowdown(&activity->bins, activity->cpu_seconds, cpus) > MOST_SLOWDOWN ||
            slowdown_of_bursts(activity, cpus) > MOST_SLOWDOWN ||
            slowdown(&activity->bins, activity->all_cpu_seconds, tasks * cpus) > MOST_SLOWDOWN))
        cpus += ceil(cpus / 64);
    const bool drops_cpus = cpus <= WORTH_LOWERING * each &&
                            (usage->summary.cpu_efficiency < SOUND_EFFICIENCY || tasks * cpus == 1);
    if (!drops_nodes && !drops_cpus)
        return;
    suggestion->nodes = drops_nodes ? nodes : 0;
    suggestion->cpus_per_task = fmin(cpus, fmax(each, 1));
    suggestion->layout_nodes = nodes;
    suggestion->tasks = tasks;
    suggestion->tasks_per_node = tasks_per_node;
    suggestion->presumes_one_task = !has_steps;
    if (cpus < each)
        allow_for_fewer_cpus(usage, each, cpus, suggestion);
    /* Memory that was asked for by the CPU would shrink with them. */
    suggestion->keeps_memory = suggestion->memory == 0;
    if (suggestion->keeps_memory)
        suggestion->memory = held->node_memory;
}

struct suggestion suggest(const struct usage *usage, bool is_complete)
{
    const enum restraint restraint = find_restraint(usage, is_complete);
    struct suggestion suggestion = {.memory = or_zero(suggest_memory(usage, restraint)),
                                    .time = or_zero(suggest_time(usage, restraint)),
                                    .restraint = restraint,
                                    .doubles_memory = facts_show_out_of_memory(&usage->facts),
                                    .doubles_time = facts_show_timeout(&usage->facts),
                                    .presumes_success = !*usage->facts.state};
    if (restraint == RESTRAINT_NONE && !isnan(usage->summary.cpu_efficiency))
        suggest_layout(usage, &suggestion);
    return suggestion;
}
