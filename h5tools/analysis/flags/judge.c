/* Which judges a profile goes before, and the flags that come straight from its totals. */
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

static bool judge_low_cpu(const struct usage *usage, const struct thresholds *thresholds,
                          struct findings *findings, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    if (!(job->cpu_efficiency < thresholds->of[FLAG_LOW_CPU]))
        return true;
    const double used = job->cpu_seconds_used, held = job->cpu_seconds_held;
    struct finding finding = {
        .flag = FLAG_LOW_CPU,
        .evidence = format_text(error, "The job used %s of the CPU time that it held: %s of %s.",
                                human_share(job->cpu_efficiency).text, human_seconds(used).text,
                                human_seconds(held).text),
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
    if (!job_matters(thresholds, usage->summary.duration, usage->summary.cpu_seconds_held))
        return true;
    const bool is_whole = shows_all_work(usage, is_excerpt);
    return judge_balance(usage, thresholds, findings, error) &&
           (!is_whole || judge_stall(usage, thresholds, findings, error)) &&
           judge_memory_growth(usage, thresholds, findings, error) &&
           (!is_whole || judge_low_cpu(usage, thresholds, findings, error)) &&
           judge_small_io(usage, thresholds, findings, error);
}
