#include "h5tools/analysis/layout.h"

#include "h5tools/analysis/commands.h"

#include <sys/param.h>

/* Advise fewer CPUs only if the advice is at most this share of what the job had. */
#define WORTH_LOWERING 0.8
/*
 * Fewer CPUs may lengthen the sampled run by this share. The margin on the advised time covers it.
 */
#define MOST_SLOWDOWN 0.1
/* Times are whole seconds, so the load of a shorter period jitters. */
#define LOAD_SECONDS 4.0
/* A job with one thread on each two-thread core has an efficiency just under 0.5, which is fine. */
#define SOUND_EFFICIENCY 0.4
#define FEWEST_ROWS 5
/* The largest share of the run that may be suspensions at times that the samples do not show. */
#define MOST_UNPLACED_PAUSES 0.1

/* The share by which the run would lengthen if this work had only this many CPUs. */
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

/* The worst-case slowdown of one task. A long run's bins can hide bursts that its samples show. */
static double slowdown_of_bursts(const struct activity *activity, double cpus)
{
    double extra = 0;
    for (size_t bin = 0; bin < activity->bins.count; bin++)
        if (activity->peak_load[bin] > cpus)
            extra += activity->cpu_seconds[bin] * (1 / cpus - 1 / activity->peak_load[bin]);
    return extra / (activity->bins.width * (double)activity->bins.count);
}

/* Each task needs enough CPUs for its own busiest moments, and all together for the job's. */
static double cpus_needed(const struct activity *activity, double tasks, double most)
{
    double cpus = 1;
    while (cpus < most &&
           (slowdown(&activity->bins, activity->cpu_seconds, cpus) > MOST_SLOWDOWN ||
            slowdown_of_bursts(activity, cpus) > MOST_SLOWDOWN ||
            slowdown(&activity->bins, activity->all_cpu_seconds, tasks * cpus) > MOST_SLOWDOWN))
        cpus += ceil(cpus / 64);
    return fmin(cpus, fmax(most, 1));
}

/*
 * No sample shows a burst that is shorter than its interval. So the time must allow for a task that
 * did all its work on all the CPUs that it had, and waited in between.
 */
static double worst_delay(const struct usage *usage, double before, double after)
{
    double work = 0;
    for (size_t bin = 0; bin < usage->activity.bins.count; bin++)
        work += usage->activity.cpu_seconds[bin];
    work *= fmax(usage->summary.cpu_seconds_used / usage->cpu_seconds_profiled, 1);
    return after < before ? or_zero(work / after - work / before) : 0;
}

static bool has_steps(const struct outline *outline)
{
    bool has = false;
    for (size_t i = 0; i < outline->steps.count; i++)
        has |= outline->steps.items[i].is_numbered;
    return has;
}

/* Whether the samples show when the job's CPU time was used, and by which task. */
static bool samples_show_load(const struct usage *usage)
{
    const struct outline *const outline = &usage->outline;
    const struct job_summary *const job = &usage->summary;
    const bool needs_a_step = has_steps(outline);
    uint64_t most_rows = 0;
    for (size_t i = 0; i < outline->tasks.count; i++)
        if (!needs_a_step || outline->steps.items[outline->tasks.items[i].step].is_numbered)
            most_rows = MAX(most_rows, outline->tasks.items[i].rows);
    return job->cpu_basis == BASIS_MEASURED && !job->misses_work && most_rows >= FEWEST_ROWS &&
           usage->gaps.all.count == 0 && !commands_may_hide_load(outline, &usage->facts) &&
           !(job->suspended - pauses_seconds(&usage->pauses) > MOST_UNPLACED_PAUSES * job->elapsed);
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

/* Whether the tasks of the job's steps, one step after the other, did all of its work. */
static bool steps_show_tasks(const struct usage *usage)
{
    const struct outline *const outline = &usage->outline;
    for (size_t i = 0; i < outline->steps.count; i++)
        if (step_may_be_launcher(outline, &outline->steps.items[i], &usage->facts) ||
            step_is_plain_command(&outline->steps.items[i]))
            return false;
    /* A task that used more CPUs than it was given may itself have started several ranks. */
    const double each = usage->allocation.cpus / (double)usage->summary.tasks;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (outline->steps.items[task->step].is_numbered && task->cpus < each &&
            task->cpu_seconds > 1.5 * task->cpus * span_seconds(task->times.covered))
            return false;
    }
    return batch_is_idle(outline) && !steps_overlap(outline);
}

/* Where the steps' tasks ran. */
struct spread {
    double nodes, tasks, most_on_node;
    double most_cpus_for_task;
    bool leaves_work_out; /* A node that had no task did some work, or ran the script. */
};

static struct spread find_spread(const struct usage *usage)
{
    struct spread spread = {.tasks = (double)usage->summary.tasks};
    for (size_t i = 0; i < usage->nodes.count; i++) {
        const struct node_use *const node = &usage->nodes.items[i];
        spread.leaves_work_out |= node->tasks == 0 && node->did_work;
        if (node->tasks == 0)
            continue;
        spread.nodes++;
        spread.most_on_node = fmax(spread.most_on_node, (double)node->tasks);
        spread.most_cpus_for_task =
            fmax(spread.most_cpus_for_task, ceil(node->cpus / (double)node->tasks));
    }
    return spread;
}

/*
 * Some Slurm releases start exactly --ntasks-per-node tasks on every node, so that option is
 * advised only if the tasks divide evenly among the nodes.
 */
static struct layout layout_of(struct spread spread)
{
    return (struct layout){
        .nodes = spread.nodes,
        .tasks = spread.tasks,
        .tasks_per_node = fmod(spread.tasks, spread.nodes) == 0 ? spread.tasks / spread.nodes : 0};
}

