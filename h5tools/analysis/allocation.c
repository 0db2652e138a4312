#include "h5tools/analysis/allocation.h"

#include "h5tools/analysis/outcome.h"
#include "h5tools/job/recorded_facts.h"
#include "h5tools/slurm/step_names.h"

#include <string.h>
#include <sys/param.h>

/* A node is idle below this fraction of the busiest node's CPU time, and of one CPU. */
#define IDLE_FRACTION 0.05
/* Slurm takes this long at most to end a job at its time limit, with the default settings. */
#define OVERRUN_SECONDS 120.0
#define WORKING_IO_RATE (1024.0 * 1024.0)

static struct run_clues clues_of(const struct outline *outline)
{
    const struct node_step_outline *first = outline->batch;
    for (size_t i = 0; !outline->batch && i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        if (!first || !first->began || (node_step->began && node_step->began < first->began))
            first = node_step;
    }
    /* Without samples, its start is only the wall clock's. */
    struct run_clues clues = run_clues_at(
        first ? first->began : 0,
        first && outline->span.end ? (double)first->attributes.local_start : (double)NAN);
    clues.nodes = outline->nodes;
    return clues;
}

/* A step may hold fewer GPUs than its job, so they count only if each node shows the batch step's.
 */
static int64_t recorded_gpus(const struct outline *outline, int64_t nodes)
{
    const struct node_step_outline *const script = outline_script(outline);
    const int64_t each = script ? script->attributes.step_gpus : 0;
    const size_t total = outline->node_steps.count;
    if (each <= 0 || each > UINT16_MAX || (int64_t)outline->nodes != nodes)
        return 0;
    for (size_t first = 0, count; first < total; first += count) {
        count = node_steps_on_node(outline->by_node + first, total - first);
        int64_t most = 0;
        for (size_t i = first; i < first + count; i++)
            most = MAX(most, outline->by_node[i]->attributes.step_gpus);
        if (most != each)
            return 0;
    }
    return each * nodes;
}

/* The job's state is that of its script, or of all its recorded commands. */
static void take_end_states(const struct outline *outline, struct job_facts *recorded)
{
    const char *worst = "";
    bool all_have_ended = true;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        if (step_is_extern(node_step->node->step))
            continue;
        all_have_ended &= *node_step->attributes.end_state != '\0';
        worst = worse_state(worst, node_step->attributes.end_state);
    }
    const char *const job = !all_have_ended           ? ""
                            : outline->is_of_commands ? worst
                            : outline->batch          ? outline->batch->attributes.end_state
                                                      : "";
    /* A script that traps SIGTERM may exit with 0 as Slurm ends it, which the recorder cannot see.
     */
    if (outline->is_of_commands || strcmp(job, "COMPLETED") != 0)
        fact_copy_text(recorded->state, sizeof recorded->state, job);
    if (strcmp(worst, "COMPLETED") != 0)
        fact_copy_text(recorded->step_state, sizeof recorded->step_state, worst);
}

static void add_recorded_facts(struct job *job, const struct outline *outline,
                               struct job_facts *facts)
{
    if (outline->node_steps.count == 0)
        return;
    struct job_facts recorded;
    recorded_facts_read(job, (outline->batch ? outline->batch : outline->node_steps.items)->node,
                        &recorded);
    /* Without the batch step, other nodes may have run steps that were not profiled. */
    const int64_t seen = (int64_t)outline->nodes;
    if (recorded.nodes < seen ||
        (!outline->batch && !outline->is_of_commands && recorded.nodes > seen))
        recorded.nodes = recorded.cpus = 0;
    recorded.gpus = recorded_gpus(outline, recorded.nodes);
    recorded.knows_gpus = recorded.gpus > 0;
    for (size_t i = 0; !recorded.time_limit && i < outline->steps.count; i++)
        if (outline->steps.items[i].is_numbered) {
            struct job_facts of_step;
            recorded_facts_read(
                job, outline->node_steps.items[outline->steps.items[i].first_node_step].node,
                &of_step);
            recorded.time_limit = of_step.time_limit;
            break;
        }
    /* The limit was raised after the step began. */
    if (span_seconds(outline->span) > facts_time_limit(&recorded) + OVERRUN_SECONDS)
        recorded.time_limit = 0;
    if (!job_is_excerpt(job))
        take_end_states(outline, &recorded);
    facts_fill(facts, &recorded);
}

void facts_of_run(struct job *job, const struct outline *outline,
                  const struct accounting *accounting, struct job_facts *facts)
{
    const struct run_clues clues = clues_of(outline);
    const struct job_facts *const stored = job_stored_facts(job);
    accounting_find(accounting, job_id(job), &clues, facts);
    /* The job may have run again since it was merged. */
    if (facts_fit(stored, &clues) &&
        (!stored->start || !facts->start || stored->start == facts->start))
        facts_fill(facts, stored);
    add_recorded_facts(job, outline, facts);
}

