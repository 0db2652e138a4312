/*
 * Root works here in folders that users own, and any of them may become a link at any moment. So
 * the path is walked once, a folder at a time, and all that follows uses names within the last.
 */
#include "h5tools/archive/in_place.h"

#include "h5tools/base/mandate.h"
#include "h5tools/base/permissions.h"
#include "h5tools/base/writers.h"
#include "h5tools/hdf5/compare.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/inspection.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* As Linux has it. */
#define MOST_LINKS 40U

/* Makes the first `length` bytes of `path` the current folder. The error does not name `path`. */
static bool enter_folder(const char *path, size_t length, unsigned *links, struct error *error)
{
    bool entered = length == 0 || *path != '/' || chdir("/") == 0 || fail_errno(error, "/");
    for (size_t at = 0, size; entered && at < length; at += size + 1) {
        char name[NAME_MAX + 2], target[PATH_MAX];
        size = strcspn(path + at, "/");
        if (size == 0)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)size, path + at);
        struct stat status;
        const int entry = open(name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry < 0 || fstat(entry, &status) != 0) {
            entered = fail_errno(error, "cannot enter '%s'", name);
        } else if (!S_ISLNK(status.st_mode)) {
            entered = fchdir(entry) == 0 || fail_errno(error, "cannot enter '%s'", name);
        } else if (mandate_is_guarding() && status.st_uid != 0) {
            entered = fail(error, "'%s' is another user's symbolic link", name);
        } else {
            const ssize_t got = readlinkat(entry, "", target, sizeof target - 1);
            target[got > 0 ? got : 0] = '\0';
            entered = got > 0 && ++*links <= MOST_LINKS
                          ? enter_folder(target, (size_t)got, links, error)
                          : fail(error, "cannot follow the symbolic link '%s'", name);
        }
        if (entry >= 0)
            close(entry);
    }
    return entered;
}

/* Call go_back() with `*home` whether or not this succeeds. */
static bool go_to(const char *path, size_t length, int *home, struct error *error)
{
    /* With no way back, as from a folder that only root may enter, only absolute paths work. */
    static bool is_home_lost;
    unsigned links = 0;
    *home = is_home_lost ? -1 : open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    is_home_lost = *home < 0;
    if (is_home_lost && *path != '/')
        return fail(error, "%s: cannot open the current folder", path);
    return enter_folder(path, length, &links, error) || fail_within(error, "%s", path);
}

/* From any other folder, the next relative path would name the wrong file. */
static void go_back(int home)
{
    if (home >= 0 && (fchdir(home) != 0 || close(home) != 0))
        abort();
}

bool in_place_admit(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return true;
    int home;
    const bool entered = go_to(path, strlen(path), &home, error);
    go_back(home);
    return entered;
}

struct replacement {
    const struct repack_request *request;
    const char *path, *name;
    struct destination destination;
    struct copier copier;
    int original;
    struct stat status; /* The original's, from before it was read. */
    struct repack_sizes *sizes;
};

/*
 * permissions_copy() handles access control lists. The other attributes here describe where and how
 * the old bytes are stored.
 */
