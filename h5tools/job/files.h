/*
 * Opening and recognising files that other programs, or other users, may change at any moment. A
 * merge on behalf of others follows no symbolic link, so each function here can refuse one.
 */
#ifndef H5TOOLS_JOB_FILES_H
#define H5TOOLS_JOB_FILES_H

#include "h5tools/base/destination.h"

#include <hdf5.h>

/* Sets errno on failure. */
bool file_look(const char *path, bool follows_links, struct stat *status);
bool file_is_unchanged(const char *path, bool follows_links, const struct file_stamp *stamp);

/*
 * As file_open(), but it opens journals too, and its error says why a node-step file may be
 * unreadable. Unless `follows_links`, it refuses any symbolic link.
 */
bool file_open_guarded(const char *path, bool follows_links, hid_t *file, struct error *error);

static inline bool profile_file_open(const char *path, hid_t *file, struct error *error)
{
    return file_open_guarded(path, true, file, error);
}

#endif
