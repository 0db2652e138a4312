/* The facts of a job that no one column states: they follow from several, or from its steps. */
#include "h5tools/slurm/sacct_row.h"

#include "h5tools/slurm/step_names.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

void sacct_take_step(struct sacct_row *job, const struct sacct_row *step)
{
    struct job_facts *const facts = &job->run.facts;
    facts->knows_steps = true;
    if (strcmp(step->step, "extern") == 0) {
        facts->extern_peak = step->task_peak;
    } else if (!isdigit((unsigned char)*step->step)) {
        facts->batch_peak = MAX(facts->batch_peak, step->task_peak);
    } else {
        step_names_add(facts, step->step, step->run.facts.name);
        /* A step that fails to launch takes a number, and leaves no file. */
        const struct job_facts *const own = &step->run.facts;
        if (own->elapsed > 0 || own->end > own->start || strcmp(own->state, "COMPLETED") == 0)
            facts->numbered_steps =
                MAX(facts->numbered_steps, MIN(strtoll(step->step, NULL, 10), INT32_MAX) + 1);
        facts->task_peak = MAX(facts->task_peak, step->task_peak);
        facts->step_peak = MAX(facts->step_peak, step->summed_peaks);
        /* Where srun made the allocation, its options are the job's own. */
        const struct submit_options *const given = &step->submitted;
        if (!job->submitted.is_srun && (given->cpus_per_task || given->sets_layout ||
                                        given->sets_node_memory || given->sets_cpu_memory))
            facts->steps_set_layout = 1;
    }
}

/* Memory that was requested per CPU grows when Slurm gives the job more CPUs than it asked for. */
static bool memory_grew_with_cpus(const struct sacct_row *job)
{
    const struct job_facts *const facts = &job->run.facts;
    const double asked = (double)job->requested_memory / (double)facts->requested_cpus;
    return facts->cpus > facts->requested_cpus && facts->requested_cpus > 0 && asked > 0 &&
           fabs((double)facts->memory / (double)facts->cpus - asked) <= 0.005 * asked;
}

static int64_t requested_memory_per_cpu(const struct sacct_row *job)
{
    const struct job_facts *const facts = &job->run.facts;
    if (job->requested_basis != MEMORY_OF_JOB)
        return job->requested_basis == MEMORY_OF_CPU ? job->requested_memory : 0;
    if (job->submitted_basis == MEMORY_OF_NODE ||
        !(job->submitted_basis == MEMORY_OF_CPU || facts->cpu_memory || memory_grew_with_cpus(job)))
        return 0;
    if (job->requested_memory && facts->requested_cpus)
        return job->requested_memory / facts->requested_cpus;
    return facts->cpus ? facts->memory / facts->cpus : 0;
}

void sacct_take_request(struct sacct_row *job)
{
    struct job_facts *const facts = &job->run.facts;
    /* Each component of a heterogeneous job shows the options of the first. */
    if (facts->het_offset > 0) {
        job->submitted = (struct submit_options){0};
        job->submitted_basis = MEMORY_OF_JOB;
    }
    facts->requested_cpu_memory = requested_memory_per_cpu(job);
    facts->requested_cpus_per_task =
        job->submitted.cpus_per_task ? job->submitted.cpus_per_task : job->submitted.has_no_script;
    facts->is_exclusive = job->submitted.is_exclusive;
    facts->signal_seconds = job->submitted.signal_seconds;
}
