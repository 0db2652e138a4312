/* idle-tasks and imbalance: each step's tasks, compared with each other. */
#include "h5tools/analysis/flags/judges.h"
#include "h5tools/base/median.h"
#include "h5tools/slurm/step_names.h"

#include <math.h>

/* A step whose busiest task used less than this has only started up. */
#define LEAST_CPU_SECONDS 1.0
#define LEAST_LOAD 0.005
#define FEWEST_ROWS 3
/* A task that moves this many bytes a second is at work, whatever its CPU does. */
#define WORKING_IO_RATE (1024.0 * 1024.0)

/* A task's work is its CPU time for each CPU that it has. */
static double work_of(const struct task *task)
{
    return task->cpu_seconds / task->cpus;
}

struct comparison {
    const struct step *step;
    const struct task *tasks;
    const struct task *busiest;
    double seconds;
    double idle_share;  /* The threshold. */
    double idle_cpus;   /* Held by idle tasks. */
    double most_idle;   /* CPU seconds of the least idle of them. */
    double median_work; /* Of the computing tasks other than the busiest; NaN if there is none. */
    double cpu_seconds_waited;
};

/*
 * Being far below the busiest task is not enough: a task that keeps one core busy is not idle, even
 * beside a task with 64 threads.
 */
static bool barely_computes(const struct comparison *comparison, const struct task *task)
{
    const double share = comparison->idle_share;
    return work_of(task) < share * work_of(comparison->busiest) &&
           task->cpu_seconds < share * comparison->seconds;
}

/*
 * If a task uses a GPU, its CPU time says nothing about its work. GPU memory with no GPU use at all
 * may mean a MIG device, whose use Slurm does not measure.
 */
static bool uses_gpu(const struct comparison *comparison, const struct task *task)
{
    return task->gpu_seconds >= comparison->idle_share * comparison->seconds ||
           (task->gpu_seconds == 0 && task->peak_gpu_memory > 0);
}

static bool is_idle(const struct comparison *comparison, const struct task *task)
{
    return !isnan(task->cpu_seconds_added) && barely_computes(comparison, task) &&
           task->io_bytes < WORKING_IO_RATE * comparison->seconds && !uses_gpu(comparison, task);
}

/* Returns false if the step gives no ground for a comparison. `works` is scratch space. */
static bool compare_tasks(struct comparison *comparison, double *works)
{
    const struct task *const end = comparison->tasks + comparison->step->task_count;
    const struct task *busiest = comparison->tasks;
    for (const struct task *task = comparison->tasks; task < end; task++)
        if (work_of(task) > work_of(busiest))
            busiest = task;
    comparison->busiest = busiest;
    if (busiest->rows < FEWEST_ROWS ||
        busiest->cpu_seconds < fmax(LEAST_CPU_SECONDS, LEAST_LOAD * comparison->seconds))
        return false;

    size_t count = 0;
    for (const struct task *task = comparison->tasks; task < end; task++) {
        if (is_idle(comparison, task)) {
            comparison->idle_cpus += task->cpus;
            comparison->most_idle = fmax(comparison->most_idle, task->cpu_seconds);
        } else if (task != busiest && !isnan(task->cpu_seconds_added) &&
                   !barely_computes(comparison, task)) {
            works[count++] = work_of(task);
            comparison->cpu_seconds_waited +=
                task->cpus * comparison->seconds * (1 - work_of(task) / work_of(busiest));
        }
    }
    comparison->median_work = sort_for_median(works, count);
    return true;
}

/* The steps that show the same fault. Many short steps count as much as one long one. */
struct tally {
    struct comparison worst;
    double worst_stake, stake, seconds;
    size_t steps;
};

static void tally_step(struct tally *tally, const struct comparison *comparison, double stake)
{
    if (tally->steps++ == 0 || stake > tally->worst_stake) {
        tally->worst = *comparison;
        tally->worst_stake = stake;
    }
    tally->stake += stake;
    tally->seconds += comparison->seconds;
}

static struct human mention_other_steps(const struct tally *tally)
{
    struct human note = {""};
    if (tally->steps > 1)
        snprintf(note.text, sizeof note.text, " This happened in %u steps.",
                 (unsigned)tally->steps);
    return note;
}

