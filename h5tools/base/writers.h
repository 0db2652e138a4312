/* Whether some program is writing a file, which must then be neither replaced nor removed. */
#ifndef H5TOOLS_BASE_WRITERS_H
#define H5TOOLS_BASE_WRITERS_H

#include <stdbool.h>

/*
 * True if a process of this machine has the file open for writing, or if any process holds the lock
 * that HDF5 takes on it. `descriptor` must be open for reading only.
 *
 * False proves nothing. A writer that has HDF5's locking off goes unseen if it runs on another
 * machine, if the file system grants no leases (as NFS mostly does not), or if we neither own the
 * file nor have CAP_LEASE.
 */
bool file_has_writer(int descriptor);

/* The same check for a path. It follows a symbolic link only if asked to. */
bool path_has_writer(const char *path, bool follows_links);

#endif
