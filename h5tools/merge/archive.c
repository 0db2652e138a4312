/*
 * Most jobs are tiny, and cost less to merge than a fork or a sync does. So each worker gets a
 * batch of whole jobs, merges them by itself, and syncs them together. That is the first pass.
 *
 * The second pass merges one job at a time in this process, with the workers sharing its nodes. It
 * takes the jobs that are so large that one worker would finish long after the rest, and whatever
 * the first pass could not settle: a job whose lock is held, a job that needs its user's reserve
 * (budget.h), and a batch whose worker died, so that a crash costs only the input that caused it.
 */
#include "h5tools/merge/archive.h"

#include "h5tools/base/name_list.h"
#include "h5tools/merge/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* Each job holds two descriptors and a lock until its batch is synced. */
#define MOST_BATCH_JOBS 64U
#define MOST_BATCH_BYTES (UINT64_C(32) << 20)
/* With several batches each, the workers finish at about the same time. */
#define LEAST_BATCHES_PER_WORKER 4U
/* One job's writer keeps up with about this many workers. */
#define MOST_WORKERS_PER_JOB 16U

/* One job's files from one user's folder. */
struct due_job {
    const struct node_step_file *files;
    size_t count;
    uint64_t bytes;
    bool is_batched, is_done;
};

struct archiving {
    const struct archive *archive;
    ARRAY(struct due_job) jobs;
    ARRAY(size_t) batch_starts; /* And the end of the last. */
    struct name_list users;     /* Whose folders are there. */
    uint64_t total_bytes, done_bytes;
};

/* A batch's reply is a list of these, each with the values named here. */
enum batch_record {
    BATCH_WARNING,  /* A line. */
    BATCH_JOB_DONE, /* The job's number, its `struct merge_result`, and its failure or NULL. */
    BATCH_REMOVALS, /* Those that are postponed. */
};

/* A new folder's name must outlast a power cut, like the files that will be in it. */
static bool sync_parent(int folder)
{
    const int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = parent < 0 || fsync(parent) == 0 || errno == EINVAL;
    if (parent >= 0)
        close(parent);
    return synced;
}

/* With a `model`, the folder is a user's: it takes the model's owner, and may not be a link. */
static bool make_folder(const char *path, const struct stat *model, struct error *error)
{
    const bool is_new = mkdir(path, model ? S_IRWXU : ACCESSPERMS) == 0;
    if (!is_new && errno != EEXIST)
        return fail_errno(error, "cannot create %s", path);
    struct stat status;
    if (model && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return fail(error, "cannot write in %s: it is a symbolic link", path);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (model ? O_NOFOLLOW : 0));
    bool made = folder >= 0;
    if (made && is_new && model)
        made = (geteuid() != 0 || fchown(folder, model->st_uid, model->st_gid) == 0) &&
               fchmod(folder, (model->st_mode & ACCESSPERMS) | S_IRWXU) == 0;
    made =
        (made && (!is_new || sync_parent(folder))) || fail_errno(error, "cannot write in %s", path);
    if (folder >= 0)
        close(folder);
    return made;
}

/* A new one is like the folder that holds the user's inputs. */
static bool make_user_folder(struct archiving *run, const struct node_step_file *input,
                             struct error *error)
{
    if (run->archive->options->dry_run || !*input->user ||
        name_list_contains(&run->users, input->user))
        return true;
    char *const source =
        format_text(error, "%.*s.", (int)(basename(input->path) - input->path), input->path);
    char *const path = format_text(error, "%s/%s", run->archive->folder, input->user);
    struct stat model;
    const bool made =
        source && path && (stat(source, &model) == 0 || fail_errno(error, "%s", source)) &&
        make_folder(path, &model, error) && name_list_insert(&run->users, input->user, error);
    free(source);
    free(path);
    return made;
}

static char *output_path(const char *folder, const struct node_step_file *input,
                         struct error *error)
{
    return format_text(error, "%s/%s%s%s", folder, input->user, *input->user ? "/" : "",
                       job_file_name(input->job).text);
}

