#include "h5tools/base/destination.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/writers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

struct file_stamp file_stamp_of(const struct stat *status)
{
    return (struct file_stamp){status->st_dev, status->st_ino, status->st_size, status->st_mtim};
}

bool file_stamp_matches(const struct file_stamp *stamp, const struct stat *status)
{
    return status->st_dev == stamp->device && status->st_ino == stamp->inode &&
           status->st_size == stamp->size && status->st_mtim.tv_sec == stamp->modified.tv_sec &&
           status->st_mtim.tv_nsec == stamp->modified.tv_nsec;
}

static bool cannot_write(const struct destination *destination, struct error *error)
{
    return fail_errno(error, "cannot write %s", destination->name);
}

static int folder_bytes(const struct destination *destination)
{
    return (int)(basename(destination->target) - destination->target);
}

/* Named by a hash, since the target's own name may be as long as a name can be. */
static char *helper_path(const struct destination *destination, uint64_t seed, const char *suffix,
                         struct error *error)
{
    const char *const name = basename(destination->target);
    return format_text(error, "%.*s.h5prof-%016jx.%s", folder_bytes(destination),
                       destination->target,
                       (uintmax_t)XXH3_64bits_withSeed(name, strlen(name), seed), suffix);
}

static bool look_at_old_file(struct destination *destination, struct error *error)
{
    destination->has_old = false;
    if (lstat(destination->target, &destination->old) != 0) {
        destination->old = (struct stat){0};
        return errno == ENOENT || cannot_write(destination, error);
    }
    const mode_t mode = destination->old.st_mode;
    if (!S_ISREG(mode))
        return fail(error, "cannot write %s: %s", destination->name,
                    S_ISLNK(mode) && destination->on_behalf ? "it is a symbolic link"
                                                            : "not a regular file");
    destination->has_old = destination->old.st_size > 0;
    return destination->may_be_read_only || euidaccess(destination->target, R_OK | W_OK) == 0 ||
           cannot_write(destination, error);
}

bool destination_open(struct destination *destination, const char *path, bool on_behalf,
                      struct error *error)
{
    *destination =
        (struct destination){.name = path, .on_behalf = on_behalf, .lock_descriptor = -1};
    if (!*path)
        return fail(error, "the output's name is empty");
    /* HDF5 cannot stream, even where a regular file lies behind standard output. */
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return fail(error, "cannot write %s: not a regular file", path);
    destination->target = output_target(path, !on_behalf, error);
    return destination->target && look_at_old_file(destination, error);
}

bool destination_open_in_place(struct destination *destination, const char *name, const char *path,
                               struct error *error)
{
    *destination = (struct destination){path, copy_text(name, error), .on_behalf = true,
                                        .may_be_read_only = true, .lock_descriptor = -1};
    return destination->target && look_at_old_file(destination, error);
}

bool destination_is(const struct destination *destination, const struct stat *status)
{
    return S_ISREG(destination->old.st_mode) && destination->old.st_dev == status->st_dev &&
           destination->old.st_ino == status->st_ino;
}

static int open_lock_file(const char *path)
{
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const int descriptor = open(path, O_RDWR | O_CREAT | flags, DEFFILEMODE);
    if (descriptor >= 0 || errno != EACCES)
        return descriptor;
    /*
     * A lock file that another user created can be opened only for reading, which is enough to lock
     * it.
     */
    const int read_only = open(path, O_RDONLY | flags);
    errno = EACCES;
    return read_only;
}

/*
 * The holder removes the lock file before it unlocks it, so a process that waited on that file must
 * try again with a new one.
 */
static bool take_lock(struct destination *destination, const char *path, struct error *error)
{
    while (!destination->is_locked) {
        if (destination->lock_descriptor >= 0)
            close(destination->lock_descriptor);
        const int descriptor = destination->lock_descriptor = open_lock_file(path);
        if (descriptor < 0)
            return cannot_write(destination, error);
        const int operation = LOCK_EX | (destination->on_behalf ? LOCK_NB : 0);
        if (TEMP_FAILURE_RETRY(flock(descriptor, operation)) != 0) {
            destination->is_busy = errno == EWOULDBLOCK;
            return !destination->is_busy ||
                   fail(error, "cannot write %s: another program holds its lock",
                        destination->name);
        }
        struct stat held, named;
        destination->is_locked = fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 &&
                                 held.st_dev == named.st_dev && held.st_ino == named.st_ino;
    }
    return true;
}

bool destination_lock(struct destination *destination, struct error *error)
{
    char *const path = helper_path(destination, 0, "lock", error);
    if (!path || !take_lock(destination, path, error)) {
        free(path);
        return false;
    }
    destination->lock.temporary = path;
    output_watch(&destination->lock);
    char *const left_over =
        destination->is_locked ? helper_path(destination, 0, "tmp", error) : NULL;
    if (left_over)
        unlink(left_over);
    free(left_over);
    return look_at_old_file(destination, error);
}

