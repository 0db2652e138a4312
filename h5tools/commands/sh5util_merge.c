#include "h5tools/base/memory.h"
#include "h5tools/base/progress.h"
#include "h5tools/commands/sh5util.h"
#include "h5tools/merge/fetch.h"
#include "h5tools/merge/merge.h"

#include <inttypes.h>

struct sh5util_job_path sh5util_job_path(uint32_t job)
{
    struct sh5util_job_path path;
    snprintf(path.text, sizeof path.text, "./%s", job_file_name(job).text);
    return path;
}

static void warn(void *progress, const char *line)
{
    progress_clear(progress);
    cli_say("%s", line);
}

static void show_progress(void *progress, uint64_t done, uint64_t total)
{
    progress_update(progress, done, total);
}

/*
 * An unreadable input gets only a warning, since a merge from inside a job can find the batch
 * step's file still open.
 */
static bool merge_files(const struct sh5util_request *request, const struct merge_job *job,
                        struct error *error)
{
    for (size_t i = 0; request->verbose && i < job->input_count; i++)
        cli_say("Found %s", job->inputs[i].path);
    struct progress progress = progress_start(stderr, "Merging");
    struct cluster cluster;
    cluster_read(&cluster);
    const struct merge_options options = {
        .cluster = &cluster,
        .storage = request->storage,
        .remove_inputs = !request->keep_inputs,
        .max_job_seconds = request->max_job_seconds,
        .pool = pool_create(0, errand_work, NULL, error),
        .listener = {.warn = warn, .progress = show_progress, .context = &progress}};
    struct merge_result result;
    const bool done = options.pool && merge_job(job, &options, &result, error);
    pool_destroy(options.pool);
    progress_clear(&progress);
    return done;
}

static bool merge_into(const struct sh5util_request *request, uint32_t job, const char *output,
                       struct error *error)
{
    struct job_selection steps = {allocate(request->jobs.count, sizeof *steps.choices, error), 0};
    if (!steps.choices)
        return false;
    for (size_t i = 0; i < request->jobs.count; i++)
        if (request->jobs.choices[i].job == job)
            steps.choices[steps.count++] = request->jobs.choices[i];
    const struct folder_search search = {
        .folder = request->folder, .user = request->user, .jobs = &steps};
    struct node_step_files found;
    bool done = node_step_files_find(&search, &found, error);
    free(steps.choices);
    if (!done)
        return false;
    const struct merge_job merge = {
        job, found.files, found.count, output,
        job_selection_takes_whole(&request->jobs, job) ? NULL : &request->jobs};

    bool has_fetched;
    if (!fetch_archived(&search, &merge, &request->storage, &has_fetched, error))
        done = false;
    else if (found.count > 0)
        done = merge_files(request, &merge, error);
    else if (has_fetched)
        cli_say("Job %" PRIu32 " was merged already, and has been copied from the archive", job);
    else if (request->user_exists)
        cli_say("No node-step files found for jobid %" PRIu32, job);
    else
        done = fail(error, "no such user '%s', and no files of job %" PRIu32 " under that name",
                    request->user, job);
    node_step_files_free(&found);
    return done;
}

bool sh5util_merge(const struct sh5util_request *request, uint32_t job, struct error *error)
{
    const struct sh5util_job_path usual = sh5util_job_path(job);
    const char *const output = request->output ? request->output : usual.text;
    cli_say("Merging node-step files into %s", output);
    return merge_into(request, job, output, error);
}
