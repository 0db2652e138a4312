/* The page's text, which needs no script. Whatever comes from a file goes through html_text(). */
#include "h5tools/analysis/flags/wording.h"
#include "h5tools/commands/report/report.h"
#include "h5tools/output/html.h"

#include <inttypes.h>
#include <string.h>

#define MOST_STEPS_LISTED 100U

static void write_head(const struct report *report, const char *title, FILE *stream)
{
    fputs("<header>\n", stream);
    html_element("h1", title, stream);
    fputs("\n<p>", stream);
    const struct outline *const outline = &report->usage.outline;
    if (outline->span.end != 0) {
        const struct human date = human_date(outline->span.start);
        fprintf(stream, "Started %.10s at %.8s (UTC%s) on ", date.text, date.text + 11,
                date.text + 19);
    }
    html_text(outline->by_node[0]->node->name, stream);
    if (outline->nodes > 1)
        fputs(outline->nodes == 2 ? " and " : " … ", stream);
    if (outline->nodes > 1)
        html_text(outline->by_node[outline->shares.count - 1]->node->name, stream);
    fputs("</p>\n</header>\n", stream);
}

static struct human human_count(size_t count)
{
    struct human result;
    snprintf(result.text, sizeof result.text, "%zu", count);
    return result;
}

static struct human human_energy(double joules)
{
    static const char *const units[] = {"Wh", "kWh", "MWh"};
    double value = joules / 3600;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    struct human result;
    snprintf(result.text, sizeof result.text, "%.3g %s", value, units[unit]);
    return result;
}

static void write_figure(const char *name, double value, struct human text, const char *note,
                         const char *note_end, FILE *stream)
{
    if (isnan(value))
        fprintf(stream, "<div class=\"absent\"><dt>%s</dt><dd>–</dd><dd>not recorded</dd></div>\n",
                name);
    else
        fprintf(stream, "<div><dt>%s</dt><dd>%s</dd><dd>%s%s</dd></div>\n", name, text.text, note,
                note_end);
}

static void write_summary(const struct usage *usage, FILE *stream)
{
    const struct job_summary *const job = &usage->summary;
    const size_t steps = usage->outline.steps.count;
    const double seconds = job->duration;
    const char *const rate_note = usage->bytes_are_the_nodes ? "/s, whole nodes" : "/s on average";
    const double mean_cpus = fmin(job->cpu_seconds_held / seconds, 1e15);
    size_t numbered_steps = 0;
    for (size_t i = 0; i < steps; i++)
        numbered_steps += usage->outline.steps.items[i].is_numbered;
    struct human cpus, watts;
    snprintf(cpus.text, sizeof cpus.text, "of %.0f CPU%s", mean_cpus, mean_cpus < 1.5 ? "" : "s");
    snprintf(watts.text, sizeof watts.text, "%.0f W", fmin(job->energy / seconds, 1e15));
    fputs("<dl id=\"summary\" class=\"figures\">\n", stream);
    write_figure("Duration", seconds, human_duration(seconds), human_count(steps).text,
                 steps == 1 ? " step" : " steps", stream);
    write_figure("Nodes", 0, human_count(job->nodes), "", "", stream);
    write_figure("Tasks", 0, human_count(job->tasks),
                 numbered_steps > 1 ? "in the widest step" : "", "", stream);
    write_figure("CPU efficiency", job->cpu_efficiency, human_share(job->cpu_efficiency), cpus.text,
                 " held", stream);
    write_figure("Peak memory", job->peak_memory, human_size(job->peak_memory),
                 human_size(job->peak_task_memory).text, " in one task", stream);
    write_figure("Read", job->read_bytes, human_size(job->read_bytes),
                 human_size(job->read_bytes / seconds).text, rate_note, stream);
    write_figure("Written", job->write_bytes, human_size(job->write_bytes),
                 human_size(job->write_bytes / seconds).text, rate_note, stream);
    write_figure(job->energy_scope == POWER_GPU ? "GPUs' energy" : "Energy", job->energy,
                 human_energy(job->energy), watts.text, " on average", stream);
    fputs("</dl>\n", stream);
}

static void write_note(const char *kind, const char *title, const char *text, FILE *stream)
{
    fprintf(stream, "<li class=\"%s\"><h3>%s</h3><p>%s</p></li>\n", kind, title, text);
}

