#include "h5tools/analysis/outline.h"

#include "h5tools/job/identity.h"
#include "h5tools/slurm/facts.h"

#include <math.h>
#include <string.h>

/* Slurm's counts of CPUs have 16 bits, and the two highest values mean "not set". */
#define MOST_CPUS_PER_TASK 65533
/*
 * Slurm samples the batch task as it ends, so no step of that run begins this long after the task's
 * last sample.
 */
#define AFTER_TASK_SECONDS 10
/*
 * A node's series get no sample at the end, so they need a wider margin. It is still less than
 * Slurm makes a requeued job wait.
 */
#define AFTER_SERIES_SECONDS 100

static bool note_table(struct outline *outline, struct node_step_outline *node_step,
                       struct table *table, uint32_t cpus_per_task, struct error *error)
{
    const enum series_kind kind = table_series_kind(table);
    struct table_times times;
    if (!table_claim(table, &outline->decoded_bytes, error) ||
        !table_read_times(table, &times, error))
        return false;
    node_step->has_tables = true;
    node_step->span = span_union(node_step->span, times.covered);
    if (times.origin != 0 && (node_step->began == 0 || times.origin < node_step->began))
        node_step->began = times.origin;
    if (kind == SERIES_KIND_COUNT)
        return true;
    if (kind != SERIES_KIND_TASKS) {
        node_step->node_series[kind] = times;
        return true;
    }
    const struct task task = {
        .id = (uint32_t)strtoul(table->task, NULL, 10),
        .cpus = cpus_per_task,
        .node = table->node->name,
        .times = times,
        .rows = table->rows,
    };
    node_step->task_count++;
    return array_push(&outline->tasks, task, error);
}

static size_t tasks_launched(const struct node_step_outline *node_step)
{
    if (!node_step->is_numbered)
        return 1;
    const int64_t stated = node_step->attributes.task_count;
    return stated > (int64_t)node_step->task_count ? (size_t)stated : node_step->task_count;
}

/*
 * Whether a later run may have begun the node-step's file anew. That is not so for a step that
 * died: the samples that the recorder saved and Slurm's unclosed file are from the same run.
 */
static bool is_overtaken(const struct node_step_outline *node_step)
{
    const enum node_state state = node_step->node->state;
    return node_step->has_tables && !node_step->attributes.is_cut_short &&
           (state == NODE_UNFINISHED || state == NODE_UNREADABLE);
}

static bool read_node_step(struct table *table, const struct node_step *node, bool first_task_only,
                           struct outline *outline, struct error *error)
{
    struct node_step_outline node_step = {.node = node,
                                          .is_numbered = step_is_numbered(node->step),
                                          .first_task = outline->tasks.count};
    if (!job_node_attributes(table->job, node, &node_step.attributes, error))
        return false;
    const int64_t stated = node_step.attributes.cpus_per_task;
    const uint32_t cpus = stated >= 1 && stated <= MOST_CPUS_PER_TASK ? (uint32_t)stated : 1;
    enum read_status status;
    table_select(table, node, &(struct series_choice){.first_task_only = first_task_only});
    while ((status = table_next(table, error)) == READ_OK)
        if (!note_table(outline, &node_step, table, cpus, error))
            return false;
    node_step.cpus = (double)tasks_launched(&node_step) * cpus;
    return status == READ_END && array_push(&outline->node_steps, node_step, error) &&
           (!is_overtaken(&node_step) || array_push(&outline->overtaken, node, error));
}

/*
 * A node-step without samples gives its start only by the wall clock. The time zone can be learnt
 * from the node-steps that have samples.
 */
static void date_empty_node_steps(struct outline *outline)
{
    struct node_step_outline *const node_steps = outline->node_steps.items,
                                    *const end = node_steps + outline->node_steps.count;
    double zone = 0;
    for (const struct node_step_outline *node_step = node_steps; node_step < end; node_step++)
        if (node_step->began != 0 && node_step->attributes.local_start > 0)
            zone = (double)(node_step->attributes.local_start - node_step->began);
    for (struct node_step_outline *node_step = node_steps; node_step < end; node_step++)
        if (node_step->began == 0 && node_step->attributes.local_start > 0)
            node_step->began = node_step->attributes.local_start -
                               (int64_t)(round(zone / ZONE_SECONDS) * ZONE_SECONDS);
}

static const struct node_step_outline *find_latest_batch(const struct outline *outline)
{
    const struct node_step_outline *batch = NULL;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        if (step_is_batch(node_step->node->step) && (!batch || node_step->began > batch->began))
            batch = node_step;
    }
    return batch;
}