static bool report_idle(const struct tally *tally, struct findings *findings, struct error *error)
{
    const struct comparison *const worst = &tally->worst;
    struct finding finding = {
        .flag = FLAG_IDLE_TASKS,
        .cpu_seconds_at_stake = tally->stake,
        .step = copy_text(worst->step->name, error),
    };
    bool listed = finding.step != NULL;
    for (size_t i = 0; listed && i < worst->step->task_count; i++)
        if (is_idle(worst, &worst->tasks[i]))
            listed = array_push(&finding.tasks, worst->tasks[i].id, error);
    struct human worker = {"the busiest"};
    if (finding.tasks.count + 1 == worst->step->task_count)
        snprintf(worker.text, sizeof worker.text, "task %u alone", worst->busiest->id);
    if (listed)
        finding.evidence = format_text(
            error, "%s looked idle in %s: at most %s of CPU time was seen, while %s used %s.%s",
            finding_list_tasks(&finding).text, human_step(finding.step).text,
            human_cpu_time(worst->most_idle).text, worker.text,
            human_cpu_time(worst->busiest->cpu_seconds).text, mention_other_steps(tally).text);
    finding.numbers[0] = (struct named_number){"idle_tasks", (double)finding.tasks.count};
    finding.numbers[1] = (struct named_number){"step_tasks", (double)worst->step->task_count};
    finding.numbers[2] = (struct named_number){"idle_cpu_seconds", worst->most_idle};
    finding.numbers[3] = (struct named_number){"busiest_cpu_seconds", worst->busiest->cpu_seconds};
    return findings_add(findings, &finding, error);
}

static bool report_imbalance(const struct tally *tally, struct findings *findings,
                             struct error *error)
{
    const struct task *const busiest = tally->worst.busiest;
    const double median = tally->worst.median_work * busiest->cpus;
    struct finding finding = {
        .flag = FLAG_IMBALANCE,
        .numbers = {{"ratio", busiest->cpu_seconds / median},
                    {"busiest_cpu_seconds", busiest->cpu_seconds},
                    {"median_cpu_seconds", median}},
        .cpu_seconds_at_stake = tally->stake,
        .step = copy_text(tally->worst.step->name, error),
    };
    if (finding.step && array_push(&finding.tasks, busiest->id, error))
        finding.evidence = format_text(
            error,
            "Task %u on %s did %.1f times the work of the others in %s: %s of CPU time against a "
            "median of %s.%s",
            busiest->id, busiest->node, busiest->cpu_seconds / median,
            human_step(finding.step).text, human_cpu_time(busiest->cpu_seconds).text,
            human_cpu_time(median).text, mention_other_steps(tally).text);
    return findings_add(findings, &finding, error);
}

bool judge_balance(const struct usage *usage, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error)
{
    const struct outline *const outline = &usage->outline;
    double *const works = allocate(outline->tasks.count, sizeof *works, error);
    if (!works)
        return false;
    /* Turning idle-tasks off must not turn idle tasks into an imbalance. */
    const bool wants_idle = !isnan(thresholds->of[FLAG_IDLE_TASKS]);
    const double idle_share =
        wants_idle ? thresholds->of[FLAG_IDLE_TASKS] : thresholds_default().of[FLAG_IDLE_TASKS];

    struct tally idle = {0}, uneven = {0};
    for (size_t i = 0; i < outline->steps.count; i++) {
        const struct step *const step = &outline->steps.items[i];
        if (!step->is_numbered || step->task_count < 2 ||
            step_name_is_launcher(step_name_of(&usage->facts, step->name).text) ||
            name_list_contains(&usage->gaps.uneven_steps, step->name))
            continue;
        struct comparison comparison = {
            .step = step,
            .tasks = outline->tasks.items + step->first_task,
            .seconds = span_seconds(step->span),
            .idle_share = idle_share,
        };
        if (!compare_tasks(&comparison, works))
            continue;
        if (wants_idle && comparison.idle_cpus > 0)
            tally_step(&idle, &comparison, comparison.idle_cpus * comparison.seconds);
        if (comparison.median_work > 0 && !step_may_be_launcher(outline, step, &usage->facts) &&
            work_of(comparison.busiest) >= thresholds->of[FLAG_IMBALANCE] * comparison.median_work)
            tally_step(&uneven, &comparison, comparison.cpu_seconds_waited);
    }
    free(works);

    const double least_seconds =
        fmax(thresholds->of[MIN_DURATION], LEAST_SHARE_OF_RUN * usage->summary.duration);
    return (!idle.steps || idle.seconds < least_seconds ||
            accounting_refutes_waste(usage, idle.stake) || report_idle(&idle, findings, error)) &&
           (!uneven.steps || uneven.seconds < least_seconds ||
            accounting_refutes_waste(usage, uneven.stake) ||
            report_imbalance(&uneven, findings, error));
}
