/*
 * The merge command: its options, its messages and its exit status. With --output-dir the jobs go
 * through archive.h; otherwise each is merged here, into the current folder or to -o.
 */
#include "h5tools/base/parse.h"
#include "h5tools/base/progress.h"
#include "h5tools/commands/accounting.h"
#include "h5tools/commands/storage_options.h"
#include "h5tools/merge/archive.h"
#include "h5tools/merge/batch.h"
#include "h5tools/merge/dry_run.h"
#include "h5tools/merge/fetch.h"
#include "h5tools/merge/metrics.h"
#include "h5tools/merge/removal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/*
 * The minimum age only saves work, and proves nothing: a running step can be quiet for days. Its
 * file is kept whatever its age.
 */
#define DEFAULT_MIN_AGE "1h"

/* The options that are checked together, once all have been read. */
struct typed {
    const char *jobs, *min_age;
    struct storage_options storage;
};

struct request {
    bool all;
    struct job_selection jobs;
    struct folder_search search;
    const char *output;
    size_t workers;
    struct site site;
    struct accounting_source sacct;
    struct archive archive;
    struct merge_options options;
    struct budget budget;
    struct cluster cluster;
    struct progress progress;
    const char *metrics_path;
    struct merge_metrics metrics;
    enum exit_status status; /* The worst so far. */
};

static void warn(void *context, const char *line)
{
    progress_clear(&((struct request *)context)->progress);
    cli_say("%s", line);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    progress_update(&((struct request *)context)->progress, done, total);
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
    cli_worsen(&((struct request *)context)->status, EXIT_SOME_UNREADABLE);
}

static void note_job(void *context, const struct merge_result *result, const char *failure)
{
    struct request *const request = context;
    metrics_count_job(&request->metrics, result, failure != NULL);
    if (failure) {
        warn(request, failure);
        cli_worsen(&request->status, EXIT_FAILED);
    } else if (result->unreadable > 0) {
        cli_worsen(&request->status,
                   result->has_output || request->all ? EXIT_SOME_UNREADABLE : EXIT_FAILED);
    }
}

/*
 * A job with no files is no error: most jobs are not profiled, and Slurm drains a node whose epilog
 * fails.
 */
static void note_job_without_inputs(struct request *request, uint32_t id)
{
    struct error ignored;
    struct listing archived = {0};
    struct job_choice job = {.job = id};
    const struct folder_search search = {request->archive.folder, request->search.user,
                                         .jobs = &(struct job_selection){&job, 1}};
    if (!listing_add_archived(&archived, &search, &ignored) || archived.files.count == 0)
        cli_say("found no node-step files of job %" PRIu32, id);
    listing_free(&archived);
}

static void merge_chosen_job(struct request *request, const struct node_step_files *found,
                             uint32_t id)
{
    const struct job_file_name usual = job_file_name(id);
    struct merge_job job = {.id = id, .output = request->output ? request->output : usual.text};
    job.steps = job_selection_takes_whole(&request->jobs, id) ? NULL : &request->jobs;
    for (size_t i = 0; i < found->count; i++)
        if (found->files[i].job == id && job.input_count++ == 0)
            job.inputs = &found->files[i];
    if (request->archive.folder) {
        if (job.input_count == 0)
            note_job_without_inputs(request, id);
        return;
    }
    struct error error;
    struct merge_result result = {0};
    request->progress = progress_start(stderr, "Merging");
    bool has_fetched;
    const bool merged =
        node_step_files_require_one_user(job.inputs, job.input_count, &error) &&
        (request->options.dry_run ||
         fetch_archived(&request->search, &job, &request->options.storage, &has_fetched, &error)) &&
        merge_job(&job, &request->options, &result, &error);
    progress_clear(&request->progress);
    note_job(request, &result, merged ? NULL : error.message);
}

