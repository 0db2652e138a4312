/* One job as one HTML page. */
#ifndef H5TOOLS_COMMANDS_REPORT_REPORT_H
#define H5TOOLS_COMMANDS_REPORT_REPORT_H

#include "h5tools/analysis/record.h"
#include "h5tools/commands/report/heat_map.h"

/* It points into the job, so it must not outlive that. */
struct report {
    const struct job *job;
    struct thresholds thresholds;

    struct usage usage;
    struct job_record record;
    struct heat_map heat_map;
};

/* Set `thresholds` first. Free the report whether or not this succeeds. */
bool report_measure(struct report *report, struct job *job, struct progress *progress,
                    struct error *error);
void report_free(struct report *report);

/* Write errors stay in the stream. */
bool report_write_page(const struct report *report, FILE *stream, struct error *error);
/* What the page's scripts draw, as JSON that is safe inside a <script>. */
bool report_write_chart_data(const struct report *report, FILE *stream, struct error *error);

/* The build embeds these files: see report.cmake. */
extern const unsigned char report_styles[], report_scripts[];

#endif
