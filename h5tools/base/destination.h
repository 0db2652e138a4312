/*
 * Replacing an HDF5 file safely: under a lock, through a temporary file beside it, and keeping the
 * old file on request. The lock file and the temporary file have fixed names, so a command can
 * clear away those that a killed one left.
 */
#ifndef H5TOOLS_BASE_DESTINATION_H
#define H5TOOLS_BASE_DESTINATION_H

#include "h5tools/base/descriptor_path.h"
#include "h5tools/base/output.h"

#include <sys/stat.h>

/* What changes when a file is replaced or written to. */
struct file_stamp {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified;
};

struct file_stamp file_stamp_of(const struct stat *status);
bool file_stamp_matches(const struct file_stamp *stamp, const struct stat *status);

/* Must not move while it is open. */
struct destination {
    const char *name;
    char *target; /* The name, or where it leads if it is a link. */
    /* The folder is someone else's: follow no link in it, and do not wait for the lock. */
    bool on_behalf;
    bool is_locked;  /* False where the file system has no locks. */
    bool is_busy;    /* destination_lock() failed because another program holds the lock. */
    bool has_old;    /* A file that is not empty is there already. */
    struct stat old; /* The status of that file. */
    struct output file;
    /* What HDF5 should open for the temporary file. It is valid in this process alone. */
    const char *path_for_hdf5;
    /* Private. */
    struct output lock;
    bool may_be_read_only;
    int lock_descriptor;
    struct descriptor_path alias;
};

/*
 * Changes nothing, and fails if `path` exists but is not a regular file. Close the destination even
 * after a failure.
 */
bool destination_open(struct destination *destination, const char *path, bool on_behalf,
                      struct error *error);
/*
 * Opens the file `name` for replacing in place, even if it is read-only. It follows no link and
 * waits for no lock, as with `on_behalf`. Messages call the file `path`.
 */
bool destination_open_in_place(struct destination *destination, const char *name, const char *path,
                               struct error *error);
/* Whether the old file is the one that `status` describes. */
bool destination_is(const struct destination *destination, const struct stat *status);
/* Takes the lock, removes any temporary file that a killed command left, and updates `old`. */
bool destination_lock(struct destination *destination, struct error *error);

/* Creates the temporary file, with mode 0600 if `is_private`, and otherwise the default mode. */
bool destination_create(struct destination *destination, bool is_private, struct error *error);
/* NAME.bak<number>.h5. The caller frees it. */
char *backup_name(const char *path, unsigned number, struct error *error);
/* Gives the old file a second name, NAME.bak1.h5 or the next that is free. The caller frees it. */
bool destination_back_up(struct destination *destination, char **backup, struct error *error);

/*
 * Putting the file in place takes these three steps, under the lock. To replace many files quickly,
 * take each step for all of them before the next: the disk then has little left to do after the
 * first sync of each round. Renaming fails if the old file has changed since the lock was taken,
 * or is open for writing.
 */
bool destination_sync(struct destination *destination, struct error *error);
bool destination_rename(struct destination *destination, struct error *error);
bool destination_sync_folder(const struct destination *destination, struct error *error);
/* Starts writing the finished temporary file to disk, so that the later sync is short. */
void destination_start_sync(const struct destination *destination);
bool destination_shares_folder(const struct destination *one, const struct destination *other);

void destination_close(struct destination *destination);

#endif