static bool ask_accounting(struct request *request, const struct node_step_files *found,
                           struct error *error)
{
    request->options.accounting = &request->sacct.known;
    /*
     * An epilog uses accounting only if told to: it would keep its node busy while it waited, and
     * ask slurmdbd once for every job.
     */
    const bool is_epilog = !request->all && request->archive.folder && request->options.has_ended;
    if (is_epilog && !request->sacct.asks && !request->sacct.file)
        return true;
    if (!request->all)
        return accounting_load_selection(&request->sacct, &request->jobs, error);
    uint32_t *const ids = allocate(found->count, sizeof *ids, error);
    for (size_t i = 0; ids && i < found->count; i++)
        ids[i] = found->files[i].job;
    const bool asked = ids && accounting_load(&request->sacct, ids, found->count, error);
    free(ids);
    return asked;
}

static bool merge_jobs(struct request *request, struct error *error)
{
    const struct merge_options *const options = &request->options;
    struct node_step_files found;
    bool done = node_step_files_find(&request->search, &found, error) &&
                ask_accounting(request, &found, error) &&
                dry_run_check_tolerance(&found, options, error);
    if (done && options->storage.tolerance && options->remove_inputs && found.count > 0)
        cli_say("--remove with --tolerance: the exact values %s discarded (%s)",
                options->dry_run ? "would be" : "are being", options->storage.tolerance);
    if (done && options->storage.method == STORAGE_ZFP && found.count > 0)
        cli_say("--method zfp: zfp cannot code tables that hold integers, as Slurm's do, so they "
                "use --method grid");
    request->progress = progress_start(stderr, "Merging");
    done = done && (!request->archive.folder || archive_merge(&request->archive, &found, error));
    progress_clear(&request->progress);
    for (size_t i = 0; done && i < request->jobs.count; i++)
        if (job_selection_is_first(&request->jobs, i))
            merge_chosen_job(request, &found, request->jobs.choices[i].job);
    node_step_files_free(&found);
    return done;
}

/*
 * Under h5prof-mpi, inputs are removed only after closing the pool has shown that every rank is
 * still alive.
 */
static enum exit_status carry_out(struct request *request)
{
    struct error error;
    struct merge_options *const options = &request->options;
    struct packet removals = {0};
    options->listener = (struct merge_listener){warn, show_progress, list_input, request};
    struct merge_worker worker = {.options = options};
    cluster_read(&request->cluster);
    options->cluster = &request->cluster;
    /* From here on, neither root nor its workers open a file that a user owns. */
    if ((options->is_for_root && !mandate_assume(&(struct mandate){0}, &error)) ||
        !(options->pool = pool_create(request->workers, batch_work, &worker, &error)))
        return cli_failed(&error);
    if (pool_is_remote(options->pool))
        options->postponed_removals = &removals;
    if (!merge_jobs(request, &error))
        request->status = cli_failed(&error);
    pool_destroy(options->pool);
    if (!removal_finish(options, &request->budget, &request->metrics.saved_bytes))
        request->status = EXIT_FAILED;
    packet_free(&removals);
    return request->status;
}

static enum exit_status carry_out_with_metrics(struct request *request)
{
    struct error error;
    const enum exit_status status = carry_out(request);
    return !request->metrics_path ||
                   metrics_write(&request->metrics, &request->search, status == EXIT_DONE,
                                 request->metrics_path, &error)
               ? status
               : cli_failed(&error);
}

static bool check_all(struct request *request, const struct typed *typed, struct error *error)
{
    struct archive *const archive = &request->archive;
    if (typed->jobs || request->output)
        return fail(error, "--all cannot go with %s", typed->jobs ? "-j" : "-o; use --output-dir");
    if (request->metrics_path && request->options.dry_run)
        return fail(error, "--metrics cannot go with --dry-run");
    if (!archive->folder)
        archive->folder = request->site.archive;
    if (!*archive->folder)
        return fail(error, "--all needs --output-dir DIR, or ArchiveDir in " SITE_FILE);
    request->options.expects_running_steps = true;
    request->search.on_unreadable = warn_of_folder;
    request->search.context = request;
    return parse_duration(typed->min_age ? typed->min_age : DEFAULT_MIN_AGE, &archive->min_age,
                          error) ||
           fail_within(error, "--min-age");
}