/* The worker's side of the first pass. */

struct batch {
    size_t count;
    struct merge merges[MOST_BATCH_JOBS];
    struct node_step_files inputs[MOST_BATCH_JOBS];
    char *outputs[MOST_BATCH_JOBS];
    uint64_t numbers[MOST_BATCH_JOBS];
};

static void put_warning(void *reply, const char *line)
{
    packet_put_number(reply, BATCH_WARNING);
    packet_put_text(reply, line);
}

static bool needs_second_pass(const struct merge *merge)
{
    return merge->result.is_busy || merge->result.is_over_budget;
}

static bool begin_job(struct batch *batch, const char *folder, const struct merge_options *options,
                      struct packet *task, struct packet *reply, struct error *error)
{
    const size_t i = batch->count;
    struct node_step_files *const inputs = &batch->inputs[i];
    batch->numbers[i] = packet_take_number(task);
    const char *const user = packet_take_text(task);
    for (const char *path; (path = packet_take_text(task));)
        if (!node_step_files_add(inputs, path, user, error))
            return false;
    if (inputs->count == 0)
        return fail(error, "a worker's task is damaged");
    if (!(batch->outputs[i] = output_path(folder, inputs->files, error)))
        return false;
    struct merge *const merge = &batch->merges[batch->count++];
    const size_t before = reply->bytes.count;
    merge_begin(merge,
                &(struct merge_job){inputs->files->job, inputs->files, inputs->count,
                                    .output = batch->outputs[i]},
                options);
    task_close_job_file();
    /* The second pass starts afresh, and gives these warnings again. */
    if (needs_second_pass(merge)) {
        merge->has_failed = true;
        reply->bytes.count = before;
    }
    return true;
}

static bool take_accounting(struct packet *task, struct accounting *accounting, struct error *error)
{
    for (uint64_t jobs = packet_take_number(task); jobs > 0; jobs--)
        if (!accounting_take(task, accounting, error))
            return false;
    accounting_sort(accounting);
    return true;
}

static bool merge_batch(struct merge_options options, struct packet *task, struct packet *reply,
                        struct error *error)
{
    struct packet removals = {0};
    const char *const folder = packet_take_text(task);
    options.storage.codec = (enum storage_codec)packet_take_number(task);
    options.max_job_seconds = packet_take_number(task);
    options.postponed_removals = packet_take_number(task) ? &removals : NULL;
    options.listener = (struct merge_listener){put_warning, .context = reply};
    options.budget = NULL;
    struct accounting accounting = {0};
    options.accounting = &accounting;
    struct batch *const batch = allocate(1, sizeof *batch, error);
    if (!batch)
        return false;
    options.pool = NULL;
    bool done = take_accounting(task, &accounting, error) &&
                (options.pool = pool_create_inline(task_work, NULL, error));
    task_close_job_file();
    while (done && task->taken < task->bytes.count && batch->count < MOST_BATCH_JOBS)
        done = begin_job(batch, folder, &options, task, reply, error);
    merge_finish(batch->merges, batch->count);
    /* It may have merged into a backup, and the second pass counts its versions afresh. */
    task_close_job_file();
    for (size_t i = 0; i < batch->count; i++) {
        const struct merge *const merge = &batch->merges[i];
        if (needs_second_pass(merge))
            continue;
        packet_put_number(reply, BATCH_JOB_DONE);
        packet_put_number(reply, batch->numbers[i]);
        packet_put_bytes(reply, &merge->result, sizeof merge->result);
        packet_put_text(reply, merge->has_failed ? merge->error.message : NULL);
    }
    packet_put_number(reply, BATCH_REMOVALS);
    packet_put_bytes(reply, removals.bytes.items, removals.bytes.count);
    reply->failed |= removals.failed;
    for (size_t i = 0; i < MOST_BATCH_JOBS; i++) {
        node_step_files_free(&batch->inputs[i]);
        free(batch->outputs[i]);
    }
    packet_free(&removals);
    accounting_free(&accounting);
    pool_destroy(options.pool);
    free(batch);
    return done;
}

