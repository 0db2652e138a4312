#include "h5tools/base/permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Linux shows a file's access control list as one of these. Setting either sets the mode too. */
static const char posix_acl[] = "system.posix_acl_access", nfs4_acl[] = "system.nfs4_acl";

static bool is_absent(int cause)
{
    return cause == ENODATA || cause == ENOTSUP;
}

/*
 * If the copy has another group, any user may move between "group" and "others". So both get only
 * the access that both had.
 */
static mode_t mode_for_another_group(mode_t mode)
{
    const mode_t common = mode & (mode >> 3) & S_IRWXO;
    return (mode & S_IRWXU) | (common << 3) | common;
}

/* From `path`, or if that is NULL, from `descriptor`. */
static struct permissions read_permissions(const char *path, int descriptor,
                                           const struct stat *status)
{
    struct permissions found = {status->st_uid, status->st_gid,
                                .mode = status->st_mode & ACCESSPERMS};
    char acl[XATTR_SIZE_MAX];
    for (const char *kind = posix_acl; kind; kind = kind == posix_acl ? nfs4_acl : NULL) {
        /* The kernel clears as much memory as it is offered, and few files have a list. */
        ssize_t size = path ? getxattr(path, kind, NULL, 0) : fgetxattr(descriptor, kind, NULL, 0);
        if (size == 0 || (size < 0 && is_absent(errno)))
            continue;
        size = path ? getxattr(path, kind, acl, sizeof acl)
                    : fgetxattr(descriptor, kind, acl, sizeof acl);
        if (size > 0 && (found.acl = malloc((size_t)size))) {
            memcpy(found.acl, acl, found.acl_size = (size_t)size);
            found.acl_kind = kind;
        } else if (kind == posix_acl) {
            found.mode &= S_IRWXU;
        }
        break;
    }
    return found;
}

struct permissions permissions_of(const char *path, const struct stat *status)
{
    return read_permissions(path, -1, status);
}

void permissions_free(struct permissions *permissions)
{
    free(permissions->acl);
    permissions->acl_kind = permissions->acl = NULL;
    permissions->acl_size = 0;
}

void permissions_narrow(struct permissions *permissions, const struct permissions *other)
{
    const bool has_same_group = permissions->group == other->group;
    const bool has_same_list =
        has_same_group && permissions->acl_size == other->acl_size &&
        (!other->acl || memcmp(permissions->acl, other->acl, other->acl_size) == 0);
    permissions->mode &= other->mode;
    if (!has_same_group)
        permissions->mode = mode_for_another_group(permissions->mode);
    if (has_same_list)
        return;
    /* With a list, the mode's group bits are only its mask, and say nothing of who is let in. */
    if (permissions->acl_kind == posix_acl || other->acl_kind == posix_acl)
        permissions->mode &= S_IRWXU;
    permissions_free(permissions);
}

bool permissions_let_all_read(const struct permissions *permissions)
{
    return permissions->acl_kind != posix_acl && (permissions->mode & S_IRGRP) &&
           (permissions->mode & S_IROTH);
}

bool permissions_apply(const struct permissions *permissions, int descriptor)
{
    const mode_t wanted = permissions->mode;
    (void)fchmod(descriptor, wanted & S_IRWXU);
    const bool has_owner = fchown(descriptor, permissions->user, permissions->group) == 0;
    const bool has_group = has_owner || fchown(descriptor, (uid_t)-1, permissions->group) == 0;
    const bool is_owner_right = has_owner || geteuid() != 0;
    const bool has_list = has_group && permissions->acl &&
                          fsetxattr(descriptor, permissions->acl_kind, permissions->acl,
                                    permissions->acl_size, 0) == 0;
    if (permissions->acl_kind == posix_acl)
        return has_list && fchmod(descriptor, wanted) == 0 && is_owner_right;
    if (has_list)
        return is_owner_right;

    /* A list inherited from the folder would come into force with the group bits. */
    if (fremovexattr(descriptor, posix_acl) != 0 && !is_absent(errno))
        return false;
    const mode_t mode = has_group ? wanted : mode_for_another_group(wanted);
    return fchmod(descriptor, mode) == 0 && !(wanted & ~mode & (S_IRGRP | S_IROTH)) &&
           is_owner_right;
}

bool permissions_copy(int original, int copy)
{
    struct stat status;
    if (fstat(original, &status) != 0)
        return false;
    struct permissions permissions = read_permissions(NULL, original, &status);
    const bool is_same =
        permissions_apply(&permissions, copy) && permissions.mode == (status.st_mode & ACCESSPERMS);
    permissions_free(&permissions);
    return is_same;
}