/* Silence must not pass for health where the profile cannot show a fault. */
static void write_caveats(const struct report *report, FILE *stream)
{
    const struct usage *const usage = &report->usage;
    const struct job_summary *const job = &usage->summary;
    const struct notes *const notes = &report->record.notes;
    const bool is_whole = shows_all_work(usage, job_is_excerpt(report->job));
    for (size_t i = 0; i < notes->count; i++) {
        const enum note_kind kind = notes->items[i].kind;
        if (i == 0 || notes->items[i - 1].kind != kind)
            fprintf(stream, "<li class=\"note\"><h3>%s</h3>", note_title(kind));
        fputs("<p>", stream);
        html_text(notes->items[i].text, stream);
        fputs("</p>", stream);
        if (i + 1 == notes->count || notes->items[i + 1].kind != kind)
            fprintf(stream, "%s</li>\n",
                    kind == NOTE_MISSING
                        ? "<p>The figures cover the rest, and CPU use is not judged.</p>"
                        : "");
    }
    if (job_is_excerpt(report->job))
        write_note("note", "This is part of a job",
                   "The figures and findings cover only the steps and nodes that were chosen.",
                   stream);
    if (report->record.findings.count > 0)
        return;
    if (!usage->outline.has_source[SOURCE_TASK])
        write_note("note", "No task was sampled",
                   "CPU, memory and the tasks' I/O need <code>--profile=task</code>, and a step "
                   "that outlasts the sampling interval.",
                   stream);
    else if (!job_matters(&report->thresholds, job->duration, job->cpu_seconds_held))
        write_note("note", "Too short or small to judge",
                   "Starting up takes much of a job like this one, so no flag is raised.", stream);
    else if (is_whole)
        write_note("good", "Nothing stands out",
                   "No flag was raised for unused CPUs, uneven work, a stall or growing memory.",
                   stream);
}

static void write_findings(const struct report *report, FILE *stream)
{
    fputs("<ul id=\"findings\" class=\"notices\">\n", stream);
    for (size_t i = 0; i < report->record.findings.count; i++) {
        const struct finding *const finding = &report->record.findings.items[i];
        fprintf(stream, "<li class=\"flag\"><h3>%s <code>%s</code></h3><p>",
                flag_title(finding->flag), flag_name(finding->flag));
        html_text(finding->evidence, stream);
        fprintf(stream, " <em>%s</em></p></li>\n", flag_advice(finding->flag));
    }
    write_caveats(report, stream);
    fputs("</ul>\n", stream);
}

static void write_step(const struct outline *outline, const struct step *step, FILE *stream)
{
    static const struct human none = {"–"};
    double cpu_seconds = 0, memory = 0, bytes = 0;
    for (size_t i = step->first_task; i < step->first_task + step->task_count; i++) {
        cpu_seconds += outline->tasks.items[i].cpu_seconds;
        memory = fmax(memory, outline->tasks.items[i].peak_memory);
        bytes += outline->tasks.items[i].io_bytes;
    }
    const bool has_times = step->span.end != 0, has_tasks = step->task_count > 0;
    const struct human cells[] = {
        has_times ? human_duration((double)(step->span.start - outline->span.start)) : none,
        has_times ? human_duration(span_seconds(step->span)) : none,
        human_count(step->share_count),
        human_count(step->tasks_launched),
        has_tasks ? human_seconds(cpu_seconds) : none,
        has_tasks ? human_size(memory) : none,
        has_tasks ? human_size(bytes) : none,
    };
    fputs("<tr><th>", stream);
    html_text(step->name, stream);
    fputs("</th>", stream);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        fprintf(stream, "<td>%s</td>", cells[i].text);
    fputs("</tr>\n", stream);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *const a = left, *const b = right;
    return a->is_numbered != b->is_numbered ? a->is_numbered - b->is_numbered
                                            : strverscmp(a->name, b->name);
}

static bool write_steps(const struct outline *outline, FILE *stream, struct error *error)
{
    const size_t count = outline->steps.count;
    struct step *const steps = allocate(count, sizeof *steps, error);
    if (!steps)
        return false;
    memcpy(steps, outline->steps.items, count * sizeof *steps);
    qsort(steps, count, sizeof *steps, compare_steps);
    fputs("<section id=\"steps\">\n<table>\n<thead><tr><th>Step</th><th>Start</th><th>Duration</th>"
          "<th>Nodes</th><th>Tasks</th><th>CPU time</th><th>Largest task</th>"
          "<th>Read and written</th></tr></thead>\n<tbody>\n",
          stream);
    for (size_t i = 0; i < count && i < MOST_STEPS_LISTED; i++)
        write_step(outline, &steps[i], stream);
    fputs("</tbody>\n</table>\n", stream);
    if (count > MOST_STEPS_LISTED)
        fprintf(stream, "<p>And %zu more steps.</p>\n", count - MOST_STEPS_LISTED);
    fputs("</section>\n", stream);
    free(steps);
    return true;
}

bool report_write_page(const struct report *report, FILE *stream, struct error *error)
{
    char number[32];
    snprintf(number, sizeof number, "Job %" PRIu32, job_id(report->job));
    const char *const title = job_id(report->job) ? number : basename(job_name(report->job));
    const struct html_page page = {title, report_styles, report_scripts, .uses_uplot = true};
    html_begin(&page, stream);
    write_head(report, title, stream);
    write_summary(&report->usage, stream);
    write_findings(report, stream);
    fputs("<main id=\"charts\"><noscript>The charts need JavaScript.</noscript></main>\n", stream);
    if (!write_steps(&report->usage.outline, stream, error))
        return false;
    if (!report_write_chart_data(report, stream, error))
        return false;
    html_end(&page, stream);
    return true;
}
