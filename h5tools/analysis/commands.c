#include "h5tools/analysis/commands.h"

#include "h5tools/analysis/basis.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* What a script may spend outside its recorded commands, without having done any work there. */
#define IDLE_SECONDS 30.0
#define IDLE_SHARE 0.1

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

bool commands_leave_work_out(const struct outline *outline, const struct job_facts *facts,
                             const struct programs *programs)
{
    if (!outline->is_of_commands)
        return false;
    /* The tasks of srun are children of Slurm's daemon, and not of srun. */
    for (size_t i = 0; programs && i < programs->count; i++)
        if (strcmp(programs->items[i].use.name, "srun") == 0)
            return true;
    double recorded = 0;
    for (size_t i = 0; i < outline->steps.count; i++)
        recorded += span_seconds(outline->steps.items[i].span);
    const double elapsed = known_elapsed(outline, facts);
    return facts->nodes > (int64_t)outline->nodes ||
           elapsed - recorded > fmax(IDLE_SECONDS, IDLE_SHARE * elapsed);
}

bool commands_are_in_script(const struct outline *outline, const struct job_facts *facts)
{
    return outline->is_of_commands && (facts->nodes > 0 || *facts->partition);
}

/* Beside the site's recorder, the samples are what Slurm's polls counted. */
static double polled_memory(const struct outline *outline,
                            const struct node_step_outline *node_step)
{
    if (node_step->attributes.is_command || node_step->attributes.peak_memory <= 0)
        return (double)node_step->attributes.polled_memory;
    return sampled_peaks(outline, node_step->first_task, node_step->task_count);
}

double commands_polled_excess(const struct outline *outline)
{
    double most = 0, on_node = 0;
    int64_t busy_until = 0;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = outline->by_node[i];
        if (i > 0 && strcmp(node_step->node->name, outline->by_node[i - 1]->node->name) != 0)
            busy_until = 0;
        /* Those of commands that ran side by side add up. */
        if (node_step->span.start >= busy_until)
            on_node = 0;
        on_node += fmax(polled_memory(outline, node_step) -
                            fmax((double)node_step->attributes.peak_memory, 0),
                        0);
        busy_until = MAX(busy_until, node_step->span.end);
        most = fmax(most, on_node);
    }
    return most;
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
