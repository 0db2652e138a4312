/* idle-gpu: the GPUs were idle on the whole, in some of the tasks, or for much of the run. */
#include "h5tools/analysis/flags/judges.h"

/*
 * A GPU that is idle for a smaller share of the run may just be waiting for its input, or for
 * results to be saved.
 */
#define LEAST_IDLE_SHARE 0.5
#define SHORTEST_IDLE_SECONDS 60.0

static double gpus_held(const struct usage *usage)
{
    return fmax((double)usage->facts.gpus, 1);
}

static double load_of(const struct task *task)
{
    return task->gpu_seconds / span_seconds(task->times.covered);
}

/* Counts the GPUs that tasks of any step kept busy in the middle of this one. */
static double count_busy_gpus(const struct outline *outline, const struct step *step, double least)
{
    const int64_t middle = step->span.start + (step->span.end - step->span.start) / 2;
    double busy = 0;
    for (size_t i = 0; i < outline->tasks.count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (task->times.covered.start <= middle && middle <= task->times.covered.end &&
            load_of(task) >= least)
            busy += ceil(load_of(task));
    }
    return busy;
}

/*
 * A task may leave the GPUs to others by design. So it counts as idle only if a GPU was left over
 * for it, or, where the number of GPUs is unknown, if it holds memory on one.
 */
static bool name_idle_tasks(const struct usage *usage, double least, struct finding *finding,
                            struct error *error)
{
    const struct outline *const outline = &usage->outline;
    const double held = (double)usage->facts.gpus;
    for (size_t i = 0; i < outline->steps.count && finding->tasks.count == 0; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (!step->is_numbered ||
            span_seconds(step->span) < LEAST_SHARE_OF_RUN * usage->summary.duration)
            continue;
        const double busy = count_busy_gpus(outline, step, least);
        if (busy == 0 ||
            (held > 0 && fmax(busy, ceil(usage->summary.peak_gpu_utilization)) >= held))
            continue;
        double most = 0;
        for (size_t k = step->first_task; k < step->first_task + step->task_count; k++) {
            const struct task *const task = &outline->tasks.items[k];
            if (!(load_of(task) < least) || (held == 0 && task->peak_gpu_memory == 0))
                continue;
            most = fmax(most, load_of(task));
            if (!array_push(&finding->tasks, task->id, error))
                return false;
        }
        if (finding->tasks.count > 0)
            return (finding->step = copy_text(step->name, error)) &&
                   (finding->evidence = format_text(
                        error, "%s used a GPU %s%s of the time in %s, while others kept %.0f busy.",
                        finding_list_tasks(finding).text, most > 0 ? "at most " : "",
                        human_share(most).text, human_step(step->name).text, busy));
    }
    return true;
}

/* The longest time in which no task used a GPU. */
static struct bin_range longest_idle_time(const struct activity *activity, double least)
{
    struct bin_range longest = {0};
    for (size_t bin = 0, first = 0; bin < activity->bins.count; bin++) {
        if (activity->gpu_seconds[bin] >= least * activity->bins.width)
            first = bin + 1;
        else if (bin + 1 - first > longest.end - longest.first)
            longest = (struct bin_range){first, bin + 1};
    }
    return longest;
}

static bool has_stalled(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].flag == FLAG_STALL)
            return true;
    return false;
}

static bool name_idle_time(const struct usage *usage, double least, struct finding *finding,
                           struct error *error)
{
    const struct bins *const bins = &usage->activity.bins;
    const struct bin_range idle = longest_idle_time(&usage->activity, least);
    const double seconds = round((double)(idle.end - idle.first) * bins->width);
    const double share = fmin(seconds / usage->summary.duration, 1);
    if (share < LEAST_IDLE_SHARE || seconds < SHORTEST_IDLE_SECONDS)
        return true;
    const double from =
        round((double)bins->start - usage->summary.start + (double)idle.first * bins->width);
    finding->numbers[3] = (struct named_number){"idle_seconds", seconds};
    finding->evidence =
        idle.end == bins->count
            ? format_text(error, "No GPU worked after %s, for the last %s (%s of the run).",
                          human_seconds(from).text, human_seconds(seconds).text,
                          human_share(share).text)
            : format_text(error, "No GPU worked from %s to %s into the job (%s of the run).",
                          human_seconds(from).text, human_seconds(from + seconds).text,
                          human_share(share).text);
    return finding->evidence != NULL;
}

static bool name_low_use(const struct usage *usage, struct finding *finding, struct error *error)
{
    const double mean = usage->summary.gpu_utilization, held = gpus_held(usage);
    finding->evidence =
        held == 1
            ? format_text(error, "The GPU was busy %s of the time.", human_share(mean).text)
            : format_text(error,
                          "The %.0f GPUs were busy %s of the time, and never did more work at once "
                          "than %.2f fully used GPUs would.",
                          held, human_share(mean / held).text, usage->summary.peak_gpu_utilization);
    return finding->evidence != NULL;
}

bool judge_idle_gpu(const struct usage *usage, const struct thresholds *thresholds,
                    struct findings *findings, struct error *error)
{
    const double mean = usage->summary.gpu_utilization, peak = usage->summary.peak_gpu_utilization;
    const double held = gpus_held(usage), least = thresholds->of[FLAG_IDLE_GPU];
    if (usage->summary.gpu_coverage != GPU_RECORDED || isnan(least))
        return true;
    struct finding finding = {
        .flag = FLAG_IDLE_GPU,
        .numbers = {{"gpu_utilization", mean},
                    {"peak_gpu_utilization", peak},
                    {"gpus_held", usage->facts.gpus ? held : (double)NAN},
                    {"idle_seconds", NAN}},
        .cpu_seconds_at_stake =
            (1 - mean / fmax(held, ceil(peak))) * usage->summary.cpu_seconds_held,
    };
    /* Try the most specific evidence first. A `stall` finding has already named the idle time. */
    bool judged = name_idle_tasks(usage, least, &finding, error);
    if (judged && !finding.evidence && peak >= least && !has_stalled(findings))
        judged = name_idle_time(usage, least, &finding, error);
    if (judged && !finding.evidence && (mean < least * held || ceil(peak) <= held / 2))
        judged = name_low_use(usage, &finding, error);
    if (judged && finding.evidence)
        return findings_add(findings, &finding, error);
    finding_free(&finding);
    return judged;
}