static struct sighting sighting_of(const struct node_step_outline *node_step)
{
    struct sighting seen = sighting_of_step(node_step->node->step, node_step->node->name,
                                            node_step->began, node_step->span.end);
    /* These node-steps were filed as one job, so a long pause alone does not separate them. */
    seen.is_open = true;
    return seen;
}

/* `job_start` is when the latest job with this id began, if an earlier job's steps are here too. */
static bool is_before_run(const struct node_step_outline *batch, int64_t job_start,
                          const struct sighting *seen)
{
    const struct sighting run = batch ? sighting_of(batch) : (struct sighting){0};
    return seen->start != 0 && (seen->start < job_start ||
                                (seen->start < run.start && kinship_of(seen, &run) != SAME_RUN));
}

bool outline_is_before_run(const struct outline *outline, int64_t time)
{
    const struct sighting moment = {.start = time}, run = {.start = outline->span.start};
    return is_before_run(outline->batch, 0, &moment) ||
           (time < run.start && kinship_of(&moment, &run) == ANOTHER_JOB);
}

const struct node_step_outline *outline_script(const struct outline *outline)
{
    bool all_are_plain = outline->is_of_commands;
    for (size_t i = 0; i < outline->steps.count; i++)
        all_are_plain &= step_is_plain_command(&outline->steps.items[i]);
    return all_are_plain ? outline->node_steps.items : outline->batch;
}

static bool add_to_step(struct outline *outline, struct node_step_outline *node_step,
                        struct error *error)
{
    const size_t count = outline->steps.count;
    const struct step next = {.name = node_step->node->step,
                              .is_numbered = node_step->is_numbered,
                              .first_node_step = (size_t)(node_step - outline->node_steps.items),
                              .first_task = node_step->first_task};
    if ((count == 0 || strcmp(outline->steps.items[count - 1].name, next.name) != 0) &&
        !array_push(&outline->steps, next, error))
        return false;
    node_step->step = outline->steps.count - 1;
    struct step *const step = &outline->steps.items[node_step->step];
    step->span = span_union(step->span, node_step->span);
    step->tasks_launched += tasks_launched(node_step);
    step->cpus += node_step->cpus;
    step->node_step_count++;
    step->task_count += node_step->task_count;
    outline->span = span_union(outline->span, node_step->span);
    for (enum series_kind kind = 0; kind < SERIES_KIND_COUNT; kind++)
        outline->has_series[kind] |= node_step->node_series[kind].last != 0;
    for (size_t i = node_step->first_task; i < node_step->first_task + node_step->task_count; i++) {
        outline->tasks.items[i].step = node_step->step;
        outline->has_series[SERIES_KIND_TASKS] |= outline->tasks.items[i].times.last != 0;
    }
    return true;
}

static bool has_rival(const struct job *job, const struct node_step_outline *batch)
{
    for (size_t i = 0; i < job_unread_count(job); i++) {
        const struct unread_node *const node = job_unread(job, i);
        if (step_is_batch(node->step) && (node->written == 0 || node->written >= batch->span.end))
            return true;
    }
    return is_overtaken(batch);
}

/*
 * A later run's batch step may not be readable yet. That alone proves no requeue, but a step that
 * began after this batch step ended does. Returns a time between the two runs, or 0.
 */
static int64_t find_break_after(const struct job *job, const struct outline *outline,
                                const struct node_step_outline *batch)
{
    if (batch->span.end == 0 || batch->node->state == NODE_RUNNING ||
        batch->attributes.is_cut_short || batch->attributes.lost_rows > 0 || !has_rival(job, batch))
        return 0;
    const int64_t end =
        batch->span.end + (batch->task_count > 0 ? AFTER_TASK_SECONDS : AFTER_SERIES_SECONDS);
    for (size_t i = 0; i < outline->node_steps.count; i++)
        if (outline->node_steps.items[i].began > end)
            return end;
    return 0;
}

static bool find_job_start(const struct outline *outline, int64_t *start, struct error *error)
{
    struct sighting *const all = allocate(outline->node_steps.count, sizeof *all, error);
    for (size_t i = 0; all && i < outline->node_steps.count; i++)
        all[i] = sighting_of(&outline->node_steps.items[i]);
    *start = all ? start_of_latest_job(all, outline->node_steps.count) : 0;
    free(all);
    return all;
}

