#include "h5tools/commands/merge/sweep.h"

#include "h5tools/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool sweep_job_copy(struct sweep_job job, struct node_step_files *copy, struct error *error)
{
    *copy = (struct node_step_files){.files = allocate(job.count, sizeof *job.files, error)};
    for (; copy->files && copy->count < job.count; copy->count++) {
        struct node_step_file file = job.files[copy->count];
        file.path = format_text(error, "%s%c%s%c%s", file.path, '\0', file.user, '\0', file.node);
        if (!file.path)
            return false;
        file.user = file.path + strlen(file.path) + 1;
        file.node = file.user + strlen(file.user) + 1;
        copy->files[copy->count] = file;
    }
    return copy->files != NULL;
}

bool sweep_job_is_quiet(struct sweep_job job, uint64_t seconds)
{
    const time_t now = time(NULL);
    for (size_t i = 0; seconds > 0 && i < job.count; i++) {
        struct stat status;
        if (lstat(job.files[i].path, &status) == 0 &&
            difftime(now, status.st_mtime) < (double)seconds)
            return false;
    }
    return true;
}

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

bool sweep_prepare(const char *folder, struct error *error)
{
    return make_folder(folder, NULL, error);
}

static bool make_user_folder(const char *path, const char *input, struct error *error)
{
    char *const source = format_text(error, "%.*s.", (int)(basename(input) - input), input);
    struct stat model;
    const bool made = source && (stat(source, &model) == 0 || fail_errno(error, "%s", source)) &&
                      make_folder(path, &model, error);
    free(source);
    return made;
}

bool sweep_merge(struct sweep_job job, const char *folder, const struct merge_options *options,
                 struct merge_result *result, struct error *error)
{
    const struct node_step_file *const first = job.files;
    char *const user_folder =
        format_text(error, "%s%s%s", folder, *first->user ? "/" : "", first->user);
    char *const output =
        user_folder ? format_text(error, "%s/%s", user_folder, job_file_name(first->job).text)
                    : NULL;
    const bool merged =
        output &&
        (options->dry_run || !*first->user || make_user_folder(user_folder, first->path, error)) &&
        merge_job(&(struct merge_job){first->job, job.files, job.count, output, NULL}, options,
                  result, error);
    free(user_folder);
    free(output);
    return merged;
}
