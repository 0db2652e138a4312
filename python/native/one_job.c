/* The binding's calls on one job, each of which gives its whole answer at once. */
#include "h5tools/base/interrupt.h"
#include "h5tools/base/parse.h"
#include "h5tools/job/finder.h"
#include "h5tools/output/arrow.h"
#include "h5tools/output/item_rows.h"
#include "python/native/binding.h"
#include "python/native/call.h"
#include "python/native/lacks.h"
#include "python/native/rows.h"

/* Close the job even after a failure. */
static bool open_job(const struct request *request, struct job **job, struct call *call)
{
    struct job_selection jobs = {0};
    struct job_search wanted = {{request->path, .is_by_id = !request->path, .steps = request->steps,
                                 .nodes = request->nodes},
                                request->folder,
                                .user = request->user};
    bool opened = !request->jobs || job_selection_parse(request->jobs, &jobs, &call->error);
    if (jobs.count > 0) {
        wanted.request.id = jobs.choices[0].job;
        wanted.request.jobs = &jobs;
    }
    *job = NULL;
    opened = opened && job_find_and_open(&wanted, job, &call->error);
    job_selection_free(&jobs);
    call_warn_unread(call, *job);
    return opened;
}

static void put_names(struct call *call, const char *key, struct name_list *names)
{
    json_t *array = json_array();
    name_list_sort(names);
    for (size_t i = 0; i < names->count; i++)
        json_push(&array, json_from_text(names->names[i]));
    json_put(&call->reply, key, array);
    name_list_free(names);
}

char *h5prof_py_describe(const struct request *request)
{
    struct call call;
    struct job *job;
    struct name_list steps = {0}, nodes = {0}, series = {0};
    call_begin(&call);
    bool done = open_job(request, &job, &call) && job_list_series(job, &series, &call.error);
    for (size_t i = 0; done && i < job_node_count(job); i++)
        done = name_list_append(&steps, job_node(job, i)->step, &call.error) &&
               name_list_append(&nodes, job_node(job, i)->name, &call.error);
    if (done)
        warn_of_lacks(&call, job);
    json_put(&call.reply, "id", done && job_id(job) ? json_integer(job_id(job)) : json_null());
    put_names(&call, "steps", &steps);
    put_names(&call, "nodes", &nodes);
    put_names(&call, "series", &series);
    job_close(job);
    return call_end(&call, done);
}

static bool hand_over(struct arrow_rows *arrow, struct ArrowSchema *schema,
                      struct ArrowArray *batch, struct error *error)
{
    return arrow_take_batch(arrow, batch, error) && arrow_get_schema(arrow, schema, error);
}

static bool plan_job(const struct request *request, struct job *job, struct series_choice choice,
                     struct plan *plan, struct error *error)
{
    uint64_t rows;
    if (!plan_widen(plan, job, &choice, &rows, error))
        return false;
    if (!plan->series)
        job_explain_missing_series(job, &choice, error);
    return plan->series &&
           (plan_narrow(plan, request->fields, error) || fail_within(error, "%s", job_name(job)));
}

static bool read_job(const struct request *request, struct job *job, bool trusts_first_task,
                     struct ArrowSchema *schema, struct ArrowArray *batch, struct call *call)
{
    struct error *const error = &call->error;
    struct plan plan = {0};
    const struct rows_options options = {&plan, series_choose(request->series),
                                         .cleans = request->cleans,
                                         .needs_all_fields = !request->fields};
    struct series_choice surveyed = options.series;
    surveyed.first_task_only = trusts_first_task;
    struct arrow_rows *const arrow = plan_job(request, job, surveyed, &plan, error)
                                         ? arrow_create(ARROW_CODED_TEXT, error)
                                         : NULL;
    struct sink *const sink = arrow ? sink_open_arrow(arrow, error) : NULL;
    struct rows *const rows = sink ? rows_create(&options, sink, error) : NULL;
    enum read_status status = READ_FAILED;
    if (rows && rows_begin_job(rows, job, NULL, error))
        while ((status = rows_add_some(rows, error)) == READ_OK)
            continue;
    rows_destroy(rows);
    const bool done =
        sink_close(sink, status == READ_END, error) && hand_over(arrow, schema, batch, error);
    if (done)
        json_put(&call->reply, "plan", plan_to_json(&plan));
    arrow_destroy(arrow);
    plan_free(&plan);
    return done;
}

char *h5prof_py_read(const struct request *request, struct ArrowSchema *schema,
                     struct ArrowArray *batch)
{
    struct call call;
    struct job *job;
    call_begin(&call);
    /*
     * Slurm gives all of a node's tasks the same fields, so first look at one task of each. Files
     * from other writers need the second try.
     */
    const bool done =
        open_job(request, &job, &call) && (read_job(request, job, true, schema, batch, &call) ||
                                           read_job(request, job, false, schema, batch, &call));
    job_close(job);
    return call_end(&call, done);
}

static bool parse_item_options(const struct request *request, struct item_options *options,
                               struct error *error)
{
    *options = (struct item_options){.series = request->series, .item = request->item};
    if (!item_parse_breakdown(request->by, &options->by, error))
        return fail_within(error, "by");
    return !request->interval ||
           parse_unsigned(request->interval, 1, UINT32_MAX, &options->interval, error) ||
           fail_within(error, "interval");
}

static bool read_view(struct item_view *view, struct arrow_rows *arrow, struct call *call)
{
    struct sink *const sink = sink_open_arrow(arrow, &call->error);
    if (!sink)
        return false;
    item_add_columns(sink, view);
    enum read_status status;
    for (struct item_row row; (status = item_view_next(view, &row, &call->error)) == READ_OK &&
                              interrupt_check(&call->error);)
        item_add_row(sink, view, &row);
    struct item_result result;
    item_view_describe(view, &result);
    json_put(&call->reply, "field", json_from_text(result.field));
    json_put(&call->reply, "unit", json_string(result.unit));
    json_put(&call->reply, "interval", json_integer((json_int_t)result.interval));
    json_put(&call->reply, "impossible_values", json_integer((json_int_t)result.garbage_count));
    return sink_close(sink, status == READ_END, &call->error);
}

char *h5prof_py_item(const struct request *request, struct ArrowSchema *schema,
                     struct ArrowArray *batch)
{
    struct call call;
    struct item_options options;
    struct job *job = NULL;
    call_begin(&call);
    struct item_view *const view =
        parse_item_options(request, &options, &call.error) && open_job(request, &job, &call)
            ? item_view_open(job, &options, &call.error)
            : NULL;
    struct arrow_rows *const arrow = view ? arrow_create(ARROW_CODED_TEXT, &call.error) : NULL;
    const bool done =
        arrow && read_view(view, arrow, &call) && hand_over(arrow, schema, batch, &call.error);
    arrow_destroy(arrow);
    item_view_close(view);
    job_close(job);
    return call_end(&call, done);
}
