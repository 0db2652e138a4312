/*
 * Only the calling thread takes on the user's rights, through its file-system ids. Slurm's own
 * seteuid() would reset them, but it comes from the thread that starts and ends the step, and that
 * is either the caller or is waiting for it.
 */
#include "plugins/slurm/user_folder.h"

#include "plugins/slurm/site.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that holds only this much is the stub that a step leaves when it dies. */
#define HDF5_SUPERBLOCK_SIZE 96

/* These calls return the id from before, report no failure, and leave errno alone. */
static struct identity act_as(struct identity identity)
{
    const gid_t group = (gid_t)setfsgid(identity.group);
    return (struct identity){(uid_t)setfsuid(identity.user), group};
}

static bool acts_as(uid_t user)
{
    errno = EPERM;
    return (uid_t)setfsuid((uid_t)-1) == user;
}

/* This needs no right to the folder itself, which root lacks on a file system that squashes it. */
static int open_folder(const char *path)
{
    return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int open_folder_of(const char *path)
{
    char folder[PATH_MAX];
    const char *const slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
    return open_folder(folder);
}

static bool is_named(int folder, const char *path, const struct stat *file)
{
    struct stat named;
    if (fstatat(folder, basename(path), &named, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = EPERM;
    return S_ISREG(named.st_mode) && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/*
 * The owner of Slurm's file is the job's user, unless someone else's file was moved into the user's
 * folder.
 */
static bool suits_owner(int folder, uid_t owner)
{
    struct stat status;
    if (fstat(folder, &status) != 0)
        return false;
    errno = EPERM;
    return status.st_uid == owner || status.st_uid == 0;
}

bool user_folder_create(const struct slurm_file *beside, struct journal_place *place)
{
    struct stat file;
    if (fstat(beside->descriptor, &file) != 0)
        return false;
    place->folder = open_folder_of(beside->path);
    if (place->folder < 0)
        return false;

    place->owner = (struct identity){file.st_uid, file.st_gid};
    const struct identity before = act_as(place->owner);
    const bool is_safe = acts_as(file.st_uid) && suits_owner(place->folder, file.st_uid) &&
                         is_named(place->folder, beside->path, &file);
    place->file = is_safe ? openat(place->folder, place->name,
                                   O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC,
                                   file.st_mode & DEFFILEMODE)
                          : -1;
    const int cause = errno;
    act_as(before);
    if (place->file < 0)
        close(place->folder);
    errno = cause;
    return place->file >= 0;
}

bool user_folder_remove(const struct journal_place *place)
{
    const struct identity before = act_as(place->owner);
    const bool is_removed =
        acts_as(place->owner.user) && unlinkat(place->folder, place->name, 0) == 0;
    act_as(before);
    return is_removed;
}

bool user_folder_holds(const struct slurm_file *file)
{
    struct stat status;
    const int folder = fstat(file->descriptor, &status) == 0 ? open_folder_of(file->path) : -1;
    if (folder < 0)
        return false;
    const struct identity before = act_as((struct identity){status.st_uid, status.st_gid});
    const bool holds = is_named(folder, file->path, &status);
    act_as(before);
    close(folder);
    return holds;
}

/* Slurm's names are "JOB_STEP_NODE.h5", and only the node's part can hold another underscore. */
static bool is_slurms_name(const char *name, const char *job, const char *node)
{
    const char *const after_job = name + strcspn(name, "_");
    const char *const after_step = *after_job ? strchr(after_job + 1, '_') : NULL;
    return after_step && name + strlen(job) == after_job && strncmp(name, job, strlen(job)) == 0 &&
           strncmp(after_step + 1, node, strlen(node)) == 0 &&
           strcmp(after_step + 1 + strlen(node), ".h5") == 0;
}

/* Slurm 22.05 may run a prolog late, when a step has begun and HDF5 has locked its file. */
static bool is_being_written(int folder, const char *name)
{
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool is_locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    return is_locked;
}

/* Only this node makes names for its files, so a name that was seen to be free stays free. */
static bool set_aside(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    if (!S_ISREG(status.st_mode) || status.st_size <= HDF5_SUPERBLOCK_SIZE ||
        is_being_written(folder, name))
        return true;
    char new_name[PATH_MAX];
    unsigned number = 0;
    do
        snprintf(new_name, sizeof new_name, EARLIER_RUN_PREFIX "%u.%s", ++number, name);
    while (fstatat(folder, new_name, &status, AT_SYMLINK_NOFOLLOW) == 0);
    /* A merge may have removed the file meanwhile. */
    return errno == ENOENT && (renameat(folder, name, folder, new_name) == 0 || errno == ENOENT);
}

static bool set_all_aside(int folder, const char *job, const char *node)
{
    const int readable = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *const entries = readable >= 0 ? fdopendir(readable) : NULL;
    if (!entries)
        return false;
    int cause = 0;
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));)
        if (is_slurms_name(entry->d_name, job, node) && !set_aside(folder, entry->d_name))
            cause = errno;
    cause = cause ? cause : errno;
    closedir(entries);
    errno = cause;
    return cause == 0;
}

bool user_folder_set_aside(const char *path, struct identity user, const char *job,
                           const char *node)
{
    const int folder = open_folder(path);
    if (folder < 0)
        return errno == ENOENT; /* None of this user's jobs has been profiled. */
    const struct identity before = act_as(user);
    const bool is_done = acts_as(user.user) && set_all_aside(folder, job, node);
    act_as(before);
    close(folder);
    return is_done;
}
