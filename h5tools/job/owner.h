/*
 * Whose a profile is. No profile names its user, and archives and copies often belong to whoever
 * made them, so the folder's name counts for more than the file's owner. The answer depends on
 * where the file really lies, and never on the path by which it was reached.
 */
#ifndef H5TOOLS_JOB_OWNER_H
#define H5TOOLS_JOB_OWNER_H

#include "h5tools/base/error.h"

#include <sys/types.h>

/* The account's name, or else the number. The caller frees it. */
char *user_name(uid_t uid, struct error *error);

/*
 * Remembers what it has learnt of folders and accounts, since each look-up can be a trip to a
 * directory server. Start from {0}.
 */
struct owners {
    void *known;
};

/* The texts last as long as the owners. */
struct file_user {
    const char *name;
    const char *real_folder; /* Absolute, and with no link in it. */
    bool is_by_folder;
};

bool owners_find(struct owners *owners, const char *path, struct file_user *user,
                 struct error *error);
void owners_free(struct owners *owners);

#endif
