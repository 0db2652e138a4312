/*
 * Reads a dataset's fill value from its creation list, as the bytes of one element in the file. The
 * lossy modes need it because unwritten parts of a chunk hold that value, and programs take it for
 * "missing".
 */
#ifndef PLUGINS_HDF5_FILL_VALUE_H
#define PLUGINS_HDF5_FILL_VALUE_H

#include "plugins/hdf5/host.h"

/*
 * Sets `*fill` to memory from the host's allocator, or to NULL if the user chose no fill value.
 * Only members with a fixed layout are filled in. On failure there is nothing to free.
 */
bool prof_read_fill_value(const struct prof_host *host, hid_t dcpl, hid_t type, uint8_t **fill);

#endif
