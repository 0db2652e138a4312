/* memory-growth: the steady rises that are large enough, and long enough, to matter. */
#include "h5tools/analysis/flags/judges.h"

#include <math.h>

static double growth_of(const struct task *task)
{
    return task->rise.to - task->rise.from;
}

static bool grows(const struct task *task, const struct usage *usage,
                  const struct thresholds *thresholds)
{
    const double life = span_seconds(task->times.covered);
    /* The page cache grows by what is read and written, and is given back on demand. */
    const double growth = growth_of(task) - (task->counts_page_cache ? task->io_bytes : 0);
    return task->rise.seconds > 0 && life >= thresholds->of[MIN_DURATION] &&
           life >= LEAST_SHARE_OF_RUN * usage->summary.duration &&
           growth >= thresholds->of[MIN_GROWTH] &&
           growth >= thresholds->of[FLAG_MEMORY_GROWTH] * task->rise.from;
}

bool judge_memory_growth(const struct usage *usage, const struct thresholds *thresholds,
                         struct findings *findings, struct error *error)
{
    const struct task *const tasks = usage->outline.tasks.items, *worst = NULL;
    for (size_t i = 0; i < usage->outline.tasks.count; i++)
        if (grows(&tasks[i], usage, thresholds) &&
            (!worst || growth_of(&tasks[i]) > growth_of(worst)))
            worst = &tasks[i];
    if (!worst)
        return true;

    const struct step *const step = &usage->outline.steps.items[worst->step];
    const double per_hour = round(growth_of(worst) / worst->rise.seconds * 3600);
    struct finding finding = {
        .flag = FLAG_MEMORY_GROWTH,
        .numbers = {{"from_bytes", round(worst->rise.from)},
                    {"to_bytes", round(worst->rise.to)},
                    {"bytes_per_hour", per_hour}},
        .cpu_seconds_at_stake = NOMINAL_STAKE * usage->summary.cpu_seconds_held,
        .step = copy_text(step->name, error),
    };
    bool listed = finding.step != NULL;
    for (size_t i = step->first_task; listed && i < step->first_task + step->task_count; i++)
        if (grows(&tasks[i], usage, thresholds))
            listed = array_push(&finding.tasks, tasks[i].id, error);
    if (listed) {
        const struct task_list all = finding_list_tasks(&finding);
        const bool are_several = finding.tasks.count > 1;
        finding.evidence = format_text(
            error,
            "Task %u on %s grew steadily in %s, from %s to %s in the last %s (%s an hour).%s%s%s",
            worst->id, worst->node, human_step(step->name).text, human_size(worst->rise.from).text,
            human_size(worst->rise.to).text, human_duration(worst->rise.seconds).text,
            human_size(per_hour).text, are_several ? " " : "", are_several ? all.text : "",
            are_several ? " grew in this way." : "");
    }
    return findings_add(findings, &finding, error);
}
