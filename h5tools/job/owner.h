/*
 * Whose a job is. A file that a user owns is that user's, whatever it says inside and wherever it
 * lies, since they can write anything into it. Only a file that root owns, and accounting, can
 * speak of another user.
 */
#ifndef H5TOOLS_JOB_OWNER_H
#define H5TOOLS_JOB_OWNER_H

#include "h5tools/base/mandate.h"

#include <sys/stat.h>

/* Who stands behind a file. It holds no pointer, so it travels to a worker as bytes. */
struct custody {
    uid_t owner;
    gid_t group;
    bool is_callers; /* The owner ran this command. */
    /* The owner's name, or for root's file the user that its folder is named for. Else empty. */
    char user[256];
};

/*
 * The one decision. `stated` is the user that the file names inside, and `accounted` the user of a
 * run in accounting with its id and time. Either may be NULL or empty. The result is one of the
 * three texts, or NULL if nothing names a user and the file is root's.
 */
const char *user_of_job(const struct custody *custody, const char *stated, const char *accounted);

/* The user that its custody alone shows, which is root if there is none. */
static inline const char *custody_name(const struct custody *custody)
{
    return *custody->user ? custody->user : "root";
}

/* The account's name, or else the number. The caller frees it. */
char *user_name(uid_t uid, struct error *error);

/*
 * Remembers what it has learnt of folders and accounts, since each look-up can be a trip to a
 * directory server. Start from {0}.
 */
struct owners {
    void *known;
};

/*
 * `status` is that of the file, or of the link to it if a user owns the link. The custody depends
 * on where the file really lies, and never on the path by which it was reached. `real_folder` is
 * absolute and has no link in it, and lasts as long as the owners.
 */
bool owners_find(struct owners *owners, const char *path, const struct stat *status,
                 struct custody *custody, const char **real_folder, struct error *error);
void owners_free(struct owners *owners);

/* Gives that status, which is all zeros for a file that has gone. */
struct stat status_for_custody(const char *path);
/* The mandate for work on one file alone. Free it whether or not this succeeds. */
bool mandate_for_file(const char *path, bool writes, struct mandate *mandate, struct error *error);

#endif
