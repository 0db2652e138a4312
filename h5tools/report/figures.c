/* The figures at the top of a page. All come from the job's record, and are only worded here. */
#include "h5tools/analysis/flags/wording.h"
#include "h5tools/output/clock.h"
#include "h5tools/output/holdings.h"
#include "h5tools/report/text.h"

#include <stdarg.h>

/* An empty value was not recorded. Neither text comes from a file. */
struct figure {
    const char *name;
    char value[64];
    char remark[128];
};

static PRINTF_LIKE(3) struct figure
    figure(const char *name, const char *value, const char *remark_format, ...)
{
    struct figure figure = {.name = name};
    snprintf(figure.value, sizeof figure.value, "%s", value);
    va_list arguments;
    va_start(arguments, remark_format);
    vsnprintf(figure.remark, sizeof figure.remark, remark_format, arguments);
    va_end(arguments);
    return figure;
}

static struct figure absent(const char *name, const char *reason)
{
    return figure(name, "", "%s", reason);
}

#define NOT_RECORDED "not recorded"

struct human human_count(double count)
{
    struct human result;
    snprintf(result.text, sizeof result.text, "%.0f", fmin(count, 1e15));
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

static struct figure of_duration(const struct report *report)
{
    const double seconds = report->record.summary.duration;
    const size_t steps = report->usage.outline.steps.count;
    if (isnan(seconds))
        return absent("Duration", NOT_RECORDED);
    return figure("Duration", human_duration(seconds).text, "%zu step%s", steps,
                  steps == 1 ? "" : "s");
}

static struct figure of_tasks(const struct report *report)
{
    const struct outline *const outline = &report->usage.outline;
    if (report->record.summary.tasks == 0)
        return absent("Tasks", "unknown");
    size_t numbered_steps = 0;
    for (size_t i = 0; i < outline->steps.count; i++)
        numbered_steps += outline->steps.items[i].is_numbered;
    return figure("Tasks", human_count((double)report->record.summary.tasks).text, "%s",
                  report->usage.gaps.has_loss ? "or more"
                  : numbered_steps > 1        ? "in the widest step"
                                              : "");
}

static struct figure of_cpus(const struct report *report)
{
    const struct job_summary *const job = &report->record.summary;
    if (isnan(job->cpu_efficiency))
        return absent("CPU efficiency",
                      report->usage.outline.tasks.count ? "unknown" : NOT_RECORDED);
    return figure("CPU efficiency", cpu_efficiency_text(&report->record).text, "%s of %s%s",
                  human_seconds(job->cpu_seconds_used).text, job->is_held_exact ? "" : "at least ",
                  human_seconds(job->cpu_seconds_held).text);
}

static struct figure of_memory(const struct report *report)
{
    const struct job_summary *const job = &report->record.summary;
    if (isnan(job->peak_memory))
        return absent("Peak memory", NOT_RECORDED);
    return figure("Peak memory", human_size(job->peak_memory).text, "%s%s in one task",
                  job->memory_basis == BASIS_MEASURED ? "" : "as seen; ",
                  human_size(job->peak_task_memory).text);
}

static struct figure of_bytes(const struct report *report, const char *name, double bytes)
{
    if (isnan(bytes))
        return absent(name, NOT_RECORDED);
    return figure(name, human_size(bytes).text, "%s/s%s",
                  human_size(bytes / report->record.summary.duration).text,
                  report->usage.bytes_are_the_nodes ? ", whole nodes" : " on average");
}

static struct figure of_reading(const struct report *report)
{
    return of_bytes(report, "Read", report->record.summary.read_bytes);
}

static struct figure of_writing(const struct report *report)
{
    return of_bytes(report, "Written", report->record.summary.write_bytes);
}

static struct figure of_energy(const struct report *report)
{
    const struct job_summary *const job = &report->record.summary;
    if (isnan(job->energy))
        return absent("Energy", NOT_RECORDED);
    return figure("Energy", human_energy(job->energy).text, "of %s",
                  job->energy_scope == POWER_GPU    ? "the nodes' GPUs"
                  : job->energy_scope == POWER_PART ? "one sensor a node"
                                                    : "the nodes");
}

static struct figure (*const figure_makers[])(const struct report *) = {
    of_duration, of_tasks, of_cpus, of_memory, of_reading, of_writing, of_energy,
};

static const char *value_of(const struct figure *figure)
{
    return figure->value[0] ? figure->value : "–";
}

void write_figures(const struct report *report, FILE *stream)
{
    fputs("<dl id=\"summary\" class=\"figures\">\n", stream);
    for (size_t i = 0; i < COUNT_OF(figure_makers); i++) {
        const struct figure figure = figure_makers[i](report);
        fprintf(stream, "<div%s><dt>%s</dt><dd>%s</dd><dd>%s</dd></div>\n",
                figure.value[0] ? "" : " class=\"absent\"", figure.name, value_of(&figure),
                figure.remark);
    }
    fputs("</dl>\n", stream);
}

static void write_fact(const char *before, const char *text, FILE *stream)
{
    if (!text || !*text)
        return;
    fputs(before, stream);
    html_text(text, stream);
}

void write_names(const struct job_record *record, FILE *stream)
{
    const struct job_facts *const facts = &record->facts;
    write_fact(", name ", facts->name, stream);
    write_fact(", user ", record->user, stream);
    write_fact(", account ", facts->account, stream);
    write_fact(", partition ", facts->partition, stream);
    write_fact(", state ", facts->state, stream);
}

void write_origin(const struct report *report, FILE *stream)
{
    const struct job_facts *const facts = &report->record.facts;
    const struct outline *const outline = &report->usage.outline;
    const int64_t start = facts->start ? facts->start : outline->span.start;
    if (start)
        fprintf(stream, "Started %s ", human_clock(start).text);
    write_fact(start ? "on " : "On ", outline->by_node[0]->node->name, stream);
    if (outline->nodes > 1)
        write_fact(outline->nodes == 2 ? " and " : " … ",
                   outline->by_node[outline->node_steps.count - 1]->node->name, stream);
    write_names(&report->record, stream);
}

/* A bar that shows what fraction of a resource the job used. */
static void write_gauge(double share, FILE *stream)
{
    if (!isnan(share))
        fprintf(stream, "<span class=\"gauge\" style=\"--share: %.0f%%\"></span>",
                100 * fmin(share, 1));
}

void write_holdings(const struct report *report, FILE *stream)
{
    const struct sentence basis = basis_sentence(&report->record);
    fputs("<table id=\"holdings\">\n", stream);
    if (*basis.text)
        fprintf(stream, "<caption>%s</caption>\n", basis.text);
    fputs("<thead><tr><th></th><th>Held</th><th>Used</th><th></th></tr></thead>\n<tbody>\n",
          stream);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct holding row = holding_of(&report->record, resource);
        if (!row.label)
            continue;
        fprintf(stream, "<tr><th>%s</th><td>%s</td><td>%s</td><td>", row.label, row.held.text,
                row.used.text);
        write_gauge(row.share, stream);
        fputs("</td></tr>\n", stream);
    }
    fputs("</tbody>\n</table>\n", stream);
}

