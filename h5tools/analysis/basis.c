#include "h5tools/analysis/basis.h"

#include <string.h>
#include <sys/param.h>

/* Times are whole seconds, so a job that keeps its CPUs busy can seem to use a little more. */
#define ROUNDING_FACTOR 1.05
#define ROUNDING_SECONDS 2.0
/* A site that does not confine jobs lets one use more CPUs than it holds. Its samples then agree.
 */
#define AGREEMENT_FACTOR 1.5

static bool is_extern(const struct outline *outline, const struct node_step_outline *node_step)
{
    return step_is_extern(outline->steps.items[node_step->step].name);
}

static double sampled_peaks(const struct outline *outline,
                            const struct node_step_outline *node_step)
{
    double sum = 0;
    for (size_t i = 0; i < node_step->task_count; i++)
        sum += outline->tasks.items[node_step->first_task + i].peak_memory;
    return sum;
}

/* The work that a command's profile leaves out takes nothing from what it has measured. */
static bool lacks_node_steps(const struct outline *outline, const struct gaps *gaps)
{
    bool lacks = outline->node_steps.count == 0 || gaps->is_running;
    for (size_t i = 0; i < gaps->all.count; i++)
        lacks |= gap_is_loss(&gaps->all.items[i]) && gaps->all.items[i].cause != GAP_UNRECORDED;
    return lacks;
}

/* An extern step holds only a `sleep` or no process at all, unless someone has logged in. */
bool has_recorded_peaks(const struct outline *outline, const struct gaps *gaps)
{
    bool has_any = false;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        if (!is_extern(outline, node_step) && node_step->attributes.peak_memory < 0)
            return false;
        has_any |= !is_extern(outline, node_step);
    }
    return has_any && !lacks_node_steps(outline, gaps);
}

double recorded_cpu_seconds(const struct outline *outline, const struct gaps *gaps)
{
    double sum = 0;
    bool has_any = false;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = &outline->node_steps.items[i];
        if (node_step->attributes.cpu_microseconds >= 0)
            sum += (double)node_step->attributes.cpu_microseconds / 1e6;
        else if (!is_extern(outline, node_step))
            return NAN;
        has_any |= !is_extern(outline, node_step);
    }
    return has_any && !lacks_node_steps(outline, gaps) ? sum : (double)NAN;
}

double recorded_peak(const struct outline *outline, const struct node_step_outline *node_step)
{
    return node_step->attributes.peak_memory >= 0 ? (double)node_step->attributes.peak_memory
                                                  : sampled_peaks(outline, node_step);
}

double most_on_one_node(const struct outline *outline, node_step_bytes *bytes_of)
{
    double most = 0, on_node = 0;
    int64_t busy_until = 0;
    for (size_t i = 0; i < outline->node_steps.count; i++) {
        const struct node_step_outline *const node_step = outline->by_node[i];
        if (i > 0 && strcmp(node_step->node->name, outline->by_node[i - 1]->node->name) != 0)
            busy_until = 0;
        if (node_step->span.start >= busy_until)
            on_node = 0;
        on_node += fmax(bytes_of(outline, node_step), 0);
        busy_until = MAX(busy_until, node_step->span.end);
        most = fmax(most, on_node);
    }
    return most;
}

/* Beside the site's recorder, Slurm's own samples show what a limit is checked against. */
static double need_beyond_peak(const struct outline *outline,
                               const struct node_step_outline *node_step)
{
    const double need = node_step->attributes.is_command
                            ? (double)node_step->attributes.needed_memory
                            : sampled_peaks(outline, node_step);
    return need - recorded_peak(outline, node_step);
}

double memory_beyond_peak(const struct outline *outline)
{
    return most_on_one_node(outline, need_beyond_peak);
}

struct cpu_total measured_cpu_time(const struct job_facts *facts, double recorded,
                                   struct cpu_samples samples)
{
    const double total = (double)facts->cpu_microseconds / 1e6;
    const double most =
        ROUNDING_FACTOR * (double)facts->cpus * ((double)facts->elapsed + ROUNDING_SECONDS);
    const bool is_impossible = facts->cpus > 0 && facts->elapsed > 0 && total > most &&
                               !(total <= AGREEMENT_FACTOR * samples.estimated);
    /* Accounting knows more than that if the job ran something that was not recorded. */
    if (ROUNDING_FACTOR * recorded >= samples.seconds ||
        (isnan(samples.seconds) && !isnan(recorded))) {
        const bool knows_more = !is_impossible && total > ROUNDING_FACTOR * recorded;
        return (struct cpu_total){BASIS_MEASURED, knows_more ? total : recorded, false};
    }
    /*
     * TotalCPU omits a step whose daemon died, and child processes that were killed before their
     * parent waited for them. If the samples add up to more, they are the better figure. With no
     * samples to check it by, a killed job's total says nothing: a busy script's can be nearly 0.
     */
    if (total == 0 || is_impossible || samples.lacks_step ||
        (samples.was_killed && isnan(samples.estimated)) ||
        ROUNDING_FACTOR * total < samples.seconds)
        return (struct cpu_total){isnan(samples.estimated) ? BASIS_NONE : BASIS_SAMPLED, NAN,
                                  is_impossible};
    return (struct cpu_total){samples.was_killed ? BASIS_SAMPLED : BASIS_MEASURED, total, false};
}
