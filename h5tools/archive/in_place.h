/*
 * Replacing one file by its own compressed copy. The copy is written beside it, compared with it,
 * given its owner, mode, times and extended attributes, synced, and only then renamed over it. So
 * the name leads to a whole file at every moment, and an interrupted command can simply be run
 * again.
 */
#ifndef H5TOOLS_ARCHIVE_IN_PLACE_H
#define H5TOOLS_ARCHIVE_IN_PLACE_H

#include "h5tools/hdf5/repack.h"

enum in_place_outcome {
    IN_PLACE_REPACKED,
    /* The file is left alone, and all is well. */
    IN_PLACE_ALREADY_DONE,
    IN_PLACE_WOULD_GROW,
    /* It is left alone, and the error says why. */
    IN_PLACE_LINKED,
    IN_PLACE_IN_USE,
    IN_PLACE_UNREADABLE,
    IN_PLACE_UNSUPPORTED, /* It needs a newer HDF5, or a filter that is not installed. */
    IN_PLACE_FAILED,
    IN_PLACE_OUTCOMES,
};

struct in_place_result {
    enum in_place_outcome outcome;
    bool has_mended; /* Chunks with a stale filter mask. */
};

/* Both change the current folder while they run. The request's `input` is the file. In a dry
 * run, "repacked" means that it would be. The caller frees the sizes. */
struct in_place_result in_place_repack(const struct repack_request *request,
                                       struct repack_sizes *sizes, struct error *error);
/* Removes the temporary files of a worker that died on this file. */
void in_place_clean_up(const char *path);

/* Fails if root would have to follow a user's symbolic link to reach this folder. */
bool in_place_admit(const char *path, struct error *error);

#endif
