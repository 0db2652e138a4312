#include "h5tools/analysis/pauses.h"

#include "h5tools/analysis/outline.h"

#include <sys/param.h>

/*
 * Unless accounting confirms a suspension, a shorter hole may only mean that a node was too busy.
 */
#define SHORTEST_UNCONFIRMED_PAUSE 60
#define SHORTEST_PAUSE 3

/* The time between two samples. */
struct hole {
    struct span span;
    double cpu_seconds; /* The CPU time that the task used in it. */
};

struct search {
    struct table *table;
    bool is_confirmed;
    int64_t interval;
    int64_t shortest; /* Of a pause. */
    ARRAY(struct hole) holes;
};

static const char *const items[] = {"CPUTime"};

static bool is_long(const struct search *search, struct span hole)
{
    return hole.end - hole.start >= search->interval + search->shortest;
}

static const struct task *longest_task(const struct outline *outline,
                                       const struct node_step_outline **node_step)
{
    const struct task *longest = NULL;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const own = &outline->node_steps.items[i];
        for (size_t k = own->first_task; k < own->first_task + own->task_count; k++) {
            const struct task *const task = &outline->tasks.items[k];
            if (own->attributes.lost_rows <= 0 &&
                (!longest ||
                 span_seconds(task->times.covered) > span_seconds(longest->times.covered))) {
                longest = task;
                *node_step = own;
            }
        }
    }
    return longest;
}

/* A task that went on computing through a hole was not suspended: only Slurm's sampling stopped. */
static bool find_holes(struct search *search, const struct node_step_outline *node_step,
                       const struct task *task, struct error *error)
{
    struct table *const table = search->table;
    enum read_status status;
    table_select(table, node_step->node, NULL);
    while ((status = table_next(table, error)) == READ_OK &&
           !(table->task && strtoul(table->task, NULL, 10) == task->id))
        continue;
    if (status != READ_OK)
        return status == READ_END;
    struct sampler sampler;
    struct sample sample;
    double busiest = (double)search->interval;
    if (!sampler_start(&sampler, table, &task->times, items, 1, error))
        return false;
    while ((status = sampler_next(&sampler, &sample, error)) == READ_OK) {
        const struct hole hole = {{sample.since, sample.time}, sample.values[0]};
        if (sample.is_first || !is_long(search, hole.span))
            busiest = fmax(busiest, hole.cpu_seconds);
        else if (!array_push(&search->holes, hole, error))
            return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < search->holes.count; i++)
        if (search->is_confirmed || search->holes.items[i].cpu_seconds <= 2 * busiest)
            search->holes.items[kept++] = search->holes.items[i];
    search->holes.count = kept;
    return status == READ_END;
}

/*
 * A sample from another table within a hole shows that the job was running then. Only the longer
 * side of the hole is kept.
 */
static bool narrow_by_table(struct search *search, struct error *error)
{
    struct table_times times;
    struct sampler sampler;
    struct sample sample;
    if (!table_read_times(search->table, &times, error) ||
        !sampler_start(&sampler, search->table, &times, items, 1, error))
        return false;
    enum read_status status;
    size_t next = 0;
    while ((status = sampler_next(&sampler, &sample, error)) == READ_OK) {
        while (next < search->holes.count && search->holes.items[next].span.end <= sample.time)
            next++;
        if (next == search->holes.count)
            return true;
        struct span *const hole = &search->holes.items[next].span;
        if (sample.time > hole->start)
            *(sample.time - hole->start <= hole->end - sample.time ? &hole->start : &hole->end) =
                sample.time;
    }
    return status == READ_END;
}

static bool narrow_holes(struct search *search, const struct outline *outline, struct error *error)
{
    enum read_status status = READ_END;
    for (size_t i = 0;
         search->holes.count > 0 && status == READ_END && i < outline->node_steps.count; i++) {
        table_select(search->table, outline->node_steps.items[i].node, NULL);
        while ((status = table_next(search->table, error)) == READ_OK)
            if (!narrow_by_table(search, error))
                return false;
    }
    return status == READ_END;
}

