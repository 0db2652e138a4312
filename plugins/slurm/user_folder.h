/*
 * Root's dealings with the profile folder, which belongs to the job's user. That user may have put
 * anything there, so each look at it is made with the user's rights, and follows no link.
 */
#ifndef PLUGINS_SLURM_USER_FOLDER_H
#define PLUGINS_SLURM_USER_FOLDER_H

#include "plugins/slurm/journal_writer.h"
#include "plugins/slurm/slurm_file.h"

/*
 * Creates the file `place->name` beside Slurm's, with the same owner and permissions, and sets the
 * descriptors. On failure it sets errno.
 */
bool user_folder_create(const struct slurm_file *beside, struct journal_place *place);

/* Whether Slurm's open file still has its name, or was removed or replaced under the step. */
bool user_folder_holds(const struct slurm_file *file);

#endif
