/*
 * Opening any HDF5 file for reading. The tools go through a file once, from end to end, and must
 * never get in its writer's way, so they open it with small caches and without a lock.
 */
#ifndef H5TOOLS_HDF5_FILE_H
#define H5TOOLS_HDF5_FILE_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>

/* Also registers our filter. The error names the file. Close it with H5Fclose. */
bool file_open(const char *path, hid_t *file, struct error *error);
/* For a caller that knows better than "damaged or incomplete" why HDF5 might refuse this file. */
bool file_open_with_hint(const char *path, const char *hint, hid_t *file, struct error *error);

#endif
