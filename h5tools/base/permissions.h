/*
 * Giving a new file the owner, group, mode and access control list of another. The rule is that
 * nobody may read the copy who could not read the original, at any moment. So the copy starts out
 * private, and where its group or list cannot be carried over, it gets a narrower mode instead.
 */
#ifndef H5TOOLS_BASE_PERMISSIONS_H
#define H5TOOLS_BASE_PERMISSIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct permissions {
    uid_t user;
    gid_t group;
    mode_t mode;
    const char *acl_kind; /* The extended attribute that holds the list, or NULL. */
    char *acl;
    size_t acl_size;
};

/*
 * `status` is that of `path`. If the access control list cannot be read, only the owner gets
 * access.
 */
struct permissions permissions_of(const char *path, const struct stat *status);
/* Removes any access that `other` does not give too. The owner stays. */
void permissions_narrow(struct permissions *permissions, const struct permissions *other);
bool permissions_let_all_read(const struct permissions *permissions);
void permissions_free(struct permissions *permissions);

/*
 * Applies them to a file, which the caller should have created with mode 0600. Only root can set
 * the owner. Returns false if someone who should be able to read the file cannot, or if root could
 * not set the owner.
 */
bool permissions_apply(const struct permissions *permissions, int descriptor);
/* The same, from one descriptor to another. */
bool permissions_copy(int original, int copy);

#endif
