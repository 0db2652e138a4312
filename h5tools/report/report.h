/*
 * A job as an HTML page, or a few jobs side by side. C writes the text, which needs no script, and
 * the data from which the scripts in page/ draw the charts.
 *
 * A page stays under 3 MB, whatever the jobs: report.c divides that among the maps and lines.
 */
#ifndef H5TOOLS_REPORT_REPORT_H
#define H5TOOLS_REPORT_REPORT_H

#include "h5tools/analysis/group.h"
#include "h5tools/output/html.h"
#include "h5tools/report/heat_map.h"

/* The number of colours that are easy to tell apart. */
#define MOST_JOBS_COMPARED 6U

/* One job of a page. It points into the job, so it must not outlive that. */
struct report {
    const struct catalog_job *found;
    struct job *job;

    const struct thresholds *thresholds;
    char *title;
    struct usage usage;
    struct job_record record;
    size_t *lane_of_step;
    struct heat_map tasks, nodes;
    size_t jobs_on_page;
    size_t most_points; /* Of a line. */
};

struct reports {
    const struct thresholds *thresholds;
    const struct accounting *accounting; /* It may be NULL. */
    struct report items[MOST_JOBS_COMPARED];
    size_t count;
};

/* Set the thresholds and the jobs first. Free the reports whether or not this succeeds. */
bool reports_measure(struct reports *reports, struct progress *progress, struct error *error);
/* Leaves the jobs open. */
void reports_free(struct reports *reports);

/* NULL if `name` is NULL, or no step of that name can be read. */
const struct step *report_find_step(const struct report *report, const char *name);
size_t report_lane(const struct report *report, const struct step *step);

/* Write errors stay in the stream. */
bool reports_write_page(const struct reports *reports, FILE *stream, struct error *error);
void array_write_page(const struct job_group *group, FILE *stream);

#endif
