#include "h5tools/output/sbatch.h"

#include "h5tools/base/human.h"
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

static void add_layout(struct sbatch_lines *lines, const struct layout *layout)
{
    char spread[40] = "";
    if (layout->tasks_per_node > 0 && layout->tasks > 1 &&
        (layout->nodes > 1 || layout->drops_nodes))
        snprintf(spread, sizeof spread, " --ntasks-per-node=%.0f", layout->tasks_per_node);
    if (layout->nodes > 0) {
        add_line(lines, layout->drops_nodes ? "the nodes that were used" : "", "--nodes=%.0f",
                 layout->nodes);
        add_line(lines, "", "--ntasks=%.0f%s", layout->tasks, spread);
    }
    if (layout->cpus_per_task > 0)
        add_line(lines,
                 layout->nodes > 0 ? "enough for the busiest task"
                                   : "enough for the whole job; keep --ntasks",
                 "--cpus-per-task=%.0f", layout->cpus_per_task);
}

/* "448M" or "2G" */
static struct human slurm_size(double bytes)
{
    const double megabytes = ceil(bytes / (1024 * 1024));
    const bool in_gigabytes = fmod(megabytes, 1024) == 0;
    struct human size;
    snprintf(size.text, sizeof size.text, "%.0f%c", in_gigabytes ? megabytes / 1024 : megabytes,
             in_gigabytes ? 'G' : 'M');
    return size;
}

/*
 * Accounting does not always tell whether a job used --mem or --mem-per-cpu, and Slurm refuses the
 * two together. So advice to use --mem says to drop the other.
 */
static void add_memory(struct sbatch_lines *lines, const struct suggestion *next)
{
    const double per_cpu = suggestion_memory_per_cpu(next);
    char reason[sizeof lines->of->reason];
    snprintf(reason, sizeof reason, "%s%s",
             next->keeps_memory                           ? "as much as before"
             : !next->doubles_memory                      ? "peak + 25% or more"
             : next->restraint == RESTRAINT_OUT_OF_MEMORY ? "twice the limit"
                                                          : "twice what was seen",
             per_cpu > 0 ? "" : "; drop any --mem-per-cpu");
    add_line(lines, reason, "--mem%s=%s", per_cpu > 0 ? "-per-cpu" : "",
             slurm_size(per_cpu > 0 ? per_cpu : next->memory).text);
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
        [RESTRAINT_UNKNOWN_END] =
            {"No advice to ask for less, since only --sacct tells whether the job completed.",
             "Next time (nothing is lowered, since only --sacct tells whether it completed):"},
        [RESTRAINT_INCOMPLETE] =
            {"No advice to ask for less, since this may not be the whole run.",
             "Next time (nothing is lowered, since this may not be the whole run):"},
        [RESTRAINT_REQUEUED] =
            {"No advice to ask for less, since an earlier run may have done some work.",
             "Next time (nothing is lowered, since an earlier run may have done some work):"},
        [RESTRAINT_FAILED] =
            {"No advice to ask for less, since the job or a step did not complete.",
             "Next time (nothing is lowered, since the job or a step did not "
             "complete):"},
        [RESTRAINT_TIMEOUT] = {"Next time: ask for more time.",
                               "Next time (a guess, since the job ran out of time):"},
        [RESTRAINT_PROBABLY_OUT_OF_MEMORY] =
            {"Next time: ask for more memory.",
             "Next time (a guess, since the job probably ran out of memory):"},
        [RESTRAINT_OUT_OF_MEMORY] = {"Next time: ask for more memory.",
                                     "Next time (a guess, since the job ran out of memory):"},
    };
    if (!has_lines && next->restraint == RESTRAINT_NONE && next->leaves_spare)
        return "No #SBATCH lines for next time: a smaller request cannot be shown to be safe.";
    if (has_lines && next->restraint == RESTRAINT_NONE && next->is_of_commands)
        return next->is_of_element
                   ? "Next time, for this element alone, and only if this profile has all its work:"
                   : "Next time, but only if this profile has all of the script's work:";
    if (has_lines && next->restraint == RESTRAINT_NONE && next->is_of_element)
        return "Next time, for this element alone (give the array's id for advice that fits all):";
    return headings[next->restraint][has_lines];
}

struct sbatch_lines sbatch_lines(const struct suggestion *suggestion)
{
    struct sbatch_lines lines = {0};
    add_layout(&lines, &suggestion->layout);
    if (suggestion->memory > 0 || suggestion->cpu_memory > 0)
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
