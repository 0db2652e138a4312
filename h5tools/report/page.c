/* The order of a page's parts. */
#include "h5tools/report/chart_data.h"
#include "h5tools/report/text.h"

/* The arrays of measurements are packed, so the few other reals can be all but exact. */
#define SIGNIFICANT_DIGITS 10

static void write_job(const struct report *report, FILE *stream)
{
    fputs("\n<p>", stream);
    write_origin(report, stream);
    fputs("</p>\n</header>\n", stream);
    write_figures(report, stream);
    fputs("<div id=\"request\">\n", stream);
    write_holdings(report, stream);
    write_advice(&report->record, stream);
    fputs("</div>\n", stream);
    write_notices(report, 0, stream);
}

static void write_comparison(const struct reports *reports, FILE *stream)
{
    fputs("\n</header>\n", stream);
    write_compared_figures(reports, stream);
    fputs("<div id=\"verdicts\">\n", stream);
    for (size_t i = 0; i < reports->count; i++) {
        fputs("<section", stream);
        write_job_colour(i, stream);
        fputs(">\n", stream);
        html_element("h2", reports->items[i].title, stream);
        write_notices(&reports->items[i], i, stream);
        write_advice(&reports->items[i].record, stream);
        fputs("</section>\n", stream);
    }
    fputs("</div>\n", stream);
}

bool reports_write_page(const struct reports *reports, FILE *stream, struct error *error)
{
    const struct report *const only = reports->count == 1 ? reports->items : NULL;
    char comparison[48];
    snprintf(comparison, sizeof comparison, "%zu jobs side by side", reports->count);
    const struct html_page page = {only ? only->title : comparison, report_styles, report_scripts,
                                   .uses_uplot = true};
    html_begin(&page, stream);
    fputs("<header>\n", stream);
    html_element("h1", page.title, stream);
    if (only)
        write_job(only, stream);
    else
        write_comparison(reports, stream);
    fputs("<main id=\"charts\"><noscript>The charts need JavaScript.</noscript></main>\n", stream);
    if (only)
        write_program_table(&only->record, stream);
    if ((only && !write_step_table(only, stream, error)) ||
        !html_data(json_from_reports(reports), SIGNIFICANT_DIGITS, stream, error))
        return false;
    html_end(&page, stream);
    return true;
}
