#include "h5tools/merge/batch.h"

#include "h5tools/job/owner.h"

void batch_put_start(struct packet *errand, const struct mandate *mandate,
                     const struct batch_settings *settings)
{
    packet_put_number(errand, ERRAND_WHOLE_JOBS);
    mandate_put(errand, mandate);
    packet_put_bytes(errand, settings, sizeof *settings);
}

void batch_put_job(struct packet *errand, uint64_t number, const struct merge_job *job,
                   const struct accounting *accounting)
{
    packet_put_number(errand, number);
    packet_put_text(errand, job->output);
    packet_put_bytes(errand, job->steps ? job->steps->choices : NULL,
                     job->steps ? job->steps->count * sizeof *job->steps->choices : 0);
    accounting_put(errand, accounting, job->id);
    for (size_t i = 0; i < job->input_count; i++)
        packet_put_text(errand, job->inputs[i].path);
    packet_put_text(errand, NULL);
}

struct batched_job {
    uint64_t number;
    struct merge_options options;
    struct accounting accounting;
    struct packet choices;
    struct job_selection steps;
    struct node_step_files inputs;
};

struct batch {
    size_t count;
    struct merge merges[MOST_BATCH_JOBS];
    struct batched_job jobs[MOST_BATCH_JOBS];
};

static void put_warning(void *reply, const char *line)
{
    packet_put_number(reply, BATCH_WARNING);
    packet_put_text(reply, line);
}

static void put_listed(void *reply, const char *input, const char *output, bool would_remove)
{
    packet_put_number(reply, BATCH_WOULD_MERGE);
    packet_put_text(reply, input);
    packet_put_text(reply, output);
    packet_put_number(reply, would_remove);
}

static bool is_left_to_second_pass(const struct batch_settings *settings, const struct merge *merge)
{
    return settings->workers == 0 && (merge->result.is_busy || merge->result.is_over_budget);
}

static bool begin_job(struct batch *batch, const struct batch_settings *settings,
                      const struct merge_options *options, struct packet *errand,
                      struct packet *reply, struct error *error)
{
    struct batched_job *const job = &batch->jobs[batch->count];
    job->number = packet_take_number(errand);
    const char *const output = packet_take_text(errand);
    packet_take_packet(errand, &job->choices);
    job->steps = (struct job_selection){(void *)job->choices.bytes.items,
                                        job->choices.bytes.count / sizeof *job->steps.choices};
    if (!accounting_take(errand, &job->accounting, error))
        return false;
    for (const char *path; (path = packet_take_text(errand));)
        if (!node_step_files_add(&job->inputs, path, "", error))
            return false;
    if (job->inputs.count == 0 || job->choices.failed)
        return fail(error, "a worker process received a damaged request");
    job->options = *options;
    job->options.accounting = &job->accounting;
    struct merge *const merge = &batch->merges[batch->count++];
    const size_t before = reply->bytes.count;
    merge_begin(merge,
                &(struct merge_job){job->inputs.files->job, job->inputs.files, job->inputs.count,
                                    output, .steps = job->steps.count > 0 ? &job->steps : NULL},
                &job->options);
    errand_close_job_file();
    /* The second pass starts afresh, and gives these warnings again. */
    if (is_left_to_second_pass(settings, merge)) {
        merge->has_failed = true;
        reply->bytes.count = before;
    }
    return true;
}

static void end_jobs(struct batch *batch, const struct batch_settings *settings,
                     struct packet *reply)
{
    merge_finish(batch->merges, batch->count);
    /* It may have merged into a backup, and the second pass counts its versions afresh. */
    errand_close_job_file();
    for (size_t i = 0; i < batch->count; i++) {
        const struct merge *const merge = &batch->merges[i];
        if (is_left_to_second_pass(settings, merge))
            continue;
        packet_put_number(reply, BATCH_JOB_DONE);
        packet_put_number(reply, batch->jobs[i].number);
        packet_put_bytes(reply, &merge->result, sizeof merge->result);
        packet_put_text(reply, merge->has_failed ? merge->error.message : NULL);
    }
    for (struct batched_job *job = batch->jobs; job < batch->jobs + MOST_BATCH_JOBS; job++) {
        node_step_files_free(&job->inputs);
        accounting_free(&job->accounting);
        packet_free(&job->choices);
    }
}

