/* Decides which checks apply to a profile, and raises the flags that follow from its totals. */
#include "h5tools/analysis/flags/judges.h"

bool shows_all_work(const struct usage *usage, bool is_excerpt)
{
    const struct outline *const outline = &usage->outline;
    if (usage->gaps.has_loss)
        return false;
    for (size_t i = 0; i < outline->steps.count; i++)
        if (outline->steps.items[i].is_numbered)
            return true;
    return !is_excerpt || !batch_is_idle(outline);
}

bool accounting_refutes_waste(const struct usage *usage, double cpu_seconds)
{
    const struct job_summary *const job = &usage->summary;
    const double unseen = job->cpu_seconds_used - usage->cpu_seconds_profiled;
    const double unused = job->cpu_seconds_held - job->cpu_seconds_used;
    /* A lost file would explain the unseen work. */
    return !usage->gaps.has_loss &&
           (job->misses_work || (unseen > cpu_seconds / 2 && unused < cpu_seconds / 2));
}

/* A GPU that is busy this much is where the job's work is done. */
#define WORKING_GPU_LOAD 0.1

static bool judge_low_cpu(const struct usage *usage, const struct thresholds *thresholds,
                          struct findings *findings, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    /*
     * Judge only the CPUs that the job asked for. Those that Slurm added get a note, not a finding.
     */
    if (!(usage_efficiency_of_request(usage) < thresholds->of[FLAG_LOW_CPU]) ||
        job->gpu_utilization >= WORKING_GPU_LOAD || job->gpu_coverage == GPU_MEMORY_ONLY ||
        (!job->is_profiled && usage->facts.gpus > 0))
        return true;
    const double used = job->cpu_seconds_used, held = job->cpu_seconds_held;
    const bool is_measured = job->cpu_basis == BASIS_MEASURED;
    struct finding finding = {
        .flag = FLAG_LOW_CPU,
        .evidence = format_text(error, "The job %s %s of the CPU time that it held: %s of %s%s.",
                                !is_measured         ? "was seen to use"
                                : job->is_held_exact ? "used"
                                                     : "used at most",
                                human_share(job->cpu_efficiency).text, human_cpu_time(used).text,
                                job->is_held_exact ? "" : "at least ", human_cpu_time(held).text),
        .numbers = {{"cpu_efficiency", job->cpu_efficiency},
                    {"cpu_seconds_used", used},
                    {"cpu_seconds_held", held}},
        .cpu_seconds_at_stake = held - used,
    };
    return findings_add(findings, &finding, error);
}

bool judge_profile(const struct usage *usage, bool is_excerpt, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    /* A job that Slurm has killed matters to its user, however small. */
    if (!job_matters(thresholds, job->duration, fmax(job->cpu_seconds_held, job->cpu_seconds_used)))
        return (!outcome_is_lack_of_memory(job->outcome) ||
                judge_memory_limit(usage, thresholds, findings, error)) &&
               (!facts_show_timeout(&usage->facts) ||
                judge_time_limit(usage, thresholds, findings, error));
    const bool is_whole = shows_all_work(usage, is_excerpt);
    /* What is unused so far, or in a part of the job, may be needed in the rest. */
    const bool is_final = is_whole && !is_excerpt && !usage_is_running(usage);
    return judge_balance(usage, thresholds, findings, error) &&
           (!is_whole || judge_stall(usage, thresholds, findings, error)) &&
           judge_memory_growth(usage, thresholds, findings, error) &&
           (!is_whole || judge_low_cpu(usage, thresholds, findings, error)) &&
           judge_small_io(usage, thresholds, findings, error) &&
           (!is_final || judge_unused_nodes(usage, thresholds, findings, error)) &&
           (!is_whole || judge_idle_gpu(usage, thresholds, findings, error)) &&
           (!is_final || judge_unused_memory(usage, thresholds, findings, error)) &&
           judge_memory_limit(usage, thresholds, findings, error) &&
           judge_time_limit(usage, thresholds, findings, error);
}