void write_job_colour(size_t index, FILE *stream)
{
    /* The same as LINE_COLOURS in output/page/drawing.js. */
    static const char *const colours[MOST_JOBS_COMPARED] = {"blue",   "orange", "green",
                                                            "purple", "pink",   "olive"};
    fprintf(stream, " style=\"--job: var(--%s)\"", colours[index]);
}

/* On a phone the cells wrap and leave their columns, so each carries its job's title and colour. */
static void begin_cell(const struct reports *reports, size_t index, FILE *stream)
{
    fputs("<td", stream);
    write_job_colour(index, stream);
    fputs(" data-title=\"", stream);
    html_text(reports->items[index].title, stream);
    fputs("\">", stream);
}

/* A figure that no job has gets no row. */
static void write_figure_row(const struct reports *reports, size_t maker, FILE *stream)
{
    struct figure figures[MOST_JOBS_COMPARED];
    const char *name = NULL;
    for (size_t i = 0; i < reports->count; i++) {
        figures[i] = figure_makers[maker](&reports->items[i]);
        name = figures[i].value[0] ? figures[i].name : name;
    }
    if (!name)
        return;
    fprintf(stream, "<tr><th>%s</th>", name);
    for (size_t i = 0; i < reports->count; i++) {
        begin_cell(reports, i, stream);
        fprintf(stream, "<b>%s</b> <small>%s</small></td>", value_of(&figures[i]),
                figures[i].remark);
    }
    fputs("</tr>\n", stream);
}

static void write_holding_row(const struct reports *reports, enum resource resource, FILE *stream)
{
    struct holding holdings[MOST_JOBS_COMPARED];
    const char *label = NULL;
    for (size_t i = 0; i < reports->count; i++) {
        holdings[i] = holding_of(&reports->items[i].record, resource);
        label = holdings[i].label ? holdings[i].label : label;
    }
    if (!label)
        return;
    fprintf(stream, "<tr><th>%s</th>", label);
    for (const struct holding *cell = holdings; cell < holdings + reports->count; cell++) {
        begin_cell(reports, (size_t)(cell - holdings), stream);
        fprintf(stream, "<b>%s</b> <small>%s%s</small>", cell->label ? cell->used.text : "–",
                *cell->held.text ? "held: " : "", cell->held.text);
        write_gauge(cell->share, stream);
        fputs("</td>", stream);
    }
    fputs("</tr>\n", stream);
}

void write_compared_figures(const struct reports *reports, FILE *stream)
{
    fputs("<div id=\"comparison\" class=\"scrolls\">\n<table>\n<thead><tr><th></th>", stream);
    for (size_t i = 0; i < reports->count; i++) {
        fputs("<th", stream);
        write_job_colour(i, stream);
        fputs(">", stream);
        html_text(reports->items[i].title, stream);
        fputs("<small>", stream);
        write_origin(&reports->items[i], stream);
        fputs("</small></th>", stream);
    }
    fputs("</tr></thead>\n<tbody>\n", stream);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        write_holding_row(reports, resource, stream);
    for (size_t maker = 0; maker < COUNT_OF(figure_makers); maker++)
        write_figure_row(reports, maker, stream);
    fputs("</tbody>\n</table>\n</div>\n", stream);
}
