/* The page of an array: what `summary` says of all its elements together, and a row for each. */
#include "h5tools/output/holdings.h"
#include "h5tools/report/text.h"

#include <inttypes.h>

/* Enough rows to find the outliers in, and few enough to keep the page under 3 MB. */
#define MOST_ELEMENT_ROWS 5000U

static const char *const measure_names[GROUP_MEASURE_COUNT] = {[GROUP_CPUS] = "CPUs in use",
                                                               [GROUP_MEMORY] = "Peak memory",
                                                               [GROUP_GPUS] = "GPUs in use",
                                                               [GROUP_TIME] = "Time"};

static void write_spreads(const struct job_group *group, FILE *stream)
{
    fputs("<table "
          "id=\"spread\">\n<thead><tr><th></th><th>Least</th><th>Median</th><th>Most</th></tr></"
          "thead>\n<tbody>\n",
          stream);
    for (enum group_measure measure = 0; measure < GROUP_MEASURE_COUNT; measure++) {
        const struct spread *const spread = &group->spreads[measure];
        if (!isnan(spread->most))
            fprintf(stream, "<tr><th>%s</th><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                    measure_names[measure], group_value(measure, spread->least).text,
                    group_value(measure, spread->median).text,
                    group_value(measure, spread->most).text);
    }
    const struct holding_text efficiency = cpu_efficiency_text(&group->whole);
    fprintf(
        stream,
        "<tr><th>CPU efficiency of all</th><td colspan=\"3\">%s</td></tr>\n</tbody>\n</table>\n",
        *efficiency.text ? efficiency.text : "unknown");
}

static void write_element(const struct job_record *job, FILE *stream)
{
    fprintf(stream, "<tr><th>%s</th>", job_label(job->id, &job->facts).text);
    html_element("td", job->facts.state, stream);
    fprintf(stream, "<td>%s</td><td>%s</td><td>%s</td><td>",
            holding_of(job, RESOURCE_TIME).used.text, cpu_efficiency_text(job).text,
            holding_of(job, RESOURCE_MEMORY).used.text);
    for (size_t i = 0; i < job->findings.count; i++)
        fprintf(stream, "<code>%s</code> ", flag_name(job->findings.items[i].flag));
    fputs("</td></tr>\n", stream);
}

void array_write_page(const struct job_group *group, FILE *stream)
{
    const struct job_record *const whole = &group->whole;
    char title[48];
    snprintf(title, sizeof title, "Array %" PRIu32, whole->id);
    const struct html_page page = {title, .styles = report_styles};
    html_begin(&page, stream);
    fprintf(stream, "<header>\n<h1>%s</h1>\n<p>%zu element%s", title, group->count,
            group->count == 1 ? "" : "s");
    write_names(whole, stream);
    fputs("</p>\n</header>\n<div id=\"request\">\n", stream);
    write_spreads(group, stream);
    write_advice(whole, stream);
    fputs("</div>\n<ul class=\"notices\">\n", stream);
    write_remarks(whole, stream);
    fprintf(stream,
            "</ul>\n<h2>Elements</h2>\n<p>For an element's charts, run <code>h5prof report -j "
            "%s</code>. "
            "Up to %u can be compared.</p>\n<div class=\"scrolls\">\n<table "
            "id=\"elements\">\n<thead><tr><th>Element</th>"
            "<th>State</th><th>Time</th><th>CPU "
            "efficiency</th><th>Memory</th><th>Flags</th></tr></thead>\n<tbody>\n",
            job_label(group->jobs->id, &group->jobs->facts).text, MOST_JOBS_COMPARED);
    for (size_t i = 0; i < group->count && i < MOST_ELEMENT_ROWS; i++)
        write_element(&group->jobs[i], stream);
    fputs("</tbody>\n</table>\n</div>\n", stream);
    if (group->count > MOST_ELEMENT_ROWS)
        fprintf(stream, "<p>%zu more elements count in the figures above, and have no row.</p>\n",
                group->count - MOST_ELEMENT_ROWS);
    html_end(&page, stream);
}
