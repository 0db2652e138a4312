#include "h5tools/output/sbatch.h"

#include "h5tools/output/screen.h"

#include <stdarg.h>

PRINTF_LIKE(3)
static void add_line(struct sbatch_lines *lines, const char *reason, const char *format, ...)
{
    struct sbatch_line *const line = &lines->of[lines->count++];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->option, sizeof line->option, format, arguments);
    va_end(arguments);
    snprintf(line->reason, sizeof line->reason, "%s", reason);
}

static void add_layout(struct sbatch_lines *lines, const struct suggestion *next)
{
    char spread[40] = "";
    if (next->layout_nodes > 1)
        snprintf(spread, sizeof spread, " --ntasks-per-node=%.0f", next->tasks_per_node);
    add_line(lines, next->nodes > 0 ? "the nodes that did work" : "", "--nodes=%.0f",
             next->layout_nodes);
    add_line(lines, next->presumes_one_task ? "under mpirun, keep your tasks and CPUs" : "",
             "--ntasks=%.0f%s", next->tasks, spread);
    add_line(lines, "enough for the busiest task", "--cpus-per-task=%.0f", next->cpus_per_task);
}

static void add_memory(struct sbatch_lines *lines, const struct suggestion *next)
{
    const double megabytes = ceil(next->memory / (1024 * 1024));
    const bool in_gigabytes = fmod(megabytes, 1024) == 0;
    add_line(lines,
             next->doubles_memory ? "twice the limit; drop any --mem-per-cpu"
             : next->keeps_memory ? "as before; drop any --mem-per-cpu"
                                  : "peak + 25% or more; drop any --mem-per-cpu",
             "--mem=%.0f%c", in_gigabytes ? megabytes / 1024 : megabytes, in_gigabytes ? 'G' : 'M');
}

static void add_time(struct sbatch_lines *lines, const struct suggestion *next)
{
    const double minutes = ceil(next->time / 60), days = floor(minutes / 1440);
    char day[24] = "";
    if (days > 0)
        snprintf(day, sizeof day, "%.0f-", days);
    add_line(lines, next->doubles_time ? "twice the limit" : "run time + 50% or more",
             "--time=%s%02.0f:%02.0f:00", day, fmod(floor(minutes / 60), 24), fmod(minutes, 60));
}

static const char *heading_of(const struct suggestion *next, bool has_lines)
{
    static const char *const headings[][2] = {
        [RESTRAINT_NONE] = {"Next time: the request fits the job's memory and time.", "Next time:"},
        [RESTRAINT_FEW_SAMPLES] = {"No advice: there are too few samples to size the job by.",
                                   "Next time (too few samples to lower memory or CPUs):"},
        [RESTRAINT_DOUBTFUL_MEMORY] =
            {"No advice: the peak of memory is in doubt.",
             "Next time (memory and CPUs stay, since the peak of memory is in doubt):"},
        [RESTRAINT_UNSEEN_WORK] =
            {"No advice: the samples miss much of the job's work.",
             "Next time (the samples miss too much to lower memory or CPUs):"},
        [RESTRAINT_INCOMPLETE] =
            {"No advice to ask for less, since this is not the whole run.",
             "Next time (nothing is lowered, since this is not the whole run):"},
        [RESTRAINT_REQUEUED] =
            {"No advice to ask for less, since an earlier run may have done some work.",
             "Next time (nothing is lowered, since an earlier run may have done some work):"},
        [RESTRAINT_NEAR_LIMIT] =
            {"No advice to ask for less, since a limit may have ended the job.",
             "Next time (nothing is lowered, since a limit may have ended the job):"},
        [RESTRAINT_FAILED] =
            {"No advice to ask for less, since the job or a step did not complete.",
             "Next time (nothing is lowered, since the job or a step did not "
             "complete):"},
        [RESTRAINT_TIMEOUT] = {"Next time: ask for more time.",
                               "Next time (a guess, since the job ran out of time):"},
        [RESTRAINT_OUT_OF_MEMORY] = {"Next time: ask for more memory.",
                                     "Next time (a guess, since the job ran out of memory):"},
    };
    if (has_lines && next->presumes_success && next->restraint <= RESTRAINT_UNSEEN_WORK)
        return "Next time, if this run finished its work (--sacct would tell):";
    return headings[next->restraint][has_lines];
}

struct sbatch_lines sbatch_lines(const struct suggestion *suggestion)
{
    struct sbatch_lines lines = {0};
    if (suggestion->layout_nodes > 0)
        add_layout(&lines, suggestion);
    if (suggestion->memory > 0)
        add_memory(&lines, suggestion);
    if (suggestion->time > 0)
        add_time(&lines, suggestion);
    lines.heading = heading_of(suggestion, lines.count > 0);
    return lines;
}

void sbatch_write(const struct suggestion *suggestion, FILE *stream)
{
    const struct sbatch_lines lines = sbatch_lines(suggestion);
    screen_paragraph(stream, 0, "%s", lines.heading);
    for (const struct sbatch_line *line = lines.of; line < lines.of + lines.count; line++)
        if (*line->reason)
            fprintf(stream, "#SBATCH %-20s # %s\n", line->option, line->reason);
        else
            fprintf(stream, "#SBATCH %s\n", line->option);
}