struct node_work {
    double cpu_seconds;
    bool is_certain; /* It shows in something else, or the samples could not show it. */
};

static struct node_work find_work(const struct outline *outline,
                                  const struct node_step_outline *const *node_steps, size_t count)
{
    struct node_work work = {0};
    for (size_t i = 0; i < count; i++) {
        const struct node_step_outline *const node_step = node_steps[i];
        work.is_certain |= node_step->is_numbered && node_step->task_count == 0;
        for (size_t k = node_step->first_task; k < node_step->first_task + node_step->task_count;
             k++) {
            const struct task *const task = &outline->tasks.items[k];
            work.cpu_seconds += task->cpu_seconds;
            work.is_certain |= (node_step->is_numbered && isnan(task->cpu_seconds_added)) ||
                               task->io_bytes >= WORKING_IO_RATE * span_seconds(outline->span) ||
                               task->gpu_seconds > 0 || task->peak_gpu_memory > 0;
        }
    }
    return work;
}

static void describe_nodes(const struct outline *outline, node_uses *nodes)
{
    const size_t total = outline->node_steps.count;
    double busiest = 0;
    for (size_t first = 0, count; first < total; first += count) {
        count = node_steps_on_node(outline->by_node + first, total - first);
        busiest = fmax(busiest, find_work(outline, outline->by_node + first, count).cpu_seconds);
    }
    const double idle = IDLE_FRACTION * fmin(busiest, span_seconds(outline->span));
    struct node_use *node = nodes->items;
    for (size_t first = 0, count; first < total; first += count, node++) {
        const struct node_step_outline *const *const node_steps = outline->by_node + first;
        count = node_steps_on_node(node_steps, total - first);
        const struct node_work work = find_work(outline, node_steps, count);
        bool ran_step = false;
        for (size_t i = 0; i < count; i++) {
            node->cpus = fmax(node->cpus, node_steps[i]->cpus);
            node->memory_held =
                fmax(node->memory_held, (double)node_steps[i]->attributes.job_memory);
            ran_step |= node_steps[i]->is_numbered || node_steps[i] == outline->batch;
            if (node_steps[i]->is_numbered)
                node->tasks = MAX(node->tasks, node_steps[i]->task_count);
        }
        /* Where no node computed, all that ran a step did the same. */
        const bool none_computed = busiest < IDLE_FRACTION * span_seconds(outline->span);
        node->did_work = work.is_certain || (ran_step && none_computed) ||
                         (work.cpu_seconds >= idle && !none_computed);
    }
}

/* With memory for each CPU, a node's memory is known only if its CPUs are. */
static double memory_on(const struct node_use *node, const struct outline *outline,
                        const struct job_facts *facts, double cpus_shown)
{
    if (node->memory_held > 0) /* The recorder saw it. */
        return node->memory_held;
    if (facts->node_memory || !facts->cpu_memory)
        return (double)facts->node_memory;
    const struct node_step_outline *const batch = outline->batch;
    double cpus = 0;
    if (cpus_shown == (double)facts->cpus || (batch && strcmp(batch->node->name, node->name) == 0))
        cpus = node->cpus;
    else if (batch && facts->nodes == 2)
        cpus = fmax((double)facts->cpus - batch->cpus, 0);
    return cpus * (double)facts->cpu_memory;
}

struct allocation allocation_find(const struct outline *outline, const struct job_facts *facts,
                                  node_uses *nodes)
{
    describe_nodes(outline, nodes);
    double cpus = 0;
    for (size_t i = 0; i < nodes->count; i++)
        cpus += nodes->items[i].cpus;
    for (size_t i = 0; i < nodes->count; i++)
        nodes->items[i].memory_held = memory_on(&nodes->items[i], outline, facts, cpus);
    return (struct allocation){
        .nodes = facts->nodes ? (double)facts->nodes : (double)nodes->count,
        .cpus = facts->cpus ? (double)facts->cpus : cpus,
        .knows_nodes = facts->nodes > 0,
        .knows_cpus = facts->cpus > 0,
    };
}

bool step_may_be_launcher(const struct outline *outline, const struct step *step,
                          const struct job_facts *facts)
{
    const struct step_label name = step_name_of(facts, step->name);
    if (outline->is_of_commands)
        return false;
    if (*name.text || !step->is_numbered)
        return step_name_is_launcher(name.text);
    /* A launcher starts one daemon on each node, which asks for fewer CPUs than its ranks use. */
    const double each = step->cpus / (double)step->node_step_count;
    const bool has_all_cpus = facts->cpus > 0
                                  ? step->cpus >= (double)facts->cpus
                                  : each > 1 && (!outline->batch || each >= outline->batch->cpus);
    return step->tasks_launched == step->node_step_count && !has_all_cpus;
}
