#include "h5tools/commands/merge/request.h"

void merge_request_raise(struct merge_request *request, enum exit_status status)
{
    if (request->status != EXIT_FAILED && status != EXIT_DONE)
        request->status = status;
}

static void warn(void *context, const char *line)
{
    progress_clear(&((struct merge_request *)context)->progress);
    cli_say("%s", line);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    progress_update(&((struct merge_request *)context)->progress, done, total);
}

static void list_input(void *context, const char *input, const char *output, bool would_remove)
{
    (void)context;
    struct error line;
    error_set(&line, "%s -> %s%s", input, output, would_remove ? ", then removed" : "");
    puts(line.message);
}

static void warn_of_folder(void *context, const struct error *error)
{
    cli_say_left_out(NULL, error);
    merge_request_raise(context, EXIT_SOME_UNREADABLE);
}

static void start_listening(struct merge_request *request)
{
    request->progress = progress_start(stderr, "Merging");
    request->options.listener = (struct merge_listener){warn, show_progress, list_input, request};
}

static void conclude(struct merge_request *request, bool succeeded,
                     const struct merge_result *result, const struct error *error)
{
    progress_clear(&request->progress);
    if (!succeeded)
        merge_request_raise(request, cli_failed(error));
    else if (result->unreadable > 0)
        merge_request_raise(request, result->has_output || request->all ? EXIT_SOME_UNREADABLE
                                                                        : EXIT_FAILED);
}

/* False if the job's output is locked, and `may_postpone` lets that pass. */
static bool try_sweeping(struct merge_request *request, struct sweep_job job, bool may_postpone)
{
    struct error error;
    struct merge_result result = {0};
    start_listening(request);
    const bool merged =
        sweep_merge(job, request->output_folder, &request->options, &result, &error);
    if (result.is_busy && may_postpone)
        return false;
    conclude(request, merged, &result, &error);
    return true;
}

void merge_request_sweep_one(struct merge_request *request, struct sweep_job job)
{
    struct error error;
    struct node_step_files copy;
    if (try_sweeping(request, job, true) ||
        (sweep_job_copy(job, &copy, &error) && array_push(&request->postponed, copy, &error)))
        return;
    node_step_files_free(&copy);
    merge_request_raise(request, cli_failed(&error));
}

void merge_request_sweep_postponed(struct merge_request *request)
{
    while (request->postponed.count > 0) {
        const bool may_postpone = allowance_wait(&request->allowance);
        size_t still_locked = 0;
        for (size_t i = 0; i < request->postponed.count; i++) {
            struct node_step_files job = request->postponed.items[i];
            if (try_sweeping(request, (struct sweep_job){job.files, job.count}, may_postpone))
                node_step_files_free(&job);
            else
                request->postponed.items[still_locked++] = job;
        }
        request->postponed.count = still_locked;
    }
}

static void sweep(struct merge_request *request, const struct node_step_files *found,
                  sweep_dealer *deal)
{
    for (size_t first = 0; first < found->count;) {
        const struct sweep_job job = {found->files + first, node_step_files_run(found, first)};
        if (sweep_job_is_quiet(job, request->min_age))
            deal(request, job);
        first += job.count;
    }
    merge_request_sweep_postponed(request);
}

static void merge_one(struct merge_request *request, const struct node_step_files *found,
                      uint32_t id)
{
    const struct job_file_name usual = job_file_name(id);
    struct merge_job job = {.id = id, .output = request->output ? request->output : usual.text};
    job.steps = job_selection_takes_whole(&request->jobs, id) ? NULL : &request->jobs;
    for (size_t i = 0; i < found->count; i++)
        if (found->files[i].job == id && job.input_count++ == 0)
            job.inputs = &found->files[i];
    struct error error;
    struct merge_result result;
    start_listening(request);
    const bool merged = node_step_files_require_one_user(job.inputs, job.input_count, &error) &&
                        merge_job(&job, &request->options, &result, &error);
    conclude(request, merged, &result, &error);
}

void merge_request_run(struct merge_request *request, sweep_dealer *deal)
{
    const struct merge_options *const options = &request->options;
    if (request->all) {
        request->search.on_unreadable = warn_of_folder;
        request->search.context = request;
    }
    struct error error;
    struct node_step_files found;
    if (node_step_files_find(&request->search, &found, &error) &&
        merge_check_tolerance(&found, options, &error) &&
        (!request->all || options->dry_run || sweep_prepare(request->output_folder, &error))) {
        if (options->storage.tolerance && options->remove_inputs && found.count > 0)
            cli_say("--remove with --tolerance: the exact values %s discarded (%s)",
                    options->dry_run ? "would be" : "are being", options->storage.tolerance);
        if (request->all)
            sweep(request, &found, deal);
        for (size_t i = 0; i < request->jobs.count; i++)
            if (job_selection_is_first(&request->jobs, i))
                merge_one(request, &found, request->jobs.choices[i].job);
    } else {
        merge_request_raise(request, cli_failed(&error));
    }
    node_step_files_free(&found);
}
