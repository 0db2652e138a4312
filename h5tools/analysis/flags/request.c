/* The flags that compare what a job used with what it asked for. Most need the job's facts. */
#include "h5tools/analysis/flags/judges.h"

#include "h5tools/analysis/memory_peak.h"

bool judge_unused_nodes(const struct usage *usage, const struct thresholds *thresholds,
                        struct findings *findings, struct error *error)
{
    const double held = usage->allocation.nodes;
    const double used = (double)usage->summary.working_nodes;
    const char *name = NULL;
    for (size_t i = 0; i < usage->nodes.count; i++)
        if (usage->nodes.items[i].did_work)
            name = usage->nodes.items[i].name;
    const double unused = held - used;
    if (!usage->allocation.knows_nodes || used == 0 || unused == 0 || usage->summary.misses_work ||
        !(unused >= thresholds->of[FLAG_UNUSED_NODES] * held))
        return true;
    struct finding finding = {
        .flag = FLAG_UNUSED_NODES,
        .evidence =
            used == 1
                ? format_text(error, "The job held %.0f nodes, and worked only on %s.", held, name)
                : format_text(error, "The job held %.0f nodes, and worked on %.0f of them.", held,
                              used),
        .numbers = {{"nodes_held", held}, {"nodes_used", used}},
        .cpu_seconds_at_stake = unused / held * usage->summary.cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

bool judge_unused_memory(const struct usage *usage, const struct thresholds *thresholds,
                         struct findings *findings, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    const double peak = job->peak_node_memory, held = usage->allocation.node_memory;
    if (!(peak < thresholds->of[FLAG_UNUSED_MEMORY] * held) ||
        held - peak < thresholds->of[MIN_MEMORY] || (job->is_profiled && job->misses_work) ||
        outcome_is_lack_of_memory(job->outcome))
        return true;
    struct finding finding = {
        .flag = FLAG_UNUSED_MEMORY,
        .evidence = format_text(
            error, "The fullest node %s %s of its %s (%s).",
            job->memory_basis == BASIS_MEASURED ? "used at most" : "was seen to use",
            human_size(peak).text, human_size(held).text, human_share(peak / held).text),
        .numbers = {{"peak_node_memory_bytes", round(peak)}, {"requested_node_memory_bytes", held}},
        .cpu_seconds_at_stake = NOMINAL_STAKE * job->cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

bool judge_memory_limit(const struct usage *usage, const struct thresholds *thresholds,
                        struct findings *findings, struct error *error)
{
    const struct job_summary *const job = &usage->summary;
    const struct node_use node = memory_tightest_node(usage);
    const double share = node.memory_held > 0 ? node.peak_memory / node.memory_held : (double)NAN;
    const double threshold = thresholds->of[FLAG_MEMORY_LIMIT];
    const bool ran_out = outcome_is_lack_of_memory(job->outcome);
    if (isnan(threshold) || (!ran_out && (!(share >= threshold) || memory_is_cache(usage) ||
                                          memory_is_doubtful(usage))))
        return true;
    const char *const end = job->outcome == OUTCOME_OUT_OF_MEMORY ? "The job ran out of memory."
                            : ran_out ? "The job probably ran out of memory."
                                      : "";
    struct finding finding = {
        .flag = FLAG_MEMORY_LIMIT,
        .evidence = isnan(share)
                        ? copy_text(end, error)
                        : format_text(error, "%s%sMemory on %s reached %s of its %s (%s).", end,
                                      ran_out ? " " : "", node.name ? node.name : "a node",
                                      human_size(node.peak_memory).text,
                                      human_size(node.memory_held).text, human_share(share).text),
        .numbers = {{"peak_node_memory_bytes",
                     isnan(share) ? (double)NAN : round(node.peak_memory)},
                    {"requested_node_memory_bytes", isnan(share) ? (double)NAN : node.memory_held}},
        .cpu_seconds_at_stake = (ran_out ? 1 : NOMINAL_STAKE) * job->cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

bool judge_time_limit(const struct usage *usage, const struct thresholds *thresholds,
                      struct findings *findings, struct error *error)
{
    const double limit = facts_time_limit(&usage->facts);
    const double elapsed = usage->summary.elapsed, threshold = thresholds->of[FLAG_TIME_LIMIT];
    const bool timed_out = facts_show_timeout(&usage->facts);
    if (isnan(threshold) || !(timed_out || elapsed >= threshold * limit))
        return true;
    struct finding finding = {
        .flag = FLAG_TIME_LIMIT,
        .evidence = timed_out
                        ? format_text(error, "Slurm ended the job at its time limit, after %s.",
                                      human_duration(elapsed).text)
                        : format_text(error, "The job ran for %s of its %s (%s).",
                                      human_duration(elapsed).text, human_duration(limit).text,
                                      human_share(elapsed / limit).text),
        .numbers = {{"elapsed_seconds", elapsed}, {"time_limit_seconds", limit}},
        /* A job that saves its state may run into its limit on purpose. */
        .cpu_seconds_at_stake = NOMINAL_STAKE * usage->summary.cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}
