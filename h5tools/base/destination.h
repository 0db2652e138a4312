/*
 * Replacing an HDF5 file safely: under a lock, through a temporary file beside it, and keeping the
 * old file on request. Both helper files have fixed names, so a run clears what a killed one left.
 */
#ifndef H5TOOLS_BASE_DESTINATION_H
#define H5TOOLS_BASE_DESTINATION_H

#include "h5tools/base/output.h"

#include <sys/stat.h>

/* Must not move while it is open. */
struct destination {
    const char *name;
    char *target; /* The name with its links resolved. */
    /* The folder is someone else's: follow no link in it, and do not wait for the lock. */
    bool on_behalf;
    bool is_locked;  /* False where the file system has no locks. */
    bool is_busy;    /* destination_lock() failed because another program holds the lock. */
    bool has_old;    /* A file that is not empty is there already. */
    struct stat old; /* Of that file. */
    struct output file;
    /* Private. */
    struct output lock;
    int lock_descriptor;
    char writable_path[32];
};

/* Refuses all but a regular file, and changes nothing. Close it even after a failure. */
bool destination_open(struct destination *destination, const char *path, bool on_behalf,
                      struct error *error);
/* Whether the old file is the one that `status` describes. */
bool destination_is(const struct destination *destination, const struct stat *status);
/* Takes the lock, and then looks at the old file again. */
bool destination_lock(struct destination *destination, struct error *error);

/* Creates the temporary file, with `owner`'s user, group and mode if given, else the old file's. */
bool destination_create(struct destination *destination, const struct stat *owner,
                        const char **path_for_hdf5, struct error *error);
/* Gives the old file a second name, NAME.bak1.h5 or the next that is free. The caller frees it. */
bool destination_back_up(struct destination *destination, char **backup, struct error *error);
/*
 * Syncs the temporary file, renames it, and syncs the folder. The lock is still held. Fails if the
 * old file has changed since the lock was taken.
 */
bool destination_commit(struct destination *destination, struct error *error);
void destination_close(struct destination *destination);

#endif
