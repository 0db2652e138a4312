/*
 * Which user a job belongs to. If a user owns a file, the job in it is that user's, whatever the
 * file says and wherever it lies, since the owner can write anything into it. Only accounting, or a
 * file that root owns, is trusted to name another user.
 */
#ifndef H5TOOLS_JOB_OWNER_H
#define H5TOOLS_JOB_OWNER_H

#include "h5tools/base/mandate.h"

#include <sys/stat.h>

/*
 * Who owns a file, and so how far its contents are trusted. It holds no pointer, so it can be sent
 * to a worker as bytes.
 */
struct custody {
    uid_t owner;
    gid_t group;
    bool is_callers; /* The owner ran this command. */
    /* The owner's name. For a file of root's, the user that its folder is named after, or empty. */
    char user[256];
};

/*
 * Decides whose job it is. `stated` is the user that the file names inside, and `accounted` the
 * user of the run in accounting that matches its id and time. Either may be NULL or empty. It
 * returns one of those or `custody->user`, or NULL if root owns the file and nothing names a user.
 */
const char *user_of_job(const struct custody *custody, const char *stated, const char *accounted);

/* The user according to the custody alone, or "root" if it names none. */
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

/* The `status` that owners_find() needs. It is all zeros for a file that has gone. */
struct stat status_for_custody(const char *path);
/* The mandate for work on one file alone. Free it whether or not this succeeds. */
bool mandate_for_file(const char *path, bool writes, struct mandate *mandate, struct error *error);
/* Before root reads these files, it takes the ids of the first user who owns one, irreversibly. */
bool act_for_owner(const char *const *paths, size_t count, struct error *error);

#endif
