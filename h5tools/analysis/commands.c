#include "h5tools/analysis/commands.h"

#include "h5tools/analysis/basis.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* What a job may spend outside its recorded commands, as on loading modules and making folders. */
#define SPARE_SECONDS 30.0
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

/* Without accounting, the job's time is known until its last command ended, or else it is 0. */
static double known_elapsed(const struct outline *outline, const struct job_facts *facts)
{
    const int64_t start =
        outline->node_steps.count > 0 ? outline->node_steps.items->attributes.job_start : -1;
    return (double)(facts->elapsed > 0 || start <= 0 ? facts->elapsed : outline->span.end - start);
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

/*
 * The most that the job may have held before a command on one node. Its cgroup keeps a peak. Where
 * it has none, the page faults since the previous command stand in, though they miss huge pages.
 */
static double earlier_memory(const struct outline *outline)
{
    const size_t total = outline->node_steps.count;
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

/* Whether the job has held more memory at some time than its recorded commands explain. */
static bool leaves_memory_out(const struct outline *outline, const struct job_facts *facts)
{
    const double max_rss =
        (double)MAX(facts->batch_peak, MAX(facts->task_peak, facts->extern_peak));
    const double need = most_on_one_node(outline, recorded_peak) + memory_beyond_peak(outline);
    return earlier_memory(outline) > need + SPARE_BYTES ||
           max_rss > POLLING_FACTOR * most_on_one_node(outline, counted_memory) + SPARE_BYTES;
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
            known_elapsed(outline, facts) - recorded_seconds(outline) > SPARE_SECONDS ||
            leaves_memory_out(outline, facts));
}

bool commands_are_in_script(const struct outline *outline, const struct job_facts *facts)
{
    return outline->is_of_commands &&
           (facts->nodes > 0 || outline->node_steps.items->attributes.job_start > 0);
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