bool destination_create(struct destination *destination, bool is_private, struct error *error)
{
    struct output *const file = &destination->file;
    uint64_t seed = 0;
    if (!destination->is_locked && getrandom(&seed, sizeof seed, 0) < 0)
        return cannot_write(destination, error);
    if (!(file->name = copy_text(destination->name, error)) ||
        !(file->target = copy_text(destination->target, error)) ||
        !(file->temporary = helper_path(destination, seed, "tmp", error)))
        return false;
    output_watch(file);
    const int descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (descriptor < 0 || !(file->stream = fdopen(descriptor, "w")))
        return cannot_write(destination, error);
    destination->alias = descriptor_path(descriptor);
    destination->path_for_hdf5 =
        destination->on_behalf || geteuid() == 0 ? destination->alias.text : file->temporary;
    return true;
}

/*
 * Prefer a hard link, with which the target's name never goes missing. Not every file system has
 * them, so fall back on renaming.
 */
static int add_name(const struct destination *destination, const char *name)
{
    struct stat taken;
    if (lstat(name, &taken) == 0) {
        errno = EEXIST;
        return destination_is(destination, &taken) ? 0 : -1;
    }
    if (errno != ENOENT)
        return -1;
    if (link(destination->target, name) == 0)
        return 0;
    return errno == EEXIST ? -1 : rename(destination->target, name);
}

char *backup_name(const char *path, unsigned number, struct error *error)
{
    const char *const suffix = strrchr(path, '.');
    const size_t stem =
        suffix && strcmp(suffix, ".h5") == 0 ? (size_t)(suffix - path) : strlen(path);
    return format_text(error, "%.*s.bak%u.h5", (int)stem, path, number);
}

bool destination_back_up(struct destination *destination, char **backup, struct error *error)
{
    for (unsigned number = 1;; number++) {
        *backup = backup_name(destination->target, number, error);
        if (!*backup || add_name(destination, *backup) == 0)
            return *backup != NULL;
        if (errno != EEXIST)
            return fail_errno(error, "cannot keep %s as %s", destination->name, *backup);
        free(*backup);
    }
}

/*
 * Our lock does not stop other programs, nor merges on other machines where locks are local. So
 * check again just before the rename.
 */
static bool require_no_other_writer(const struct destination *destination, struct error *error)
{
    const struct file_stamp old = file_stamp_of(&destination->old);
    struct stat written, named, now;
    const bool has_target = lstat(destination->target, &now) == 0;
    if ((!has_target && errno != ENOENT) || fstat(fileno(destination->file.stream), &written) != 0)
        return cannot_write(destination, error);
    /* The other program would go on writing to a file that has lost its name. */
    if (destination->has_old && path_has_writer(destination->target, false))
        return fail_as(ERROR_BUSY, error,
                       "cannot write %s: another program has it open for writing",
                       destination->name);
    const bool is_as_read = !has_target || file_stamp_matches(&old, &now);
    return (is_as_read && lstat(destination->file.temporary, &named) == 0 &&
            named.st_ino == written.st_ino) ||
           fail(error, "cannot write %s: another program wrote it meanwhile; try again",
                destination->name);
}

bool destination_sync_folder(const struct destination *destination, struct error *error)
{
    char *const path = format_text(error, "%.*s.", folder_bytes(destination), destination->target);
    if (!path)
        return false;
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool synced = folder < 0 || fsync(folder) == 0 || errno == EINVAL ||
                        fail_errno(error, "cannot sync the folder of %s", destination->name);
    if (folder >= 0)
        close(folder);
    free(path);
    return synced;
}

bool destination_shares_folder(const struct destination *one, const struct destination *other)
{
    return folder_bytes(one) == folder_bytes(other) &&
           memcmp(one->target, other->target, (size_t)folder_bytes(one)) == 0;
}

void destination_start_sync(const struct destination *destination)
{
    (void)sync_file_range(fileno(destination->file.stream), 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool destination_sync(struct destination *destination, struct error *error)
{
    struct output *const file = &destination->file;
    file->skips_sync = true;
    return (fflush(file->stream) == 0 && fsync(fileno(file->stream)) == 0) ||
           cannot_write(destination, error);
}

bool destination_rename(struct destination *destination, struct error *error)
{
    return require_no_other_writer(destination, error) && output_commit(&destination->file, error);
}

void destination_close(struct destination *destination)
{
    output_abandon(&destination->file);
    output_abandon(&destination->lock);
    if (destination->lock_descriptor >= 0)
        close(destination->lock_descriptor);
    free(destination->target);
    *destination = (struct destination){.lock_descriptor = -1};
}
