/*
 * Root parses no file that a user can write, since libhdf5 was not made for hostile input and a
 * link can lead anywhere. A mandate names the user whose ids a process must take before it touches
 * some files, and sets the time that reading them may take. deputy.h runs work under a mandate.
 *
 * Root may have put a user's files where that user cannot go, as in a copy under /root. The process
 * then keeps root's capability to override file permissions, but opens only files that belong to
 * that user or to root. A user cannot trigger this by closing a folder, since the check skips the
 * user's own folders.
 */
#ifndef H5TOOLS_BASE_MANDATE_H
#define H5TOOLS_BASE_MANDATE_H

#include "h5tools/base/name_list.h"
#include "h5tools/base/packet.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Start from {.user, .group}. */
struct mandate {
    uid_t user;  /* 0 for root's own files, which need no other ids. */
    gid_t group; /* Used if the user has no account on this machine. */
    /*
     * The work writes in the files' folders. The process then also joins `group`, so that it can
     * give new files that group.
     */
    bool writes;
    /* Root named the files, so one that is closed to the user counts even in the user's folder. */
    bool is_by_name;
    /* Private. */
    /*
     * The paths that the user must be able to reach. Each starts with a digit: the mode for
     * access().
     */
    struct name_list ways;
    bool has_link, has_other_users, has_other_owners; /* The last includes root. */
    uint64_t bytes, files;
    /* A hash of the last file's folder, which is not checked twice in a row. */
    uint64_t last_folder;
};

/* Whether this process is root and the files are a user's, so that a deputy must do the work. */
bool mandate_is_needed(const struct mandate *mandate);

/* `status` is from lstat(). */
bool mandate_add_file(struct mandate *mandate, const char *path, const struct stat *status,
                      struct error *error);
bool mandate_add_folder(struct mandate *mandate, const char *folder, struct error *error);
/* Whether a deputy that runs under the mandate `taken` can also do work that needs `wanted`. */
bool mandate_is_like(const struct mandate *taken, const struct mandate *wanted);
void mandate_free(struct mandate *mandate);
void mandate_put(struct packet *packet, const struct mandate *mandate);
/* Free the mandate whether or not this succeeds. */
bool mandate_take(struct packet *packet, struct mandate *mandate, struct error *error);

/* The seconds allowed for the mandate's files. They grow with the files' number and disk space. */
double mandate_seconds(const struct mandate *mandate);
/*
 * The disk space that a file takes. Holes do not count, since anyone can make a huge sparse file.
 */
uint64_t stored_bytes(const struct stat *status);

/*
 * Takes the user's ids, irreversibly, if mandate_is_needed(). Root with a mandate for its own files
 * keeps its ids, and from then on opens only files that root owns.
 */
bool mandate_assume(const struct mandate *mandate, struct error *error);
/* Tells mandate_can_decode() how long the current work may take. 0 means no limit. */
void mandate_allow_seconds(double seconds);

/* For the code that opens and decodes files. Without a mandate, everything is allowed. */

/* Whether this process is root, or keeps its right to pass, and so must check what it opens. */
bool mandate_is_guarding(void);
bool mandate_admits(const struct stat *status, const char *path, struct error *error);
/*
 * Gives an O_PATH descriptor of a file that the mandate admits, or -1. Even without a mandate, root
 * follows a user's symbolic link only to a file of that user's. Swapping the file at the last
 * moment evades neither check.
 */
int mandate_reach(const char *path, bool follows_links, struct error *error);
bool mandate_can_decode(uint64_t bytes, struct error *error);

#endif