static bool check_jobs(struct request *request, const struct typed *typed, struct error *error)
{
    if (!typed->jobs)
        return fail(error, "nothing to merge: give -j JOB, or --all");
    if (typed->min_age || request->metrics_path)
        return fail(error, "%s goes with --all", typed->min_age ? "--min-age" : "--metrics");
    if (request->archive.folder && (request->output || !*request->archive.folder))
        return fail(error, "--output-dir %s", request->output ? "cannot go with -o" : "is empty");
    request->archive.selection = request->search.jobs = &request->jobs;
    for (size_t i = 1; request->output && i < request->jobs.count; i++)
        if (job_selection_is_first(&request->jobs, i))
            return fail(error, "-o is for one job, not '%s'", typed->jobs);
    return true;
}

static bool check_options(struct request *request, const struct typed *typed, const char *operand,
                          struct error *error)
{
    struct merge_options *const options = &request->options;
    if (operand)
        return fail(error, "unexpected '%s': name jobs with -j, and their folder with -p", operand);
    if (!(request->all ? check_all : check_jobs)(request, typed, error))
        return false;
    if (request->archive.folder) {
        options->on_behalf = options->skips_finished_jobs = request->search.skip_links = true;
        options->is_for_root = geteuid() == 0;
        request->archive.budget = &request->budget;
    }
    options->max_job_seconds = request->site.max_job_seconds;
    return storage_options_choose(&typed->storage, &request->site, &options->storage, error);
}

static enum exit_status run(int argc, char **argv)
{
    struct request request = {.archive = {.options = &request.options, .job_done = note_job},
                              .sacct.say = cli_say};
    struct typed typed = {0};
    const struct cli_option options[] = {
        {'j', "jobs", "JOB[.STEP][,...]", "the jobs or steps to merge", AS_LIST(&typed.jobs)},
        {'p', "profile-dir", "DIR", "where their files are (default: Slurm's ProfileHDF5Dir)",
         AS_TEXT(&request.search.folder)},
        {0, "user", "USER", "look in this user's folder only", AS_TEXT(&request.search.user)},
        {'o', "output", "FILE", "for one job, in place of ./job_JOB.h5", AS_TEXT(&request.output)},
        {0, "remove", NULL, "remove each input once the job file is verified and synced",
         AS_FLAG(&request.options.remove_inputs)},
        {0, "ended", NULL, "declare the steps over, so that a file without samples counts as final",
         AS_FLAG(&request.options.has_ended)},
        ACCOUNTING_OPTIONS(&request.sacct),
        {0, "dry-run", NULL, "list what would be merged, and change nothing",
         AS_FLAG(&request.options.dry_run)},
        STORAGE_OPTIONS(&typed.storage),
        WORKERS_OPTION(&request.workers, "read and encode"),
        {0, "all", NULL, "merge every job that has been quiet for --min-age",
         AS_FLAG(&request.all)},
        {0, "output-dir", "DIR",
         "write DIR/USER/job_JOB.h5, owned like its inputs (default with --all: the site's "
         "ArchiveDir)",
         AS_TEXT(&request.archive.folder)},
        {0, "min-age", "TIME",
         "with --all: such as 90s, 30m, 12h or 7d (default: " DEFAULT_MIN_AGE ")",
         AS_TEXT(&typed.min_age)},
        {0, "metrics", "FILE", "with --all: write the run's figures there, for Prometheus",
         AS_TEXT(&request.metrics_path)},
        {0},
    };
    char usage[512];
    snprintf(usage, sizeof usage,
             "Usage: %.64s merge -j JOB[.STEP][,...] [OPTION...]\n"
             "  or:  %.64s merge --all [--output-dir DIR] [OPTION...]\n\n"
             "Merge a job's node-step files into one compressed job file, or add them to it.\n",
             program_invocation_short_name, program_invocation_short_name);
    enum exit_status status;
    if (!cli_parse(argc, argv, usage, options, &status))
        return status;
    struct error error;
    if (!site_read(&request.site, &error))
        return cli_failed(&error);
    status = typed.jobs ? accounting_select(&request.sacct, typed.jobs, &request.jobs) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = check_options(&request, &typed, argv[optind], &error)
                     ? carry_out_with_metrics(&request)
                     : cli_wrong_usage("%s", error.message);
    accounting_free(&request.sacct.known);
    job_selection_free(&request.jobs);
    budget_free(&request.budget);
    return status;
}

const struct command command_merge = {
    "merge", "merge a job's node-step files into one compressed job file", run};
