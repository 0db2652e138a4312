/*
 * HDF5 opens files by name, and a folder's owner can swap a name for a link at any moment. A path
 * through /proc always leads to the file that a descriptor has open, though only in this process.
 */
#ifndef H5TOOLS_BASE_DESCRIPTOR_PATH_H
#define H5TOOLS_BASE_DESCRIPTOR_PATH_H

#include <stdio.h>

struct descriptor_path {
    char text[32];
};

static inline struct descriptor_path descriptor_path(int descriptor)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

#endif
