/*
 * The binding's calls on an archive. An Arrow stream must state its columns before its first row,
 * so a survey goes through the jobs first. It gives each job a ticket, with which a stream can open
 * the job again in any process. A ticket is a run of texts, each with its null:
 *
 *     how many of its files were unreadable, rows, user, job file or "", unmerged files..., ""
 */
#include "h5tools/base/interrupt.h"
#include "h5tools/base/utf8.h"
#include "h5tools/job/catalog.h"
#include "h5tools/output/arrow.h"
#include "python/native/binding.h"
#include "python/native/call.h"
#include "python/native/lacks.h"
#include "python/native/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* A batch ends once it has about this many cells of 8 bytes. */
#define BATCH_CELLS (1U << 19)

/* The survey */

struct survey {
    struct call call;
    struct series_choice series;
    struct plan plan;
    ARRAY(char) tickets;
    json_t *jobs;
    size_t readable_jobs;
};

static bool add_text(struct survey *survey, const char *text)
{
    const size_t size = strlen(text) + 1;
    if (!array_reserve(&survey->tickets, survey->tickets.count + size, &survey->call.error))
        return false;
    memcpy(survey->tickets.items + survey->tickets.count, text, size);
    survey->tickets.count += size;
    return true;
}

static bool add_number(struct survey *survey, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return add_text(survey, text);
}

static bool add_ticket(struct survey *survey, const struct catalog_job *found, size_t unread,
                       uint64_t rows)
{
    const size_t start = survey->tickets.count;
    const char *const user = custody_name(found->custody);
    bool added = add_number(survey, unread) && add_number(survey, rows) && add_text(survey, user) &&
                 add_text(survey, found->job_file ? found->job_file : "");
    for (size_t i = 0; added && i < found->unmerged.count; i++)
        added = add_text(survey, found->unmerged.files[i].path);
    added = added && add_text(survey, "");
    json_push(&survey->jobs, json_pack("[oII]", json_from_text(user), (json_int_t)rows,
                                       (json_int_t)(survey->tickets.count - start)));
    return added;
}

/* A job that cannot be read is left out with a warning, as scan leaves it out. */
static bool survey_job(struct survey *survey, const struct catalog_job *found)
{
    struct job *job;
    struct error cause;
    uint64_t rows = 0;
    const bool opened = catalog_job_open(found, NULL, &job, &cause);
    const size_t unread = call_warn_unread(&survey->call, job);
    const bool is_readable =
        opened && plan_widen(&survey->plan, job, &survey->series, &rows, &cause);
    if (is_readable)
        warn_of_lacks(&survey->call, job);
    job_close(job);
    if (!is_readable && (opened || unread == 0))
        call_warn_left_out(&survey->call, &cause);
    survey->readable_jobs += is_readable;
    return !is_readable || rows == 0 || add_ticket(survey, found, unread, rows);
}

static bool survey_catalog(struct survey *survey, const struct request *request)
{
    struct error *const error = &survey->call.error;
    struct job_selection jobs = {0};
    const struct catalog_request wanted = {.paths = request->paths,
                                           .jobs = request->jobs ? &jobs : NULL,
                                           .user = request->user,
                                           .on_unreadable = call_warn_left_out,
                                           .context = &survey->call};
    struct catalog *const catalog =
        !request->jobs || job_selection_parse(request->jobs, &jobs, error)
            ? catalog_open(&wanted, error)
            : NULL;
    bool is_whole_jobs = true;
    for (size_t i = 0; i < jobs.count; i++)
        is_whole_jobs &= !*jobs.choices[i].step.text;
    enum read_status status = READ_FAILED;
    if (catalog && (is_whole_jobs || fail(error, "jobs= takes job ids without steps")))
        for (const struct catalog_job *found;
             (status = catalog_next(catalog, &found, error)) == READ_OK && interrupt_check(error) &&
             survey_job(survey, found);)
            continue;
    catalog_close(catalog);
    job_selection_free(&jobs);
    return status == READ_END;
}

char *h5prof_py_survey(const struct request *request, char **tickets)
{
    struct survey survey = {.series = series_choose(request->series), .jobs = json_array()};
    struct call *const call = &survey.call;
    call_begin(call);
    const bool done =
        survey_catalog(&survey, request) &&
        (survey.readable_jobs > 0 || fail(&call->error, "found no readable job")) &&
        (survey.plan.series || fail(&call->error, "no job has the series '%s'", request->series)) &&
        plan_narrow(&survey.plan, request->fields, &call->error);
    if (done)
        json_put(&call->reply, "plan", plan_to_json(&survey.plan));
    json_put(&call->reply, "jobs", survey.jobs);
    *tickets = survey.tickets.items;
    plan_free(&survey.plan);
    return call_end(call, done);
}

/* The stream */

struct stream {
    struct plan plan;
    char *tickets;
    const char *next_ticket, *end;
    struct job *job; /* NULL between two jobs. */
    uint64_t surveyed_rows;
    struct arrow_rows *arrow;
    struct sink *sink;
    struct rows *rows;
    bool has_failed;
    struct error error;
};

