#include "h5tools/analysis/commands.h"

#include "h5tools/analysis/basis.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/*
 * What a script may spend outside its recorded commands, as on loading modules and copying files:
 * so many seconds or this share of the commands' time, and so many bytes beyond their memory.
 */
#define SETUP_SECONDS 30.0
#define SETUP_SHARE 0.1
#define SETUP_BYTES (1024.0 * 1024 * 1024)
/* The advice adds at least this much to a peak. */
#define SPARE_BYTES (64.0 * 1024 * 1024)
/* Slurm's polls and those of `h5prof record` see a command at different moments. */
#define POLLING_FACTOR 1.1

bool commands_read_programs(struct job *job, const struct outline *outline,
                            struct programs **programs, struct error *error)
{
    *programs = NULL;
    if (!outline->is_of_commands)
        return true;
    if (!(*programs = allocate(1, sizeof **programs, error)))
        return false;
    for (size_t i = 0; i < outline->node_steps.count; i++)
        programs_read(job, outline->node_steps.items[i].node, *programs);
    programs_sort(*programs);
    return true;
}

/* When the job's first process began, which a prolog or a node's boot can delay. 0 if unknown. */
static int64_t script_start(const struct outline *outline)
{
    int64_t first = 0;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const int64_t start = outline->node_steps.items[i].attributes.script_start;
        if (start > 0 && (first == 0 || start < first))
            first = start;
    }
    return first;
}

/* Without accounting, the script's time is known until its last command ended, or else it is 0. */
static double script_seconds(const struct outline *outline, const struct job_facts *facts)
{
    const int64_t start = script_start(outline);
    if (facts->elapsed > 0)
        return (double)(facts->elapsed - (facts->start > 0 ? MAX(start - facts->start, 0) : 0));
    return start > 0 ? (double)(outline->span.end - start) : 0;
}

/* The time in which at least one command ran. */
static double recorded_seconds(const struct outline *outline)
{
    const struct step *const steps = outline->steps.items;
    double seconds = 0;
    for (size_t i = 0; i < outline->steps.count; i++) {
        int64_t from = steps[i].span.start;
        for (size_t k = 0; k < outline->steps.count; k++)
            if (steps[k].span.start < steps[i].span.start + (k < i))
                from = MAX(from, steps[k].span.end);
        seconds += (double)MAX(steps[i].span.end - from, 0);
    }
    return seconds;
}

static double unrecorded_seconds(const struct outline *outline, const struct job_facts *facts)
{
    return script_seconds(outline, facts) - recorded_seconds(outline);
}

bool commands_may_hide_load(const struct outline *outline, const struct job_facts *facts)
{
    return outline->is_of_commands && unrecorded_seconds(outline, facts) > SETUP_SECONDS;
}

/*
 * The job's cgroup, if it has one, keeps a peak, which later page cache can hide. The page faults
 * since the previous command miss huge pages, and add up what was held in turn. The higher counts.
 */
double commands_earlier_memory(const struct outline *outline)
{
    const size_t total = outline->is_of_commands ? outline->node_steps.count : 0;
    int64_t most = 0;
    for (size_t first = 0, count; first < total; first += count) {
        const struct node_step_outline *const *const on_node = outline->by_node + first;
        count = node_steps_on_node(on_node, total - first);
        for (size_t i = 0; i < count; i++) {
            const struct node_attributes *const own = &on_node[i]->attributes;
            int64_t previous = 0;
            for (size_t k = 0; k < count; k++)
                if (on_node[k]->attributes.touched_after < own->touched_before)
                    previous = MAX(previous, on_node[k]->attributes.touched_after);
            most = MAX(most, MAX(own->earlier_peak, own->touched_before - previous));
        }
    }
    return (double)most;
}

static double counted_memory(const struct outline *outline,
                             const struct node_step_outline *node_step)
{
    return fmax((double)node_step->attributes.counted_memory, recorded_peak(outline, node_step));
}

/* Whether the job has held more memory at some time than its commands and set-up explain. */
static bool leaves_memory_out(const struct outline *outline, const struct job_facts *facts)
{
    const double max_rss =
        (double)MAX(facts->batch_peak, MAX(facts->task_peak, facts->extern_peak));
    const double need = most_on_one_node(outline, recorded_peak) + memory_beyond_peak(outline);
    const double earlier = commands_earlier_memory(outline);
    const double counted = POLLING_FACTOR * most_on_one_node(outline, counted_memory);
    return earlier > need + SETUP_BYTES || max_rss > fmax(counted, earlier) + SPARE_BYTES;
}

static bool leaves_processes_out(const struct outline *outline, const struct programs *programs)
{
    bool leaves = false;
    /* The tasks of srun are children of Slurm's daemon, and not of srun. */
    for (size_t i = 0; programs && i < programs->count; i++)
        leaves |= strcmp(programs->items[i].use.name, "srun") == 0;
    for (size_t i = 0; i < outline->node_steps.count; i++)
        leaves |= outline->node_steps.items[i].attributes.left_running;
    return leaves;
}

bool commands_leave_work_out(const struct outline *outline, const struct job_facts *facts,
                             const struct programs *programs)
{
    return outline->is_of_commands &&
           (facts->nodes > (int64_t)outline->nodes || leaves_processes_out(outline, programs) ||
            unrecorded_seconds(outline, facts) >
                fmax(SETUP_SECONDS, SETUP_SHARE * recorded_seconds(outline)) ||
            leaves_memory_out(outline, facts));
}

bool commands_are_in_script(const struct outline *outline, const struct job_facts *facts)
{
    return outline->is_of_commands && (facts->nodes > 0 || script_start(outline) > 0);
}

double commands_exact_seconds(const struct outline *outline)
{
    double seconds = NAN;
    for (size_t i = 0; outline->steps.count == 1 && i < outline->node_steps.count; i++) {
        const int64_t microseconds = outline->node_steps.items[i].attributes.wall_microseconds;
        if (microseconds <= 0)
            return NAN;
        seconds = fmax(seconds, (double)microseconds / 1e6);
    }
    /* A suspension has been cut out of the span, but not out of this. */
    return fabs(seconds - span_seconds(outline->span)) <= 1 ? seconds : (double)NAN;
}
