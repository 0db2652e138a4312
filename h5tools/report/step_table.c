/* The table of a job's steps. A step whose samples are missing has a row too, and says so. */
#include "h5tools/analysis/flags/wording.h"
#include "h5tools/report/text.h"
#include "h5tools/slurm/step_names.h"

#include <string.h>

#define MOST_STEPS_LISTED 100U
#define MOST_NODES_NAMED 4U

static const struct human none = {"–"};

static bool is_loss_in(const struct gap *gap, const char *step)
{
    return gap_is_loss(gap) && strcmp(gap->step, step) == 0;
}

static size_t count_losses(const struct gaps *gaps, const char *step)
{
    size_t count = 0;
    for (size_t i = 0; i < gaps->all.count; i++)
        count += is_loss_in(&gaps->all.items[i], step);
    return count;
}

static void write_losses(const struct gaps *gaps, const char *step, FILE *stream)
{
    size_t count = 0;
    for (const struct gap *gap = gaps->all.items; gap < gaps->all.items + gaps->all.count; gap++)
        if (is_loss_in(gap, step) && ++count <= MOST_NODES_NAMED) {
            fputs(count > 1 ? ", " : "", stream);
            html_text(gap->node ? gap->node : "all nodes", stream);
        }
    if (count > MOST_NODES_NAMED)
        fprintf(stream, " and %zu more", count - MOST_NODES_NAMED);
}

static void write_cells(const struct outline *outline, const struct step *step, bool is_partial,
                        FILE *stream)
{
    double cpu_seconds = NAN, memory = 0, bytes = 0;
    for (size_t i = step->first_task; i < step->first_task + step->task_count; i++) {
        const struct task *const task = &outline->tasks.items[i];
        if (!isnan(task->cpu_seconds_added))
            cpu_seconds = or_zero(cpu_seconds) + task->cpu_seconds;
        memory = fmax(memory, task->peak_memory);
        bytes += task->io_bytes;
    }
    const bool has_times = step->span.end != 0, has_tasks = step->task_count > 0;
    fprintf(
        stream, "<td>%s</td><td>%s</td>",
        (has_times ? human_duration((double)(step->span.start - outline->span.start)) : none).text,
        (has_times ? human_duration(span_seconds(step->span)) : none).text);
    const struct human sums[] = {
        step->node_step_count ? human_count((double)step->node_step_count) : none,
        step->node_step_count ? human_count((double)step->tasks_launched) : none,
        isnan(cpu_seconds) ? none : human_seconds(cpu_seconds),
        has_tasks ? human_size(memory) : none,
        has_tasks ? human_size(bytes) : none,
    };
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        fprintf(stream, "<td>%s%s</td>",
                is_partial && strcmp(sums[i].text, none.text) != 0 ? "≥ " : "", sums[i].text);
}

static void write_step(const struct report *report, const char *name, FILE *stream)
{
    const struct gaps *const gaps = &report->usage.gaps;
    const struct step *const step = report_find_step(report, name);
    fputs("<tr>", stream);
    const struct step_label program = step_name_of(&report->usage.facts, name);
    fputs("<th>", stream);
    html_text(step_title(name), stream);
    fputs(*program.text ? " " : "", stream);
    html_text(program.text, stream);
    fputs("</th>", stream);
    write_cells(&report->usage.outline, step ? step : &(struct step){0},
                count_losses(gaps, name) > 0, stream);
    if (gaps->has_loss) {
        fputs("<td class=\"remark\">", stream);
        write_losses(gaps, name, stream);
        fputs("</td>", stream);
    }
    fputs("</tr>\n", stream);
}

static int compare_steps(const void *left, const void *right)
{
    const char *const a = *(char *const *)left, *const b = *(char *const *)right;
    const int order = step_is_numbered(a) - step_is_numbered(b);
    return order ? order : strverscmp(a, b);
}

static bool list_steps(const struct usage *usage, struct name_list *steps, struct error *error)
{
    for (size_t i = 0; i < usage->outline.steps.count; i++)
        if (!name_list_append(steps, usage->outline.steps.items[i].name, error))
            return false;
    for (size_t i = 0; i < usage->gaps.all.count; i++)
        if (!name_list_append(steps, usage->gaps.all.items[i].step, error))
            return false;
    name_list_sort(steps);
    qsort(steps->names, steps->count, sizeof *steps->names, compare_steps);
    return true;
}

bool write_step_table(const struct report *report, FILE *stream, struct error *error)
{
    struct name_list steps = {0};
    const bool listed = list_steps(&report->usage, &steps, error);
    fprintf(stream,
            "<section id=\"steps\" class=\"scrolls\">\n<table>\n<thead><tr><th>Step</th>"
            "<th>Start</th><th>Duration</th><th>Nodes</th><th>Tasks</th><th>CPU time sampled</th>"
            "<th>Largest task</th><th>Read and written</th>%s</tr></thead>\n<tbody>\n",
            report->usage.gaps.has_loss ? "<th class=\"remark\">Samples missing from</th>" : "");
    for (size_t i = 0; listed && i < steps.count && i < MOST_STEPS_LISTED; i++)
        write_step(report, steps.names[i], stream);
    fputs("</tbody>\n</table>\n", stream);
    if (steps.count > MOST_STEPS_LISTED)
        fprintf(stream, "<p>And %zu more steps.</p>\n", steps.count - MOST_STEPS_LISTED);
    fputs("</section>\n", stream);
    name_list_free(&steps);
    return listed;
}