bool archive_work(void *context, struct packet *task, struct pool_reply *reply, struct error *error)
{
    if (packet_take_number(task) == TASK_WHOLE_JOBS)
        return merge_batch(*(const struct merge_options *)context, task, &reply->packet, error);
    task->taken = 0;
    return task_work(NULL, task, reply, error);
}

/* The caller's side. */

static void end_job(struct archiving *run, struct due_job *job, const struct merge_result *result,
                    const char *failure)
{
    const struct merge_listener *const listener = &run->archive->options->listener;
    job->is_done = true;
    run->archive->job_done(listener->context, result, failure);
    run->done_bytes += job->bytes;
    if (listener->progress)
        listener->progress(listener->context, run->done_bytes, run->total_bytes);
}

/* Another machine's site file may differ, so what came from ours goes into the task. */
static bool describe_batch(void *context, size_t index, struct packet *task)
{
    const struct archiving *const run = context;
    const struct merge_options *const options = run->archive->options;
    packet_put_number(task, TASK_WHOLE_JOBS);
    packet_put_text(task, run->archive->folder);
    packet_put_number(task, options->storage.codec);
    packet_put_number(task, options->max_job_seconds);
    packet_put_number(task, options->postponed_removals != NULL);
    const size_t first = run->batch_starts.items[index], end = run->batch_starts.items[index + 1];
    packet_put_number(task, end - first);
    for (size_t i = first; i < end; i++)
        accounting_put(task, options->accounting, run->jobs.items[i].files->job);
    for (size_t i = first; i < end; i++) {
        const struct due_job *const job = &run->jobs.items[i];
        if (!job->is_batched)
            continue;
        packet_put_number(task, i);
        packet_put_text(task, job->files->user);
        for (size_t file = 0; file < job->count; file++)
            packet_put_text(task, job->files[file].path);
        packet_put_text(task, NULL);
    }
    return true;
}

/* A job of which the reply says nothing, as after a crash, is left to the second pass. */
static bool take_batch(void *context, const struct pool_result *result, struct error *error)
{
    struct archiving *const run = context;
    const struct merge_options *const options = run->archive->options;
    struct packet *const reply = result->packet;
    while (!reply->failed && reply->taken < reply->bytes.count) {
        const uint64_t record = packet_take_number(reply);
        if (record == BATCH_WARNING) {
            merge_warn(options, "%s", packet_take_text(reply));
        } else if (record == BATCH_JOB_DONE) {
            struct due_job *const job = &run->jobs.items[packet_take_number(reply)];
            struct merge_result merged;
            if (packet_take_copy(reply, &merged, sizeof merged))
                end_job(run, job, &merged, packet_take_text(reply));
        } else if (options->postponed_removals) {
            packet_take_packet(reply, options->postponed_removals);
        } else {
            break;
        }
    }
    return !reply->failed || fail(error, "a worker's reply is damaged");
}

static const struct job_selection *chosen_steps(const struct archive *archive, uint32_t job)
{
    const struct job_selection *const selection = archive->selection;
    return selection && !job_selection_takes_whole(selection, job) ? selection : NULL;
}

static int compare_by_user(const void *left, const void *right)
{
    const struct node_step_file *const a = ((const struct due_job *)left)->files;
    const struct node_step_file *const b = ((const struct due_job *)right)->files;
    const int order = strcmp(a->user, b->user);
    return order ? order : (a->job > b->job) - (a->job < b->job);
}