/* Drops the node-steps and tasks of earlier runs, and groups the rest into steps. */
static bool keep_latest_run(const struct job *job, struct outline *outline, struct error *error)
{
    const struct node_step_outline *const latest = find_latest_batch(outline);
    const struct node_step_outline batch = latest ? *latest : (struct node_step_outline){0};
    const int64_t run_break = latest ? find_break_after(job, outline, latest) : 0;
    int64_t job_start;
    if (!find_job_start(outline, &job_start, error))
        return false;
    size_t node_steps = 0, tasks = 0;
    outline->is_of_commands = outline->node_steps.count > 0;
    for (size_t i = 0; i < outline->node_steps.count; i++)
        outline->is_of_commands &= outline->node_steps.items[i].attributes.is_command;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        struct node_step_outline node_step = outline->node_steps.items[i];
        const struct sighting seen = sighting_of(&node_step);
        const bool is_batch = step_is_batch(node_step.node->step);
        /* Slurm's own profile of the script already covers a command that the script recorded. */
        if (!outline->is_of_commands && node_step.attributes.is_command &&
            step_is_made_up(node_step.node->step))
            continue;
        /* A run has one batch step, however soon the next run began. */
        if (node_step.began != 0 &&
            (node_step.began <= run_break || (is_batch && node_step.began < batch.began) ||
             is_before_run(latest ? &batch : NULL, job_start, &seen))) {
            /*
             * An extern step without samples seems to end as it begins, which may be before a slow
             * prolog. So it is no sign of an earlier run.
             */
            if (!node_step.is_numbered && !is_batch && node_step.span.end == 0)
                continue;
            outline->earlier_span = span_union(outline->earlier_span, node_step.span);
            if (!name_list_insert(&outline->earlier_steps, node_step.node->step, error))
                return false;
            continue;
        }
        for (size_t k = 0; k < node_step.task_count; k++)
            outline->tasks.items[tasks + k] = outline->tasks.items[node_step.first_task + k];
        node_step.first_task = tasks;
        tasks += node_step.task_count;
        outline->node_steps.items[node_steps] = node_step;
        if (!add_to_step(outline, &outline->node_steps.items[node_steps++], error))
            return false;
    }
    outline->node_steps.count = node_steps;
    outline->tasks.count = tasks;
    outline->batch = find_latest_batch(outline);
    return true;
}

static int compare_nodes_then_starts(const void *left, const void *right)
{
    const struct node_step_outline *const a = *(const struct node_step_outline *const *)left;
    const struct node_step_outline *const b = *(const struct node_step_outline *const *)right;
    const int order = strcmp(a->node->name, b->node->name);
    if (order == 0 && a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    return order ? order : strcmp(a->node->step, b->node->step);
}

void node_steps_sort_by_node(const struct node_step_outline **node_steps, size_t count)
{
    qsort(node_steps, count, sizeof(const struct node_step_outline *), compare_nodes_then_starts);
}

size_t node_steps_on_node(const struct node_step_outline *const *node_steps, size_t count)
{
    size_t same = 1;
    while (same < count && strcmp(node_steps[same]->node->name, node_steps[0]->node->name) == 0)
        same++;
    return same;
}

static bool read_outline(struct job *job, bool first_task_only, struct outline *outline,
                         struct progress *progress, struct error *error)
{
    *outline = (struct outline){.has_earlier_run = job_has_earlier_run(job) ||
                                                   job_stored_facts(job)->earlier_runs > 0};
    struct table *const table = table_create(job, error);
    bool read = table != NULL;
    for (size_t i = 0; read && i < job_node_count(job); i++) {
        read = read_node_step(table, job_node(job, i), first_task_only, outline, error);
        progress_update(progress, i, 10 * job_node_count(job));
    }
    table_destroy(table);
    if (!read)
        return false;
    date_empty_node_steps(outline);
    if (!keep_latest_run(job, outline, error))
        return false;

    const size_t count = outline->node_steps.count;
    if (!(outline->by_node = allocate(count, sizeof(const struct node_step_outline *), error)))
        return false;
    for (size_t i = 0; i < count; i++)
        outline->by_node[i] = &outline->node_steps.items[i];
    node_steps_sort_by_node(outline->by_node, count);
    for (size_t i = 0; i < count; i += node_steps_on_node(outline->by_node + i, count - i))
        outline->nodes++;
    return true;
}

bool outline_read(struct job *job, struct outline *outline, struct progress *progress,
                  struct error *error)
{
    return read_outline(job, false, outline, progress, error);
}

bool outline_glance(struct job *job, struct outline *outline, struct error *error)
{
    return read_outline(job, true, outline, NULL, error);
}

void outline_free(struct outline *outline)
{
    free(outline->earlier_run_file);
    array_free(&outline->steps);
    array_free(&outline->node_steps);
    array_free(&outline->tasks);
    array_free(&outline->overtaken);
    free(outline->by_node);
    name_list_free(&outline->earlier_steps);
}