static bool merge_batch(const void *context, struct packet *errand, struct packet *reply,
                        struct error *error)
{
    struct merge_options options = *(const struct merge_options *)context;
    struct batch_settings settings;
    struct packet removals = {0};
    if (!packet_take_copy(errand, &settings, sizeof settings))
        return fail(error, "a worker process received a damaged request");
    options.storage.codec = settings.codec;
    options.max_job_seconds = settings.max_job_seconds;
    options.cluster = &settings.cluster;
    options.reserve = settings.reserve;
    options.postponed_removals = settings.postpones_removals ? &removals : NULL;
    options.listener =
        (struct merge_listener){put_warning, .would_merge = put_listed, .context = reply};
    errand_close_job_file();
    struct batch *const batch = allocate(1, sizeof *batch, error);
    options.pool = !batch             ? NULL
                   : settings.workers ? pool_create(settings.workers, errand_work, NULL, error)
                                      : pool_create_inline(errand_work, NULL, error);
    bool done = options.pool;
    while (done && errand->taken < errand->bytes.count && batch->count < MOST_BATCH_JOBS)
        done = begin_job(batch, &settings, &options, errand, reply, error);
    if (batch)
        end_jobs(batch, &settings, reply);
    packet_put_number(reply, BATCH_REMOVALS);
    packet_put_bytes(reply, removals.bytes.items, removals.bytes.count);
    reply->failed |= removals.failed;
    packet_free(&removals);
    pool_destroy(options.pool);
    free(batch);
    return done;
}

static bool preview(const void *context, struct packet *errand, struct packet *reply,
                    struct error *error)
{
    (void)context;
    struct pool_reply whole = {0};
    const bool done = errand_work(NULL, errand, &whole, error);
    packet_put_packet(reply, &whole.packet);
    packet_free(&whole.packet);
    return done;
}

/* The check of --tolerance looks into inputs before any job has been given to its user's deputy. */
static bool mandate_for_preview(struct packet *packet, struct mandate *mandate, struct error *error)
{
    struct errand errand;
    packet->taken = 0;
    if (!errand_take(packet, &errand) || !errand.input)
        return fail(error, "a worker process received a damaged request");
    packet->taken = 0;
    return mandate_for_file(errand.input, false, mandate, error);
}

bool batch_work(void *context, struct packet *errand, struct pool_reply *reply, struct error *error)
{
    struct merge_worker *const worker = context;
    const uint64_t kind = packet_take_number(errand);
    if (kind != ERRAND_WHOLE_JOBS && !(kind == ERRAND_PREVIEW && worker->options->is_for_root)) {
        errand->taken = 0;
        return errand_work(NULL, errand, reply, error);
    }
    struct mandate mandate = {0};
    struct packet rest = {0};
    bool done = kind == ERRAND_PREVIEW ? mandate_for_preview(errand, &mandate, error)
                                       : mandate_take(errand, &mandate, error);
    packet_put_packet(&rest, &(struct packet){.bytes = {errand->bytes.items + errand->taken,
                                                        errand->bytes.count - errand->taken, 0}});
    errand_close_job_file();
    const enum deputy_outcome outcome =
        done ? deputy_run(&worker->deputy, &mandate, kind == ERRAND_PREVIEW ? preview : merge_batch,
                          worker->options, &rest, &reply->packet, error)
             : DEPUTY_FAILED;
    done = outcome == DEPUTY_DONE;
    if (!done)
        packet_reset(&reply->packet, 0, error);
    if (outcome == DEPUTY_REFUSED && kind == ERRAND_WHOLE_JOBS) {
        packet_put_number(&reply->packet, BATCH_REFUSED);
        packet_put_text(&reply->packet, error->message);
        done = true;
    }
    mandate_free(&mandate);
    packet_free(&rest);
    return done;
}
