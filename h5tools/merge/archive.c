/*
 * Most jobs are tiny, and cost less to merge than a fork or a sync does. So each worker gets a
 * batch of whole jobs, merges them by itself, and syncs them together. That is the first pass.
 *
 * The second pass merges one job at a time in this process, with the workers sharing its nodes. It
 * takes the jobs that are so large that one worker would finish long after the rest, and whatever
 * the first pass could not settle: a job whose lock is held, a job that needs its user's reserve
 * (budget.h), and a batch whose worker died, so that a crash costs only the input that caused it.
 *
 * Root merges a user's job in neither pass itself. That job is always a batch for a deputy with the
 * user's ids, and in the second pass a batch of one, for which the deputy starts workers of its
 * own.
 */
#include "h5tools/merge/archive.h"

#include "h5tools/base/name_list.h"
#include "h5tools/merge/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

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
    char *output;
    /* Of its job file if a user owns one, and else of the first input that a user owns. */
    uid_t owner;
    gid_t group;
    bool is_batched, is_done;
};

struct archiving {
    const struct archive *archive;
    ARRAY(struct due_job) jobs;
    ARRAY(size_t) batch_starts; /* And the end of the last. */
    struct name_list users;     /* Whose folders are there. */
    uint64_t total_bytes, done_bytes;
    /* In the second pass, the batch is this one job. It may be left undone if its output is locked.
     */
    struct due_job *alone;
    bool may_postpone;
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
    /* A run that was killed, or met a full quota, leaves the folder just as mkdir() made it. */
    const bool is_unfinished =
        made && model &&
        (is_new || (geteuid() == 0 && model->st_uid != 0 && fstat(folder, &status) == 0 &&
                    status.st_uid == 0 && (status.st_mode & ACCESSPERMS) == S_IRWXU));
    if (is_unfinished)
        made = (geteuid() != 0 || fchown(folder, model->st_uid, model->st_gid) == 0) &&
               fchmod(folder, (model->st_mode & ACCESSPERMS) | S_IRWXU) == 0;
    made = (made && (!(is_new || is_unfinished) || sync_parent(folder))) ||
           fail_errno(error, "cannot write in %s", path);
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

static bool needs_deputy(const struct due_job *job)
{
    return mandate_is_needed(&(struct mandate){.user = job->owner});
}

static void end_job(struct archiving *run, struct due_job *job, const struct merge_result *result,
                    const char *failure)
{
    const struct merge_listener *const listener = &run->archive->options->listener;
    struct error ignored;
    budget_draw(run->archive->budget, job->owner, result->drawn_bytes, &ignored);
    if (result->is_busy && run->may_postpone)
        return;
    job->is_done = true;
    run->archive->job_done(listener->context, result, failure);
    run->done_bytes += job->bytes;
    if (listener->progress)
        listener->progress(listener->context, run->done_bytes, run->total_bytes);
}

static const struct job_selection *chosen_steps(const struct archive *archive, uint32_t job)
{
    const struct job_selection *const selection = archive->selection;
    return selection && !job_selection_takes_whole(selection, job) ? selection : NULL;
}

static struct merge_job merge_job_of(const struct archive *archive, const struct due_job *job)
{
    const uint32_t id = job->files->job;
    return (struct merge_job){id, job->files, job->count, job->output, chosen_steps(archive, id)};
}

struct job_range {
    struct due_job *first, *end;
};

static struct job_range jobs_of_batch(const struct archiving *run, size_t index)
{
    if (run->alone)
        return (struct job_range){run->alone, run->alone + 1};
    return (struct job_range){run->jobs.items + run->batch_starts.items[index],
                              run->jobs.items + run->batch_starts.items[index + 1]};
}

static bool is_in_batch(const struct archiving *run, const struct due_job *job)
{
    return !job->is_done && (run->alone || job->is_batched);
}

static bool add_to_mandate(const struct due_job *job, struct mandate *mandate, struct error *error)
{
    bool added = true;
    for (size_t i = 0; added && i <= job->count; i++) {
        const char *const path = i < job->count ? job->files[i].path : job->output;
        struct stat status = {.st_uid = job->owner};
        lstat(path, &status);
        /* A merge follows no link, so one gives no cause to withhold a right. */
        status.st_mode = S_IFREG;
        added = mandate_add_file(mandate, path, &status, error);
    }
    return added;
}

static bool describe_batch(void *context, size_t index, struct packet *task)
{
    const struct archiving *const run = context;
    const struct merge_options *const options = run->archive->options;
    const struct job_range jobs = jobs_of_batch(run, index);
    const bool is_delegated = needs_deputy(jobs.first);
    struct error error;
    struct mandate mandate = {jobs.first->owner, jobs.first->group, .writes = true};
    for (const struct due_job *job = jobs.first; is_delegated && job < jobs.end; job++)
        task->failed |= is_in_batch(run, job) && !add_to_mandate(job, &mandate, &error);
    const struct batch_settings settings = {
        options->storage.codec,
        options->max_job_seconds,
        *options->cluster,
        options->postponed_removals && !is_delegated,
        !run->alone                     ? 0
        : pool_is_remote(options->pool) ? 1
                                        : pool_size(options->pool),
        run->alone ? budget_reserve(run->archive->budget, run->alone->owner) : 0};
    batch_put_start(task, &mandate, &settings);
    mandate_free(&mandate);
    bool has_job = false;
    for (const struct due_job *job = jobs.first; job < jobs.end; job++)
        if (is_in_batch(run, job)) {
            const struct merge_job merge = merge_job_of(run->archive, job);
            batch_put_job(task, (uint64_t)(job - jobs.first), &merge, options->accounting);
            has_job = true;
        }
    return has_job;
}

static void take_job(struct archiving *run, struct job_range jobs, struct packet *reply)
{
    const uint64_t number = packet_take_number(reply);
    struct merge_result merged;
    packet_take_copy(reply, &merged, sizeof merged);
    const char *const failure = packet_take_text(reply);
    if (!reply->failed && number < (uint64_t)(jobs.end - jobs.first) && !jobs.first[number].is_done)
        end_job(run, jobs.first + number, &merged, failure);
}

static void take_listed(const struct merge_listener *listener, struct packet *reply)
{
    const char *const input = packet_take_text(reply);
    const char *const output = packet_take_text(reply);
    const bool would_remove = packet_take_number(reply);
    if (input && output && listener->would_merge)
        listener->would_merge(listener->context, input, output, would_remove);
}

/* One line stands for all of the user's jobs that are left. */
static void give_up_on_user(struct archiving *run, uid_t owner, const char *line)
{
    for (struct due_job *job = run->jobs.items; job < run->jobs.items + run->jobs.count; job++)
        if (job->owner == owner && !job->is_done) {
            end_job(run, job, &(struct merge_result){.is_refused = true}, line);
            line = NULL;
        }
}

/* A job of which the reply says nothing, as after a crash, is left to the second pass. */
static bool take_batch(void *context, const struct pool_result *result, struct error *error)
{
    struct archiving *const run = context;
    const struct merge_options *const options = run->archive->options;
    const struct job_range jobs = jobs_of_batch(run, result->index);
    struct packet *const reply = result->packet;
    while (!reply->failed && reply->taken < reply->bytes.count) {
        const uint64_t record = packet_take_number(reply);
        const char *const line =
            record == BATCH_WARNING || record == BATCH_REFUSED ? packet_take_text(reply) : NULL;
        if (line && record == BATCH_WARNING)
            merge_warn(options, "%s", line);
        else if (line)
            give_up_on_user(run, jobs.first->owner, line);
        else if (record == BATCH_WOULD_MERGE)
            take_listed(&options->listener, reply);
        else if (record == BATCH_JOB_DONE)
            take_job(run, jobs, reply);
        else if (record == BATCH_REMOVALS && options->postponed_removals &&
                 !needs_deputy(jobs.first))
            packet_take_packet(reply, options->postponed_removals);
        else
            break;
    }
    if (run->alone && !run->alone->is_done && (result->failure || !run->may_postpone)) {
        error_set(error, "%s and the job's other files: %s", run->alone->files->path,
                  result->failure ? result->failure : "a worker's reply is damaged");
        end_job(run, run->alone, &(struct merge_result){0}, error->message);
    }
    return true;
}

static int compare_by_user(const void *left, const void *right)
{
    const struct due_job *const a = left, *const b = right;
    int order = (a->owner > b->owner) - (a->owner < b->owner);
    order = order ? order : strcmp(a->files->user, b->files->user);
    order = order ? order : (a->group > b->group) - (a->group < b->group);
    return order ? order : (a->files->job > b->files->job) - (a->files->job < b->files->job);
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
    const struct due_job *last = NULL;
    for (size_t i = 0, jobs = 0; i < run->jobs.count; i++) {
        struct due_job *const job = &run->jobs.items[i];
        const size_t sharers = MIN(MIN(workers, job->count), MOST_WORKERS_PER_JOB);
        struct error left_to_second_pass;
        job->is_batched = job->bytes * sharers < run->total_bytes &&
                          !chosen_steps(run->archive, job->files->job) &&
                          make_user_folder(run, job->files, &left_to_second_pass);
        if (!job->is_batched)
            continue;
        if (last && (needs_deputy(job) || needs_deputy(last)) &&
            (job->owner != last->owner || job->group != last->group))
            bytes = jobs = 0;
        last = job;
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

static void merge_alone(struct archiving *run, struct due_job *job)
{
    struct merge_options options = *run->archive->options;
    if (run->jobs.count > 1)
        options.listener.progress = NULL;
    options.reserve = budget_reserve(run->archive->budget, job->owner);
    struct error error;
    struct merge_result result = {0};
    const struct merge_job merge = merge_job_of(run->archive, job);
    run->alone = job;
    struct pool_tasks batch = {1, describe_batch, take_batch, .context = run};
    const bool merged = make_user_folder(run, job->files, &error) &&
                        (needs_deputy(job) ? pool_run(options.pool, &batch, &error)
                                           : merge_job(&merge, &options, &result, &error));
    if (!merged || !needs_deputy(job))
        end_job(run, job, &result, merged ? NULL : error.message);
}

static void merge_the_rest(struct archiving *run)
{
    for (run->may_postpone = true;; run->may_postpone = budget_wait(run->archive->budget)) {
        bool is_any_locked = false;
        for (size_t i = 0; i < run->jobs.count; i++) {
            struct due_job *const job = &run->jobs.items[i];
            if (!job->is_done)
                merge_alone(run, job);
            is_any_locked |= !job->is_done;
        }
        if (!is_any_locked)
            return;
    }
}

static void note_owner(struct due_job *job, const struct stat *status)
{
    if (job->owner == 0 && S_ISREG(status->st_mode)) {
        job->owner = status->st_uid;
        job->group = status->st_gid;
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
        if (!(job.output = output_path(run->archive->folder, job.files, error)))
            return false;
        struct stat status;
        if (lstat(job.output, &status) == 0)
            note_owner(&job, &status);
        bool is_due = true;
        for (size_t i = 0; is_due && i < job.count; i++) {
            if (lstat(job.files[i].path, &status) != 0)
                continue;
            note_owner(&job, &status);
            job.bytes += stored_bytes(&status);
            is_due = min_age == 0 || difftime(now, status.st_mtime) >= (double)min_age;
        }
        if (!is_due || !array_push(&run->jobs, job, error)) {
            free(job.output);
            if (is_due)
                return false;
        }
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
    for (size_t i = 0; i < run.jobs.count; i++)
        free(run.jobs.items[i].output);
    array_free(&run.jobs);
    array_free(&run.batch_starts);
    name_list_free(&run.users);
    return done;
}