static bool stays_with_old_file(const char *attribute)
{
    static const char *const prefixes[] = {"system.", "lustre.", "security.ima", "security.evm"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(attribute, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool copy_extended_attributes(int original, int copy, struct error *error)
{
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX], present[XATTR_SIZE_MAX];
    const ssize_t length = flistxattr(original, names, sizeof names);
    if (length < 0)
        return errno == ENOTSUP || fail_errno(error, "cannot list its extended attributes");
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        if (stays_with_old_file(name))
            continue;
        const ssize_t size = fgetxattr(original, name, value, sizeof value);
        /* A security label may be right already, and yet not be ours to set. */
        if (size < 0 || ((fgetxattr(copy, name, present, sizeof present) != size ||
                          memcmp(present, value, (size_t)size) != 0) &&
                         fsetxattr(copy, name, value, (size_t)size, 0) != 0))
            return fail_errno(error, "cannot keep its extended attribute %s", name);
    }
    return true;
}

static bool copy_metadata(const struct replacement *file, struct error *error)
{
    const struct stat *const old = &file->status;
    const int copy = fileno(file->destination.file.stream);
    struct stat new;
    if (!copy_extended_attributes(file->original, copy, error))
        return false;
    if (!permissions_copy(file->original, copy) || fstat(copy, &new) != 0 ||
        new.st_uid != old->st_uid || new.st_gid != old->st_gid ||
        (new.st_mode &ACCESSPERMS) != (old->st_mode & ACCESSPERMS) ||
        (new.st_mode != old->st_mode &&fchmod(copy, old->st_mode & ALLPERMS) != 0))
        return fail(error, "cannot keep its owner, group and permissions");
    return futimens(copy, (const struct timespec[]){old->st_atim, old->st_mtim}) == 0 ||
           fail_errno(error, "cannot keep its time");
}

/* The time of the inode's last change also shows a new link, mode or extended attribute. */
static bool has_changed(const struct replacement *file, struct error *error)
{
    const struct file_stamp stamp = file_stamp_of(&file->status);
    struct stat now;
    if (lstat(file->name, &now) == 0 && file_stamp_matches(&stamp, &now) &&
        now.st_ctim.tv_sec == file->status.st_ctim.tv_sec &&
        now.st_ctim.tv_nsec == file->status.st_ctim.tv_nsec && !file_has_writer(file->original))
        return false;
    error_set(error, "%s: changed while it was repacked", file->path);
    return true;
}

/* After a failure, tells a damaged file from a full disk. */
static enum in_place_outcome judge_failure(const struct replacement *file,
                                           const struct error *error)
{
    if (error->kind == ERROR_TOO_NEW)
        return IN_PLACE_UNSUPPORTED;
    if (file->copier.input <= 0)
        return IN_PLACE_UNREADABLE;
    struct error ignored;
    struct comparison comparison = {.copy = {file->copier.input, file->path, ""},
                                    .conventions = file->copier.conventions};
    const bool reads = compare_groups(&comparison, &ignored);
    comparison_free(&comparison);
    return reads ? IN_PLACE_FAILED : IN_PLACE_UNREADABLE;
}

static bool make_copy(struct replacement *file, struct error *error)
{
    if (file->request->is_dry_run)
        return repack_try(&file->copier, file->request, file->sizes, error);
    struct stat copy;
    if (!repack_write(&file->copier, file->request, &file->destination, error))
        return false;
    if (fstat(fileno(file->destination.file.stream), &copy) != 0)
        return fail_errno(error, "%s", file->path);
    file->sizes->file.after = (uint64_t)copy.st_size;
    return true;
}

static enum in_place_outcome replace(struct replacement *file, struct error *error)
{
    struct destination *const destination = &file->destination;
    const struct repack_request *const request = file->request;
    if (!repack_open(&file->copier, request, file->original, error))
        return judge_failure(file, error);
    if (!request->storage.tolerance && copier_has_nothing_to_do(&file->copier))
        return IN_PLACE_ALREADY_DONE;
    if (!make_copy(file, error))
        return judge_failure(file, error);
    const bool mends = file->copier.source.masks.has_mended || file->copier.allows_appending_again;
    file->sizes->file.before = (uint64_t)file->status.st_size;
    if (file->sizes->file.after >= file->sizes->file.before && !mends)
        return IN_PLACE_WOULD_GROW;
    if (request->is_dry_run)
        return IN_PLACE_REPACKED;
    /* The folder needs no sync: after a power cut, the old file is as good as the new. */
    return repack_check(&file->copier, request, destination, error) &&
                   (copy_metadata(file, error) || fail_within(error, "%s", file->path)) &&
                   destination_sync(destination, error) && !has_changed(file, error) &&
                   destination_rename(destination, error)
               ? IN_PLACE_REPACKED
               : IN_PLACE_FAILED;
}

/* Slurm would go on writing a running step's samples to the old file, and they would be lost. */
static bool may_be_open_for_writing(const struct replacement *file)
{
    const struct inspection found = inspect_input(file->name, false);
    return found.has_writer || found.state == FILE_UNCLOSED || found.state == FILE_NO_TABLES;
}

static enum in_place_outcome repack_here(struct replacement *file, struct error *error)
{
    const char *const path = file->path;
    struct stat link;
    if (lstat(file->name, &link) == 0 && S_ISLNK(link.st_mode)) {
        error_set(error, "%s: is a symbolic link", path);
        return IN_PLACE_LINKED;
    }
    /* The lock is a file, which a dry run must not create. */
    if (!destination_open_in_place(&file->destination, file->name, path, error) ||
        (!file->request->is_dry_run && !destination_lock(&file->destination, error)))
        return file->destination.is_busy ? IN_PLACE_IN_USE : IN_PLACE_FAILED;
    file->original = open(file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file->original < 0 || fstat(file->original, &file->status) != 0) {
        error_set_errno(error, "%s", path);
        return IN_PLACE_UNREADABLE;
    }
    if (!mandate_admits(&file->status, path, error))
        return IN_PLACE_IN_USE;
    if (file->status.st_nlink > 1) {
        error_set(error, "%s: has other hard links", path);
        return IN_PLACE_LINKED;
    }
    if (may_be_open_for_writing(file)) {
        error_set(error, "%s: may still be being written", path);
        return IN_PLACE_IN_USE;
    }
    const enum in_place_outcome outcome = replace(file, error);
    return outcome >= IN_PLACE_UNREADABLE && has_changed(file, error) ? IN_PLACE_IN_USE : outcome;
}

struct in_place_result in_place_repack(const struct repack_request *request,
                                       struct repack_sizes *sizes, struct error *error)
{
    const char *const path = request->input;
    struct replacement file = {request,        path,
                               basename(path), .destination.lock_descriptor = -1,
                               .original = -1, .sizes = sizes};
    int home;
    const enum in_place_outcome outcome = go_to(path, (size_t)(file.name - path), &home, error)
                                              ? repack_here(&file, error)
                                              : IN_PLACE_FAILED;
    const bool has_mended = file.copier.source.masks.has_mended;
    copier_free(&file.copier);
    destination_close(&file.destination);
    if (file.original >= 0)
        close(file.original);
    go_back(home);
    return (struct in_place_result){outcome, has_mended};
}

void in_place_clean_up(const char *path)
{
    struct error ignored;
    struct destination destination;
    int home;
    if (go_to(path, (size_t)(basename(path) - path), &home, &ignored)) {
        if (destination_open_in_place(&destination, basename(path), path, &ignored))
            destination_lock(&destination, &ignored);
        destination_close(&destination);
    }
    go_back(home);
}
