/*
 * A job's samples as rows of a sink: Job, User, Step, Node and Task, and then a plan's fields. A
 * field that a table lacks is unknown. The caller pulls a few rows at a time.
 */
#ifndef PYTHON_NATIVE_ROWS_H
#define PYTHON_NATIVE_ROWS_H

#include "h5tools/output/sink.h"
#include "python/native/plan.h"

struct rows_options {
    const struct plan *plan;
    struct series_choice series;
    bool has_user;
    bool cleans;           /* The values of job/samples.h, as reals, in place of the stored ones. */
    bool needs_all_fields; /* A field that the plan lacks is an error. */
};

struct rows;

/* Adds the columns to the sink. It and the plan must outlast the result. NULL means failure. */
struct rows *rows_create(const struct rows_options *options, struct sink *sink,
                         struct error *error);
/* Accepts NULL. */
void rows_destroy(struct rows *rows);

/* The job and the user's name must last until rows_end_job(). */
bool rows_begin_job(struct rows *rows, struct job *job, const char *user, struct error *error);
/* Adds up to about a thousand of the job's rows. */
enum read_status rows_add_some(struct rows *rows, struct error *error);
/* Of the job's tables so far, as plan_widen() counts them. */
uint64_t rows_count_stored(const struct rows *rows);
void rows_end_job(struct rows *rows);

#endif
