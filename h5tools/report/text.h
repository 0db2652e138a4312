/* The parts of a page's text. Whatever comes from a file goes through html_text(). */
#ifndef H5TOOLS_REPORT_TEXT_H
#define H5TOOLS_REPORT_TEXT_H

#include "h5tools/base/human.h"
#include "h5tools/report/report.h"

/* From report.cmake. */
extern const unsigned char report_styles[], report_scripts[];

/* figures.c: a job's totals and what it held, or both for several jobs, in a column each. */
void write_figures(const struct report *report, FILE *stream);
void write_holdings(const struct report *report, FILE *stream);
void write_compared_figures(const struct reports *reports, FILE *stream);
struct human human_count(double count);
/* When and where the job ran, and what Slurm calls it. */
void write_origin(const struct report *report, FILE *stream);
/* The last part of that, which starts with a comma. */
void write_names(const struct job_record *record, FILE *stream);
/* An attribute that gives an element the colour of the job at `index`. */
void write_job_colour(size_t index, FILE *stream);

/* notices.c: the findings and all that a reader must know before acting, and what to ask for. */
void write_notices(const struct report *report, size_t index, FILE *stream);
/* Only the items for the findings and notes. */
void write_remarks(const struct job_record *record, FILE *stream);
void write_advice(const struct job_record *record, FILE *stream);

/* program_table.c */
void write_program_table(const struct job_record *record, FILE *stream);

/* step_table.c */
bool write_step_table(const struct report *report, FILE *stream, struct error *error);

#endif