static const char *take_text(struct stream *stream)
{
    const char *const text = stream->next_ticket;
    stream->next_ticket += strlen(text) + 1;
    return text;
}

static bool open_next_job(struct stream *stream)
{
    struct error *const error = &stream->error;
    const size_t known_unread = strtoul(take_text(stream), NULL, 10);
    stream->surveyed_rows = strtoull(take_text(stream), NULL, 10);
    const char *const user = take_text(stream), *const job_file = take_text(stream);
    struct node_step_files unmerged = {0};
    bool opened = true;
    for (const char *path; opened && *(path = take_text(stream));)
        opened = node_step_files_add(&unmerged, path, user, error);
    opened = opened && job_open(&(struct job_request){.path = *job_file ? job_file : NULL,
                                                      .files = unmerged.files,
                                                      .file_count = unmerged.count},
                                &stream->job, error);
    node_step_files_free(&unmerged);
    /* A stream cannot warn, and a sum that silently lacks a file is wrong. */
    if (opened && call_warn_unread(NULL, stream->job) > known_unread)
        return fail(error, "%s: a file has become unreadable; call samples() again",
                    job_name(stream->job));
    return opened && rows_begin_job(stream->rows, stream->job, *user ? user : NULL, error);
}

static void close_job(struct stream *stream)
{
    if (stream->rows)
        rows_end_job(stream->rows);
    job_close(stream->job);
    stream->job = NULL;
}

/* At the end, the batch is marked as released. */
static bool fill_batch(struct stream *stream, struct ArrowArray *batch)
{
    while (arrow_row_count(stream->arrow) * stream->plan.fields.count < BATCH_CELLS &&
           (stream->job || stream->next_ticket < stream->end)) {
        if (!stream->job && !open_next_job(stream))
            return false;
        const enum read_status status = rows_add_some(stream->rows, &stream->error);
        if (status == READ_FAILED)
            return false;
        if (status == READ_END && rows_count_stored(stream->rows) < stream->surveyed_rows)
            return fail(&stream->error,
                        "%s: has fewer rows than when samples() was called; call it again",
                        job_name(stream->job));
        if (status == READ_END)
            close_job(stream);
    }
    return arrow_row_count(stream->arrow) == 0 ||
           arrow_take_batch(stream->arrow, batch, &stream->error);
}

static int get_next(struct ArrowArrayStream *handle, struct ArrowArray *batch)
{
    struct stream *const stream = handle->private_data;
    *batch = (struct ArrowArray){0};
    if (!stream->has_failed) {
        call_enter();
        stream->has_failed = !call_leave(fill_batch(stream, batch), &stream->error);
    }
    if (stream->has_failed && batch->release)
        batch->release(batch);
    return stream->has_failed ? EIO : 0;
}

static int get_schema(struct ArrowArrayStream *handle, struct ArrowSchema *schema)
{
    struct stream *const stream = handle->private_data;
    return arrow_get_schema(stream->arrow, schema, &stream->error) ? 0 : ENOMEM;
}

/* A consumer takes it for UTF-8, which a path need not be. */
static const char *get_last_error(struct ArrowArrayStream *handle)
{
    struct error *const error = &((struct stream *)handle->private_data)->error;
    utf8_mend(error->message);
    return error->message;
}

static void destroy_stream(struct stream *stream)
{
    if (!stream)
        return;
    close_job(stream);
    rows_destroy(stream->rows);
    sink_close(stream->sink, false, &stream->error);
    arrow_destroy(stream->arrow);
    plan_free(&stream->plan);
    free(stream->tickets);
    free(stream);
}

static void release_stream(struct ArrowArrayStream *handle)
{
    struct error ignored;
    call_enter();
    destroy_stream(handle->private_data);
    call_leave(true, &ignored);
    handle->release = NULL;
}

char *h5prof_py_stream(const struct request *request, const char *plan, const char *tickets,
                       size_t size, bool codes_text, struct ArrowArrayStream *handle)
{
    struct call call;
    struct error *const error = &call.error;
    call_begin(&call);
    struct stream *const stream = allocate(1, sizeof *stream, error);
    if (!stream)
        return call_end(&call, false);
    const struct rows_options options = {&stream->plan, series_choose(request->series),
                                         .has_user = true, .cleans = request->cleans};
    stream->arrow = arrow_create(codes_text ? ARROW_CODED_TEXT : ARROW_PLAIN_TEXT, error);
    stream->sink = stream->arrow ? sink_open_arrow(stream->arrow, error) : NULL;
    if (stream->sink && plan_from_json(&stream->plan, plan, error))
        stream->rows = rows_create(&options, stream->sink, error);
    stream->tickets = stream->rows ? allocate(size, 1, error) : NULL;
    if (!stream->tickets) {
        destroy_stream(stream);
        return call_end(&call, false);
    }
    stream->next_ticket = memcpy(stream->tickets, tickets, size);
    stream->end = stream->tickets + size;
    *handle =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return call_end(&call, true);
}
