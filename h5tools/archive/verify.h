/* Checking that a file reads, and that it holds what its original did. */
#ifndef H5TOOLS_ARCHIVE_VERIFY_H
#define H5TOOLS_ARCHIVE_VERIFY_H

#include "h5tools/hdf5/compare.h"
#include "h5tools/job/listing.h"

/* What a file is compared with. Start from {.path}, or from {0} for nothing. */
struct original {
    /* A file of the same kind, or for a job file, a node-step file or a profile folder. */
    const char *path;
    bool is_folder;
    struct node_step_files inputs; /* The job's files in that folder. The caller frees them. */
};

/*
 * Lists the original's files, and then lets root take the ids of their or the file's owner. It may
 * fork, so no HDF5 file may be open.
 */
bool verify_prepare(const char *path, struct original *original, struct error *error);
/* Start `comparison` from {0} or a progress bar, and free it afterwards. */
bool verify_file(const char *path, const struct original *original, struct comparison *comparison,
                 struct error *error);

#endif