static bool find_pauses(struct job *job, double suspended, const struct outline *outline,
                        struct pauses *pauses, struct error *error)
{
    const struct node_step_outline *node_step = NULL;
    const struct task *const task = longest_task(outline, &node_step);
    if (!task || task->times.interval == 0 || suspended == 0)
        return true;
    struct search search = {.is_confirmed = suspended > 0, .interval = task->times.interval};
    search.shortest =
        MAX(search.interval, search.is_confirmed ? SHORTEST_PAUSE : SHORTEST_UNCONFIRMED_PAUSE);
    /*
     * Most tables have about as many rows as their duration allows, so they can have no long hole
     * and need not be read.
     */
    const double rows_lacking =
        (double)(task->times.last - task->times.first) / (double)search.interval -
        (double)task->rows;
    if (!search.is_confirmed &&
        (rows_lacking + 3) * (double)search.interval < (double)search.shortest)
        return true;
    bool found = (search.table = table_create(job, error)) &&
                 find_holes(&search, node_step, task, error) &&
                 narrow_holes(&search, outline, error);
    /* The job is taken to have run for one interval of each hole. */
    for (size_t i = 0; found && i < search.holes.count; i++) {
        const struct span hole = search.holes.items[i].span;
        const struct span span = {hole.start, hole.end - search.interval};
        const struct pause pause = {span, (int64_t)(pauses_seconds(pauses) + span_seconds(span))};
        found = !is_long(&search, hole) || array_push(&pauses->all, pause, error);
    }
    table_destroy(search.table);
    array_free(&search.holes);
    return found;
}

static void move_span(const struct pauses *pauses, struct span *span)
{
    if (span->end == 0)
        return;
    span->start = running_time(pauses, span->start);
    span->end = MAX(running_time(pauses, span->end), span->start + 1);
}

static void move_times(const struct pauses *pauses, struct table_times *times)
{
    times->origin = running_time(pauses, times->origin);
    times->first = running_time(pauses, times->first);
    times->last = running_time(pauses, times->last);
    move_span(pauses, &times->covered);
}

bool pauses_cut_out(struct job *job, double suspended, struct outline *outline,
                    struct pauses *pauses, struct error *error)
{
    if (!find_pauses(job, suspended, outline, pauses, error))
        return false;
    if (pauses->all.count == 0)
        return true;
    move_span(pauses, &outline->span);
    for (size_t i = 0; i < outline->steps.count; i++)
        move_span(pauses, &outline->steps.items[i].span);
    for (size_t i = 0; i < outline->tasks.count; i++)
        move_times(pauses, &outline->tasks.items[i].times);
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        struct node_step_outline *const node_step = &outline->node_steps.items[i];
        node_step->began = running_time(pauses, node_step->began);
        move_span(pauses, &node_step->span);
        for (enum series_kind kind = 0; kind < SERIES_KIND_COUNT; kind++)
            move_times(pauses, &node_step->node_series[kind]);
    }
    return true;
}

double pauses_seconds(const struct pauses *pauses)
{
    return pauses->all.count ? (double)pauses->all.items[pauses->all.count - 1].all_so_far : 0;
}

/* The last pause that began before a time, or NULL. */
static const struct pause *pause_before(const struct pauses *pauses, int64_t time, bool is_running)
{
    size_t first = 0;
    for (size_t end = pauses->all.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        const struct pause *const pause = &pauses->all.items[middle];
        if ((is_running ? pause->span.end - pause->all_so_far : pause->span.start) < time)
            first = middle + 1;
        else
            end = middle;
    }
    return first > 0 ? &pauses->all.items[first - 1] : NULL;
}

int64_t running_time(const struct pauses *pauses, int64_t time)
{
    const struct pause *const pause = pause_before(pauses, time, false);
    return pause ? MAX(time, pause->span.end) - pause->all_so_far : time;
}

int64_t clock_time(const struct pauses *pauses, int64_t time)
{
    const struct pause *const pause = pause_before(pauses, time, true);
    return time + (pause ? pause->all_so_far : 0);
}
