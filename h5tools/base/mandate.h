/*
 * Root parses no file that a user can write, since libhdf5 was not made for hostile input and a
 * link can lead anywhere. A mandate says whose ids a process takes before it touches some files,
 * and how much those files may cost. deputy.h runs work under one.
 *
 * Root may have put a user's files where that user cannot go, as in a copy under /root. The process
 * then keeps root's right to pass file permissions, and opens only files of that user's or root's.
 * No user can bring that about, since only folders that are not theirs count.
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
    gid_t group; /* For a user who has no account on this machine. */
    bool writes; /* In the files' folders. It then has `group` too, to give to what it writes. */
    /* Private. */
    struct name_list ways; /* Each is a digit, which is a mode for access(), and a path. */
    bool has_link, has_other_users;
    uint64_t bytes, files;
    uint64_t last_folder; /* A hash of it, since most files lie where the one before did. */
};

/* Whether this process must leave the work to one with other ids. */
bool mandate_is_needed(const struct mandate *mandate);

/* `status` is from lstat(). */
bool mandate_add_file(struct mandate *mandate, const char *path, const struct stat *status,
                      struct error *error);
bool mandate_add_folder(struct mandate *mandate, const char *folder, struct error *error);
/* Whether a process that has taken `taken` can also serve `wanted`. */
bool mandate_is_like(const struct mandate *taken, const struct mandate *wanted);
void mandate_free(struct mandate *mandate);
void mandate_put(struct packet *packet, const struct mandate *mandate);
/* Free the mandate whether or not this succeeds. */
bool mandate_take(struct packet *packet, struct mandate *mandate, struct error *error);

/* The time that its files may take. It grows with the room that they take on disk. */
double mandate_seconds(const struct mandate *mandate);
/* That room, which leaves out a file's holes. */
uint64_t stored_bytes(const struct stat *status);

/* Takes the user's ids for good. Under a mandate of its own, root opens only root's files from then
 * on. */
bool mandate_assume(const struct mandate *mandate, struct error *error);
/* Tells mandate_can_decode() how long the work at hand may take. 0 means any time. */
void mandate_allow_seconds(double seconds);

/* For the code that opens and decodes files. Without a mandate, everything is allowed. */

/* Whether this process can open more than its user could, so that it must ask mandate_admits(). */
bool mandate_is_guarding(void);
bool mandate_admits(const struct stat *status, const char *path, struct error *error);
bool mandate_can_decode(uint64_t bytes, struct error *error);

#endif
