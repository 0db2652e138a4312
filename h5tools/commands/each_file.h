/*
 * Doing one thing to many HDF5 files, for `repack --in-place` and `verify`. Each file is an errand
 * of the worker pool, and a progress bar counts them. A file that is named is always taken. In a
 * folder, at any depth, those with HDF5's usual endings are taken, but no link and no hidden name.
 */
#ifndef H5TOOLS_COMMANDS_EACH_FILE_H
#define H5TOOLS_COMMANDS_EACH_FILE_H

#include "h5tools/base/deputy.h"
#include "h5tools/base/pool.h"
#include "h5tools/base/progress.h"
#include "h5tools/commands/command.h"

/* An errand holds the file's path, a number that is 1 if it is only to clean up, and `setting`. */
struct each_file {
    char *const *paths; /* Ending in NULL. */
    const char *label;  /* Of the progress bar. */
    /* Optional: refuses one of `paths` before it is looked at. */
    bool (*admit)(const char *path, struct error *error);
    bool cleans_up_after_crash;
    /* Gets each file's result. A crash has been reported already. */
    void (*take)(struct each_file *each, const struct pool_result *result);
    void *context;
    /* Sent with each errand, for a choice that a worker's machine might make differently. */
    uint64_t setting;
    /* What came of it. */
    size_t count;
    enum exit_status status;
    struct progress progress;
};

void each_file_run(struct each_file *each, struct pool *pool);
/*
 * For a worker: passes its errand on to `work`, which runs with the ids of the file's owner if this
 * process is root's. An error names the file, as long as those of `work` do.
 */
enum deputy_outcome each_file_delegate(struct deputy *deputy, struct packet *errand, bool writes,
                                       deputy_work *work, const void *context, struct packet *reply,
                                       struct error *error);
/* Prints a line, and worsens the status. */
void each_file_say(struct each_file *each, enum exit_status status, const char *line);

#endif
