/*
 * How root works in the profile folder, which belongs to the job's user. That user may have put
 * anything there, so every access is made with the user's rights, and follows no link. On NFS with
 * root_squash, root's own rights would not work anyway. A function that fails sets errno.
 */
#ifndef PLUGINS_SLURM_USER_FOLDER_H
#define PLUGINS_SLURM_USER_FOLDER_H

#include "plugins/slurm/slurm_file.h"

#include <sys/types.h>

struct identity {
    uid_t user;
    gid_t group;
};

struct journal_place {
    int folder, file; /* Open descriptors. The file is new. */
    char name[JOURNAL_NAME_SIZE];
    struct identity owner;
};

/*
 * Creates the file `place->name` beside Slurm's, with the same owner and permissions, and fills in
 * the rest of `place`.
 */
bool user_folder_create(const struct slurm_file *beside, struct journal_place *place);

bool user_folder_remove(const struct journal_place *place);

/* Whether Slurm's open file still has its name, or was removed or replaced under the step. */
bool user_folder_holds(const struct slurm_file *file);

/*
 * Gives each of Slurm's files of that job and node in the folder `path` the name of an earlier
 * run's file. It goes on after a file that fails.
 */
bool user_folder_set_aside(const char *path, struct identity user, const char *job,
                           const char *node);

#endif
