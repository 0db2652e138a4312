#include "h5tools/analysis/basis.h"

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

/*
 * MaxRSS is the kernel's high-water mark only under jobacct_gather/cgroup, from Slurm 24.11, with a
 * recent kernel and without no_file_cache. Otherwise it is the highest sample. Accounting does not
 * say which, but the profile does: cgroup v2 leaves VMSize at 0, and only the kernel's mark can lie
 * above every sample.
 */
static bool max_rss_is_the_kernels(const struct outline *outline, const struct job_facts *facts)
{
    bool has_task = false;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        const struct step *const step = &outline->steps.items[task->step];
        if (step_is_extern(step->name))
            continue;
        const int64_t max_rss = step->is_numbered ? facts->task_peak : facts->batch_peak;
        if (task->records_virtual_memory || !((double)max_rss > task->peak_memory))
            return false;
        has_task |= task->counts_page_cache;
    }
    return has_task;
}

double sampled_peaks(const struct outline *outline, size_t first_task, size_t count)
{
    double sum = 0;
    for (size_t i = first_task; i < first_task + count; i++)
        sum += outline->tasks.items[i].peak_memory;
    return sum;
}

/*
 * Accounting has no figure for a node. Its tasks' peaks add up to no more than MaxRSS each, nor to
 * more than is left of the step's sum once the other nodes' tasks have had what their samples show.
 */
static double peak_by_accounting(const struct outline *outline,
                                 const struct node_step_outline *node_step,
                                 const struct job_facts *facts, double sampled_in_step)
{
    if (!node_step->is_numbered)
        return (double)(is_extern(outline, node_step) ? facts->extern_peak : facts->batch_peak);
    const double own = sampled_peaks(outline, node_step->first_task, node_step->task_count);
    const double left = (double)facts->step_peak - (sampled_in_step - own);
    if (node_step->task_count == 0 || (node_step->task_count > 1 && left < own))
        return NAN;
    return fmin((double)node_step->task_count * (double)facts->task_peak,
                left < own ? (double)INFINITY : left);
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

bool measured_memory(const struct outline *outline, const struct gaps *gaps,
                     const struct job_facts *facts, double *peaks)
{
    if (has_recorded_peaks(outline, gaps)) {
        for (size_t i = 0; i < outline->node_steps.count; i++) {
            const struct node_step_outline *const node_step = &outline->node_steps.items[i];
            peaks[i] = node_step->attributes.peak_memory >= 0
                           ? (double)node_step->attributes.peak_memory
                           : sampled_peaks(outline, node_step->first_task, node_step->task_count);
        }
        return true;
    }
    if (gaps->all.count > 0 || !max_rss_is_the_kernels(outline, facts))
        return false;
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        const double sampled = sampled_peaks(outline, step->first_task, step->task_count);
        for (size_t k = step->first_node_step; k < step->first_node_step + step->node_step_count;
             k++) {
            peaks[k] = peak_by_accounting(outline, &outline->node_steps.items[k], facts, sampled);
            if (isnan(peaks[k]))
                return false;
        }
    }
    return true;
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
