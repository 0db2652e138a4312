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
    struct name_list users;     /* Those whose folders in the archive exist by now. */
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
    /* A merge that was killed, or met a full quota, leaves the folder just as mkdir() made it. */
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

/* A new folder gets the owner and mode of the one that holds the user's inputs. */
static bool make_user_folder(struct archiving *archiving, const struct node_step_file *input,
                             struct error *error)
{
    if (archiving->archive->options->dry_run || !*input->user ||
        name_list_contains(&archiving->users, input->user))
        return true;
    char *const source =
        format_text(error, "%.*s.", (int)(basename(input->path) - input->path), input->path);
    char *const path = format_text(error, "%s/%s", archiving->archive->folder, input->user);
    struct stat model;
    const bool made =
        source && path && (stat(source, &model) == 0 || fail_errno(error, "%s", source)) &&
        make_folder(path, &model, error) && name_list_insert(&archiving->users, input->user, error);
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

static void end_job(struct archiving *archiving, struct due_job *job,
                    const struct merge_result *result, const char *failure)
{
    const struct merge_listener *const listener = &archiving->archive->options->listener;
    struct error ignored;
    budget_draw(archiving->archive->budget, job->owner, result->drawn_bytes, &ignored);
    if (result->is_busy && archiving->may_postpone)
        return;
    job->is_done = true;
    archiving->archive->job_done(listener->context, result, failure);
    archiving->done_bytes += job->bytes;
    if (listener->progress)
        listener->progress(listener->context, archiving->done_bytes, archiving->total_bytes);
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

static struct job_range jobs_of_batch(const struct archiving *archiving, size_t index)
{
    if (archiving->alone)
        return (struct job_range){archiving->alone, archiving->alone + 1};
    return (struct job_range){archiving->jobs.items + archiving->batch_starts.items[index],
                              archiving->jobs.items + archiving->batch_starts.items[index + 1]};
}

static bool is_in_batch(const struct archiving *archiving, const struct due_job *job)
{
    return !job->is_done && (archiving->alone || job->is_batched);
}

static bool add_to_mandate(const struct due_job *job, struct mandate *mandate, struct error *error)
{
    bool added = true;
    for (size_t i = 0; added && i <= job->count; i++) {
        const char *const path = i < job->count ? job->files[i].path : job->output;
        struct stat status = {.st_uid = job->owner};
        lstat(path, &status);
        /*
         * The merge follows no link, so a link here is no reason to drop the deputy's capability.
         */
        status.st_mode = S_IFREG;
        added = mandate_add_file(mandate, path, &status, error);
    }
    return added;
}

static bool describe_batch(void *context, size_t index, struct packet *errand)
{
    const struct archiving *const archiving = context;
    const struct merge_options *const options = archiving->archive->options;
    const struct job_range jobs = jobs_of_batch(archiving, index);
    const bool is_delegated = needs_deputy(jobs.first);
    struct error error;
    struct mandate mandate = {jobs.first->owner, jobs.first->group, .writes = true};
    for (const struct due_job *job = jobs.first; is_delegated && job < jobs.end; job++)
        errand->failed |= is_in_batch(archiving, job) && !add_to_mandate(job, &mandate, &error);
    const struct batch_settings settings = {
        options->storage.codec,
        options->max_job_seconds,
        *options->cluster,
        options->postponed_removals && !is_delegated,
        !archiving->alone               ? 0
        : pool_is_remote(options->pool) ? 1
                                        : pool_size(options->pool),
        archiving->alone ? budget_reserve(archiving->archive->budget, archiving->alone->owner) : 0};
    batch_put_start(errand, &mandate, &settings);
    mandate_free(&mandate);
    bool has_job = false;
    for (const struct due_job *job = jobs.first; job < jobs.end; job++)
        if (is_in_batch(archiving, job)) {
            const struct merge_job merge = merge_job_of(archiving->archive, job);
            batch_put_job(errand, (uint64_t)(job - jobs.first), &merge, options->accounting);
            has_job = true;
        }
    return has_job;
}

static void take_job(struct archiving *archiving, struct job_range jobs, struct packet *reply)
{
    const uint64_t number = packet_take_number(reply);
    struct merge_result merged;
    packet_take_copy(reply, &merged, sizeof merged);
    const char *const failure = packet_take_text(reply);
    if (!reply->failed && number < (uint64_t)(jobs.end - jobs.first) && !jobs.first[number].is_done)
        end_job(archiving, jobs.first + number, &merged, failure);
}

static void take_listed(const struct merge_listener *listener, struct packet *reply)
{
    const char *const input = packet_take_text(reply);
    const char *const output = packet_take_text(reply);
    const bool would_remove = packet_take_number(reply);
    if (input && output && listener->would_merge)
        listener->would_merge(listener->context, input, output, would_remove);
}

/* Reports all of the user's remaining jobs in one line. */
static void give_up_on_user(struct archiving *archiving, uid_t owner, const char *line)
{
    for (struct due_job *job = archiving->jobs.items;
         job < archiving->jobs.items + archiving->jobs.count; job++)
        if (job->owner == owner && !job->is_done) {
            end_job(archiving, job, &(struct merge_result){.is_refused = true}, line);
            line = NULL;
        }
}

/* A job of which the reply says nothing, as after a crash, is left to the second pass. */
static bool take_batch(void *context, const struct pool_result *result, struct error *error)
{
    struct archiving *const archiving = context;
    const struct merge_options *const options = archiving->archive->options;
    const struct job_range jobs = jobs_of_batch(archiving, result->index);
    struct packet *const reply = result->packet;
    while (!reply->failed && reply->taken < reply->bytes.count) {
        const uint64_t message = packet_take_number(reply);
        const char *const line =
            message == BATCH_WARNING || message == BATCH_REFUSED ? packet_take_text(reply) : NULL;
        if (line && message == BATCH_WARNING)
            merge_warn(options, "%s", line);
        else if (line)
            give_up_on_user(archiving, jobs.first->owner, line);
        else if (message == BATCH_WOULD_MERGE)
            take_listed(&options->listener, reply);
        else if (message == BATCH_JOB_DONE)
            take_job(archiving, jobs, reply);
        else if (message == BATCH_REMOVALS && options->postponed_removals &&
                 !needs_deputy(jobs.first))
            packet_take_packet(reply, options->postponed_removals);
        else
            break;
    }
    if (archiving->alone && !archiving->alone->is_done &&
        (result->failure || !archiving->may_postpone)) {
        error_set(error, "%s and the job's other files: %s", archiving->alone->files->path,
                  result->failure ? result->failure : "a worker process sent a damaged reply");
        end_job(archiving, archiving->alone, &(struct merge_result){0}, error->message);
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

static bool merge_in_batches(struct archiving *archiving, struct error *error)
{
    const struct merge_options *const options = archiving->archive->options;
    const size_t workers = pool_size(options->pool);
    const uint64_t batch_bytes =
        MIN(archiving->total_bytes / (LEAST_BATCHES_PER_WORKER * workers), MOST_BATCH_BYTES);
    if (options->dry_run || archiving->jobs.count == 0)
        return true;
    /* A batch of one user's jobs has only one folder to sync. */
    qsort(archiving->jobs.items, archiving->jobs.count, sizeof *archiving->jobs.items,
          compare_by_user);
    uint64_t bytes = 0;
    const struct due_job *last = NULL;
    for (size_t i = 0, jobs = 0; i < archiving->jobs.count; i++) {
        struct due_job *const job = &archiving->jobs.items[i];
        const size_t sharers = MIN(MIN(workers, job->count), MOST_WORKERS_PER_JOB);
        struct error left_to_second_pass;
        job->is_batched = job->bytes * sharers < archiving->total_bytes &&
                          !chosen_steps(archiving->archive, job->files->job) &&
                          make_user_folder(archiving, job->files, &left_to_second_pass);
        if (!job->is_batched)
            continue;
        if (last && (needs_deputy(job) || needs_deputy(last)) &&
            (job->owner != last->owner || job->group != last->group))
            bytes = jobs = 0;
        last = job;
        if (jobs == 0 && !array_push(&archiving->batch_starts, i, error))
            return false;
        bytes += job->bytes;
        if (++jobs == MOST_BATCH_JOBS || bytes >= batch_bytes)
            bytes = jobs = 0;
    }
    struct pool_errands errands = {archiving->batch_starts.count, describe_batch, take_batch,
                                   .context = archiving};
    return array_push(&archiving->batch_starts, archiving->jobs.count, error) &&
           pool_run(options->pool, &errands, error);
}

static void merge_alone(struct archiving *archiving, struct due_job *job)
{
    struct merge_options options = *archiving->archive->options;
    if (archiving->jobs.count > 1)
        options.listener.progress = NULL;
    options.reserve = budget_reserve(archiving->archive->budget, job->owner);
    struct error error;
    struct merge_result result = {0};
    const struct merge_job merge = merge_job_of(archiving->archive, job);
    archiving->alone = job;
    struct pool_errands batch = {1, describe_batch, take_batch, .context = archiving};
    const bool merged = make_user_folder(archiving, job->files, &error) &&
                        (needs_deputy(job) ? pool_run(options.pool, &batch, &error)
                                           : merge_job(&merge, &options, &result, &error));
    if (!merged || !needs_deputy(job))
        end_job(archiving, job, &result, merged ? NULL : error.message);
}

static void merge_the_rest(struct archiving *archiving)
{
    for (archiving->may_postpone = true;;
         archiving->may_postpone = budget_wait(archiving->archive->budget)) {
        bool is_any_locked = false;
        for (size_t i = 0; i < archiving->jobs.count; i++) {
            struct due_job *const job = &archiving->jobs.items[i];
            if (!job->is_done)
                merge_alone(archiving, job);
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

static bool list_due_jobs(struct archiving *archiving, const struct node_step_files *found,
                          struct error *error)
{
    const time_t now = time(NULL);
    const uint64_t min_age = archiving->archive->min_age;
    for (size_t first = 0; first < found->count;) {
        struct due_job job = {found->files + first, .count = node_step_files_run(found, first)};
        first += job.count;
        if (!(job.output = output_path(archiving->archive->folder, job.files, error)))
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
        if (!is_due || !array_push(&archiving->jobs, job, error)) {
            free(job.output);
            if (is_due)
                return false;
        }
        archiving->total_bytes += is_due ? job.bytes : 0;
    }
    return true;
}

bool archive_merge(const struct archive *archive, const struct node_step_files *found,
                   struct error *error)
{
    struct archiving archiving = {.archive = archive};
    const bool done = (archive->options->dry_run || make_folder(archive->folder, NULL, error)) &&
                      list_due_jobs(&archiving, found, error) &&
                      merge_in_batches(&archiving, error);
    if (done)
        merge_the_rest(&archiving);
    for (size_t i = 0; i < archiving.jobs.count; i++)
        free(archiving.jobs.items[i].output);
    array_free(&archiving.jobs);
    array_free(&archiving.batch_starts);
    name_list_free(&archiving.users);
    return done;
}
