/*
 * Opening any HDF5 file for reading. The tools go through a file once, from end to end, and must
 * never get in its writer's way, so they open it with small caches and without a lock.
 */
#ifndef H5TOOLS_HDF5_FILE_H
#define H5TOOLS_HDF5_FILE_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>

/*
 * Refuses what mandate_reach() does. It also registers our filter. The error names the file. Close
 * it with H5Fclose.
 */
bool file_open(const char *path, hid_t *file, struct error *error);
/* `hint` says why HDF5 might refuse this file. NULL means "damaged or incomplete". */
bool file_open_with_hint(const char *path, bool follows_links, const char *hint, hid_t *file,
                         struct error *error);
/* Opens the file behind a descriptor, whatever its name leads to by now. Errors say `path`. */
bool file_open_descriptor(int descriptor, const char *path, const char *hint, hid_t *file,
                          struct error *error);

/* Gives a file access list those small caches. */
bool file_limit_caches(hid_t access);

/* It stays HDF5's: neither close it nor move its offset. Negative for a file in memory. */
int file_descriptor(hid_t file);

/*
 * Call this in a process where other code, such as h5py, uses the same libhdf5. If a file is opened
 * twice through the same driver, HDF5 shares its state, and refuses the second opening if its
 * locking differs.
 */
void file_keep_apart(void);

/*
 * HDF5 leaves the start of a file to the program that wrote it, and MATLAB keeps its header there.
 * The size of this user block is 0 or a multiple of the unit.
 */
#define USER_BLOCK_UNIT 512U
hsize_t file_user_block_size(hid_t file);

#endif
