/* Checking that a file reads, and that it holds what its original did. */
#ifndef H5TOOLS_ARCHIVE_VERIFY_H
#define H5TOOLS_ARCHIVE_VERIFY_H

#include "h5tools/hdf5/compare.h"

/*
 * `original` is NULL, a file like `path`, or for a job file, one of its node-step files or a
 * profile folder that has them. Start `comparison` from {0} or a progress bar, and free it
 * afterwards.
 */
bool verify_file(const char *path, const char *original, struct comparison *comparison,
                 struct error *error);

#endif