static bool merge_in_batches(struct archiving *run, struct error *error)
{
    const struct merge_options *const options = run->archive->options;
    const size_t workers = pool_size(options->pool);
    const uint64_t batch_bytes =
        MIN(run->total_bytes / (LEAST_BATCHES_PER_WORKER * workers), MOST_BATCH_BYTES);
    if (options->dry_run || run->jobs.count == 0)
        return true;
    /* A batch of one user's jobs has only one folder to sync. */
    qsort(run->jobs.items, run->jobs.count, sizeof *run->jobs.items, compare_by_user);
    uint64_t bytes = 0;
    for (size_t i = 0, jobs = 0; i < run->jobs.count; i++) {
        struct due_job *const job = &run->jobs.items[i];
        const size_t sharers = MIN(MIN(workers, job->count), MOST_WORKERS_PER_JOB);
        struct error left_to_second_pass;
        job->is_batched = job->bytes * sharers < run->total_bytes &&
                          !chosen_steps(run->archive, job->files->job) &&
                          make_user_folder(run, job->files, &left_to_second_pass);
        if (!job->is_batched)
            continue;
        if (jobs == 0 && !array_push(&run->batch_starts, i, error))
            return false;
        bytes += job->bytes;
        if (++jobs == MOST_BATCH_JOBS || bytes >= batch_bytes)
            bytes = jobs = 0;
    }
    struct pool_tasks tasks = {run->batch_starts.count, describe_batch, take_batch, .context = run};
    return array_push(&run->batch_starts, run->jobs.count, error) &&
           pool_run(options->pool, &tasks, error);
}

/* Leaves the job undone if its output is locked, and `may_postpone` allows that. */
static void merge_alone(struct archiving *run, struct due_job *job, bool may_postpone)
{
    struct merge_options options = *run->archive->options;
    if (run->jobs.count > 1)
        options.listener.progress = NULL;
    struct error error;
    struct merge_result result = {0};
    const uint32_t id = job->files->job;
    char *const output = output_path(run->archive->folder, job->files, &error);
    const struct merge_job merge = {id, job->files, job->count, output,
                                    chosen_steps(run->archive, id)};
    const bool merged = output && make_user_folder(run, job->files, &error) &&
                        merge_job(&merge, &options, &result, &error);
    free(output);
    if (!(result.is_busy && may_postpone))
        end_job(run, job, &result, merged ? NULL : error.message);
}

static void merge_the_rest(struct archiving *run)
{
    for (bool may_postpone = true;; may_postpone = budget_wait(run->archive->options->budget)) {
        bool is_any_locked = false;
        for (size_t i = 0; i < run->jobs.count; i++) {
            struct due_job *const job = &run->jobs.items[i];
            if (!job->is_done)
                merge_alone(run, job, may_postpone);
            is_any_locked |= !job->is_done;
        }
        if (!is_any_locked)
            return;
    }
}

static bool list_due_jobs(struct archiving *run, const struct node_step_files *found,
                          struct error *error)
{
    const time_t now = time(NULL);
    const uint64_t min_age = run->archive->min_age;
    for (size_t first = 0; first < found->count;) {
        struct due_job job = {found->files + first, .count = node_step_files_run(found, first)};
        first += job.count;
        bool is_due = true;
        for (size_t i = 0; is_due && i < job.count; i++) {
            struct stat status;
            if (lstat(job.files[i].path, &status) != 0)
                continue;
            job.bytes += budget_stored_bytes(&status);
            is_due = min_age == 0 || difftime(now, status.st_mtime) >= (double)min_age;
        }
        if (is_due && !array_push(&run->jobs, job, error))
            return false;
        run->total_bytes += is_due ? job.bytes : 0;
    }
    return true;
}

bool archive_merge(const struct archive *archive, const struct node_step_files *found,
                   struct error *error)
{
    struct archiving run = {.archive = archive};
    const bool done = (archive->options->dry_run || make_folder(archive->folder, NULL, error)) &&
                      list_due_jobs(&run, found, error) && merge_in_batches(&run, error);
    if (done)
        merge_the_rest(&run);
    array_free(&run.jobs);
    array_free(&run.batch_starts);
    name_list_free(&run.users);
    return done;
}
