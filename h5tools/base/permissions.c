#include "h5tools/base/permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Linux shows a file's list as one of these attributes. Setting either sets the mode too. */
#define POSIX_ACL "system.posix_acl_access"
#define NFS4_ACL "system.nfs4_acl"

static bool copy_acl(int original, int copy, const char *kind)
{
    char acl[XATTR_SIZE_MAX];
    const ssize_t size = fgetxattr(original, kind, acl, sizeof acl);
    return size > 0 && fsetxattr(copy, kind, acl, (size_t)size, 0) == 0;
}

static bool is_absent(int cause)
{
    return cause == ENODATA || cause == ENOTSUP;
}

/* Under another group, anyone may move between "group" and "others", so both get what both had. */
static mode_t mode_for_another_group(mode_t mode)
{
    const mode_t common = mode & (mode >> 3) & S_IRWXO;
    return (mode & S_IRWXU) | (common << 3) | common;
}

bool permissions_copy(int original, int copy)
{
    struct stat old;
    if (fstat(original, &old) != 0)
        return false;
    (void)fchmod(copy, old.st_mode & S_IRWXU);
    const bool has_owner = fchown(copy, old.st_uid, old.st_gid) == 0;
    const bool has_group = has_owner || fchown(copy, (uid_t)-1, old.st_gid) == 0;
    const bool is_owner_right = has_owner || geteuid() != 0;

    /* With a list, the mode's group bits are only its mask, and say nothing of who is let in. */
    if (fgetxattr(original, POSIX_ACL, NULL, 0) >= 0 || !is_absent(errno))
        return has_group && copy_acl(original, copy, POSIX_ACL) && is_owner_right;
    if (has_group && copy_acl(original, copy, NFS4_ACL))
        return is_owner_right;

    /* A list inherited from the folder would come into force with the group bits. */
    if (fremovexattr(copy, POSIX_ACL) != 0 && !is_absent(errno))
        return false;
    const mode_t mode = has_group ? old.st_mode & ACCESSPERMS : mode_for_another_group(old.st_mode);
    const mode_t lost = old.st_mode & ~mode;
    return fchmod(copy, mode) == 0 && !(lost & (S_IRGRP | S_IROTH)) && is_owner_right;
}
