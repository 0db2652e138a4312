/*
 * A job's findings and notes, as a list of notices. A job without findings must not be taken for a
 * healthy one, so the list also says what could not be judged, and which checks the user turned
 * off.
 */
#include "h5tools/output/sbatch.h"
#include "h5tools/report/text.h"

static void write_notice(const char *kind, const char *title, const char *text, FILE *stream)
{
    fprintf(stream, "<li class=\"%s\"><h3>%s</h3><p>%s</p></li>\n", kind, title, text);
}

static void write_findings(const struct findings *findings, FILE *stream)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *const finding = &findings->items[i];
        fprintf(stream, "<li class=\"flag\"><h3>%s <code>%s</code></h3><p>",
                flag_title(finding->flag), flag_name(finding->flag));
        html_text(finding->evidence, stream);
        fprintf(stream, " <em>%s</em></p></li>\n", flag_advice(finding->flag));
    }
}

/* Notes of one kind share a notice. */
static void write_notes(const struct notes *notes, FILE *stream)
{
    for (size_t i = 0; i < notes->count; i++) {
        const enum note_kind kind = notes->items[i].kind;
        if (i == 0 || notes->items[i - 1].kind != kind)
            fprintf(stream, "<li class=\"note\"><h3>%s</h3>", note_title(kind));
        html_element("p", notes->items[i].text, stream);
        if (i + 1 < notes->count && notes->items[i + 1].kind == kind)
            continue;
        if (kind == NOTE_MISSING)
            fputs("<p>The figures cover the rest, and CPU use is not judged.</p>", stream);
        fputs("</li>\n", stream);
    }
}

void write_remarks(const struct job_record *record, FILE *stream)
{
    write_findings(&record->findings, stream);
    write_notes(&record->notes, stream);
}

/* Returns whether any check was off. */
static bool write_checks_turned_off(const struct thresholds *thresholds, FILE *stream)
{
    size_t count = 0;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (isnan(thresholds->of[flag]))
            fprintf(stream, "%s<code>%s</code>",
                    count++ ? ", "
                            : "<li class=\"note\"><h3>Some checks were off</h3>"
                              "<p>The job was not checked for ",
                    flag_name(flag));
    if (count > 0)
        fputs(".</p></li>\n", stream);
    return count > 0;
}

static bool has_usual_thresholds(const struct thresholds *thresholds)
{
    const struct thresholds usual = thresholds_default();
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        if (thresholds->of[i] != usual.of[i])
            return false;
    return true;
}

static void explain_no_findings(const struct report *report, bool is_fully_checked, FILE *stream)
{
    const struct job_summary *const job = &report->record.summary;
    if (!job->is_profiled)
        return;
    if (!report->usage.outline.has_series[SERIES_KIND_TASKS])
        write_notice("note", "No task was sampled",
                     "CPU, memory and the tasks' I/O need <code>--profile=task</code>, and a step "
                     "that outlasts the sampling interval.",
                     stream);
    else if (!job_matters(report->thresholds, job->duration, job->cpu_seconds_held))
        write_notice("note", "Too short or small to judge",
                     "Starting up takes much of a job like this one, so no flag is raised.",
                     stream);
    else if (is_fully_checked && report->record.completeness != JOB_INCOMPLETE &&
             shows_all_work(&report->usage, job_is_excerpt(report->job)))
        write_notice("good", "Nothing stands out",
                     has_usual_thresholds(report->thresholds)
                         ? "No flag was raised for unused CPUs, uneven work, a stall or growing "
                           "memory."
                         : "No flag was raised, under thresholds other than the usual ones.",
                     stream);
}

void write_notices(const struct report *report, size_t index, FILE *stream)
{
    fprintf(stream, "<ul class=\"notices\" data-job=\"%zu\">\n", index);
    write_remarks(&report->record, stream);
    if (job_is_excerpt(report->job))
        write_notice("note", "This is part of a job",
                     "The figures and findings cover only the steps and nodes that were chosen.",
                     stream);
    const bool is_fully_checked = !write_checks_turned_off(report->thresholds, stream);
    if (report->record.findings.count == 0)
        explain_no_findings(report, is_fully_checked, stream);
    fputs("</ul>\n", stream);
}

/* The lines stand alone, so that they can be copied whole. */
void write_advice(const struct job_record *record, FILE *stream)
{
    const struct sbatch_lines lines = sbatch_lines(&record->suggestion);
    fputs("<div class=\"advice\">", stream);
    html_element("h3", lines.heading, stream);
    fputs("<pre>", stream);
    for (const struct sbatch_line *line = lines.of; line < lines.of + lines.count; line++)
        fprintf(stream, "#SBATCH %s<span class=\"hint\">%s%s</span>\n", line->option,
                *line->reason ? "  # " : "", line->reason);
    fputs("</pre></div>\n", stream);
}
