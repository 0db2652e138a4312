/*
 * Only the calling thread takes on the user's rights, through its file-system ids. Slurm's own
 * seteuid() would reset them, but it comes from the thread that starts and ends the step: this one.
 */
#include "plugins/slurm/user_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

struct identity {
    uid_t user;
    gid_t group;
};

/* These calls return the id from before, and report no failure. */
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
static int open_folder_of(const char *path)
{
    char folder[PATH_MAX];
    const char *const slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
    return open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_named(int folder, const char *path, const struct stat *file)
{
    struct stat named;
    if (fstatat(folder, basename(path), &named, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = EPERM;
    return S_ISREG(named.st_mode) && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/* Slurm's file tells who the user is, unless someone else's was moved into the user's folder. */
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

    const struct identity before = act_as((struct identity){file.st_uid, file.st_gid});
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
