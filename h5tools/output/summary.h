/*
 * A job on one screen of 80 columns: what it held beside what it used, its findings, and the lines
 * to submit it with next time. It goes to a terminal, into a mail and into a notebook.
 */
#ifndef H5TOOLS_OUTPUT_SUMMARY_H
#define H5TOOLS_OUTPUT_SUMMARY_H

#include "h5tools/analysis/group.h"

/* {0} is plain ASCII, but for the job's own names. */
struct summary_style {
    bool draws_blocks; /* Sparklines are of Unicode blocks, in UTF-8. */
};

/* It writes no control character but the ends of lines. The caller checks the stream. */
bool summary_write(const struct job_record *record, struct summary_style style, FILE *stream,
                   struct error *error);
/* The same for an array: the spread of its elements' use, and advice that fits them all. */
bool summary_write_group(const struct job_group *group, struct summary_style style, FILE *stream,
                         struct error *error);

#endif