/* A step that ran on only some of the nodes, as under `srun -N1 -n4`, needs its tasks to fit there.
 */
static bool fits_each_step(const struct outline *outline, const struct layout *layout)
{
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        const double nodes = (double)step->node_step_count;
        if (step->is_numbered && nodes < layout->nodes &&
            (double)step->tasks_launched > nodes * fmax(layout->tasks_per_node, 1))
            return false;
    }
    return true;
}

static struct layout layout_for_steps(const struct usage *usage)
{
    const struct spread spread = find_spread(usage);
    if (!steps_show_tasks(usage) || usage->facts.steps_set_layout || spread.leaves_work_out ||
        spread.tasks < spread.nodes)
        return (struct layout){0};
    struct layout layout = layout_of(spread);
    if (!fits_each_step(&usage->outline, &layout))
        return (struct layout){0};
    /*
     * With fewer CPUs for each task, Slurm could pack more tasks on one node than its memory can
     * hold.
     */
    if (layout.tasks_per_node == 0 && facts_memory_per_cpu(&usage->facts) == 0 &&
        spread.most_on_node < spread.tasks - spread.nodes + 1)
        return (struct layout){0};
    layout.drops_nodes = spread.nodes < usage->allocation.nodes;
    layout.cpus_before = layout.drops_nodes ? spread.most_cpus_for_task
                                            : ceil(usage->allocation.cpus / spread.tasks);
    layout.cpus_per_task = cpus_needed(&usage->activity, spread.tasks, layout.cpus_before);
    return layout;
}

/*
 * A script that starts no step may run one program with threads, or mpirun, whose ranks on one node
 * look the same. mpirun needs a task for each rank, so the script's node keeps its tasks. If their
 * number is unknown, it can be one for each of the node's CPUs.
 */
static struct layout layout_for_script(const struct usage *usage)
{
    const struct node_step_outline *const batch = outline_script(&usage->outline);
    if (!batch || usage->summary.working_nodes > 1)
        return (struct layout){0};
    const bool drops_nodes = usage->allocation.nodes > 1;
    const double cpus = drops_nodes ? batch->cpus : usage->allocation.cpus;
    const double stated = cpus == 1 ? 1 : (double)usage->facts.requested_cpus_per_task;
    const double tasks = stated > 0 ? fmax(floor(cpus / stated), 1) : 0;
    const double needed = cpus_needed(&usage->activity, 1, cpus);
    if (stated == 0 && (needed > 1 || (!drops_nodes && facts_memory_per_cpu(&usage->facts) > 0)))
        return (struct layout){0};
    /*
     * More work than one task's CPUs could do suggests MPI ranks. No sample shows those that ssh
     * started on other nodes, so those nodes may be in use.
     */
    if (drops_nodes && stated > 0 && needed > stated)
        return (struct layout){0};
    struct layout layout = {.drops_nodes = drops_nodes,
                            .cpus_per_task = stated > 0 ? fmin(needed, stated) : 1,
                            .cpus_before = stated > 0 ? stated : cpus};
    if (drops_nodes) {
        layout.nodes = 1;
        layout.tasks = layout.tasks_per_node = stated > 0 ? tasks : cpus;
        layout.cpus_before = stated > 0 ? stated : 1;
    }
    return layout;
}

/*
 * A smaller layout may lose GPUs: they may have been requested per task or per job, and may have
 * been in use without being sampled.
 */
static bool may_cost_gpus(const struct usage *usage, const struct layout *layout)
{
    const double gpus = fmax((double)usage->facts.gpus, ceil(usage->summary.peak_gpu_utilization));
    return gpus > 1 && (layout->drops_nodes || layout->tasks < gpus);
}

/* A new layout must come with as much memory as the job had, so that amount must be known. */
static bool may_cost_memory(const struct usage *usage)
{
    if (facts_memory_per_cpu(&usage->facts) > 0)
        return usage_got_more_cpus(usage) || usage->facts.is_exclusive;
    return usage->facts.memory > 0 && usage->allocation.node_memory == 0;
}

static bool saves_cpus(const struct usage *usage, const struct layout *layout)
{
    /* Where Slurm has added CPUs to the request, it would add them to a smaller one too. */
    const double asked = usage_got_more_cpus(usage)
                             ? (double)usage->facts.requested_cpus / usage->allocation.cpus
                             : 1;
    return !usage->facts.is_exclusive &&
           layout->cpus_per_task <= WORTH_LOWERING * asked * floor(layout->cpus_before) &&
           (usage_efficiency_of_request(usage) < SOUND_EFFICIENCY ||
            fmax(layout->tasks, 1) * layout->cpus_per_task == 1);
}

struct layout layout_smaller(const struct usage *usage)
{
    if (!usage->allocation.knows_nodes || !usage->allocation.knows_cpus ||
        !samples_show_load(usage) || may_cost_memory(usage))
        return (struct layout){0};
    const struct outline *const outline = &usage->outline;
    const bool is_of_steps =
        outline->is_of_commands ? !outline_script(outline) : has_steps(outline);
    struct layout layout = is_of_steps ? layout_for_steps(usage) : layout_for_script(usage);
    if (layout.cpus_per_task == 0 || may_cost_gpus(usage, &layout) ||
        !(layout.drops_nodes || saves_cpus(usage, &layout)))
        return (struct layout){0};
    layout.extra_seconds = worst_delay(usage, layout.cpus_before, layout.cpus_per_task);
    return layout;
}

struct layout layout_as_it_was(const struct usage *usage)
{
    const struct spread spread = find_spread(usage);
    const bool is_even = spread.nodes == usage->allocation.nodes &&
                         spread.most_on_node * spread.nodes == spread.tasks;
    return is_even && steps_show_tasks(usage) ? layout_of(spread) : (struct layout){0};
}
