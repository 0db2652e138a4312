/* The flags that hold what a job used against what it asked for. Most need Slurm's facts. */
#include "h5tools/analysis/flags/judges.h"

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
    if (!usage->allocation.knows_nodes || used == 0 || unused == 0 ||
        usage_has_unseen_work(usage) || !(unused >= thresholds->of[FLAG_UNUSED_NODES] * held))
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

bool judge_idle_gpu(const struct usage *usage, const struct thresholds *thresholds,
                    struct findings *findings, struct error *error)
{
    const double mean = usage->summary.gpu_utilization, peak = usage->summary.peak_gpu_utilization;
    const double held = fmax((double)usage->facts.gpus, 1), least = thresholds->of[FLAG_IDLE_GPU];
    const bool has_spare = ceil(peak) <= held / 2;
    if (usage->summary.gpu_record != GPU_RECORDED || isnan(least) ||
        !(mean < least * held || has_spare))
        return true;
    struct finding finding = {
        .flag = FLAG_IDLE_GPU,
        .evidence =
            held == 1
                ? format_text(error, "The GPU was busy %s of the time.", human_share(mean).text)
                : format_text(error,
                              "The %.0f GPUs were busy %s of the time, and at no moment did "
                              "more than the work of %.2f.",
                              held, human_share(mean / held).text, peak),
        .numbers = {{"gpu_utilization", mean},
                    {"peak_gpu_utilization", peak},
                    {"gpus_held", usage->facts.gpus ? held : (double)NAN}},
        .cpu_seconds_at_stake = (1 - mean / held) * usage->summary.cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

bool judge_unused_memory(const struct usage *usage, const struct thresholds *thresholds,
                         struct findings *findings, struct error *error)
{
    const double peak = usage->summary.peak_node_memory, held = usage->allocation.node_memory;
    if (!(peak < thresholds->of[FLAG_UNUSED_MEMORY] * held) ||
        held - peak < thresholds->of[MIN_MEMORY] || usage_has_unseen_work(usage) ||
        facts_show_out_of_memory(&usage->facts))
        return true;
    struct finding finding = {
        .flag = FLAG_UNUSED_MEMORY,
        .evidence = format_text(error, "The fullest node used at most %s of its %s (%s).",
                                human_size(peak).text, human_size(held).text,
                                human_share(peak / held).text),
        .numbers = {{"peak_node_memory_bytes", round(peak)}, {"requested_node_memory_bytes", held}},
        .cpu_seconds_at_stake = NOMINAL_STAKE * usage->summary.cpu_seconds_held,
    };
    return findings_add(findings, &finding, error);
}

bool judge_memory_limit(const struct usage *usage, const struct thresholds *thresholds,
                        struct findings *findings, struct error *error)
{
    const struct node_use *tightest = NULL;
    double share = 0;
    for (size_t i = 0; i < usage->nodes.count; i++) {
        const struct node_use *const node = &usage->nodes.items[i];
        if (node->memory_held > 0 && node->peak_memory / node->memory_held > share) {
            share = node->peak_memory / node->memory_held;
            tightest = node;
        }
    }
    const double threshold = thresholds->of[FLAG_MEMORY_LIMIT];
    const bool ran_out = facts_show_out_of_memory(&usage->facts);
    if (isnan(threshold) ||
        (!ran_out && (!tightest || share < threshold || usage_memory_is_cache(usage) ||
                      usage_memory_is_spike(usage))))
        return true;
    const char *const end = ran_out ? "The job ran out of memory." : "";
    struct finding finding = {
        .flag = FLAG_MEMORY_LIMIT,
        .evidence =
            tightest ? format_text(error, "%s%sThe samples on %s reach %s of its %s (%s).", end,
                                   ran_out ? " " : "", tightest->name,
                                   human_size(tightest->peak_memory).text,
                                   human_size(tightest->memory_held).text, human_share(share).text)
                     : copy_text(end, error),
        .numbers = {{"peak_node_memory_bytes",
                     tightest ? round(tightest->peak_memory) : (double)NAN},
                    {"requested_node_memory_bytes",
                     tightest ? tightest->memory_held : (double)NAN}},
        .cpu_seconds_at_stake = (ran_out ? 1 : NOMINAL_STAKE) * usage->summary.cpu_seconds_held,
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
