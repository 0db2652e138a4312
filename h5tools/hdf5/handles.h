/*
 * HDF5 identifiers that close themselves. A variable declared `SCOPED hid_t` is closed when it goes
 * out of scope, whatever its kind, so a function can return at its first failure. A failure to
 * close goes unseen, so a file that is being written must be closed by hand.
 */
#ifndef H5TOOLS_HDF5_HANDLES_H
#define H5TOOLS_HDF5_HANDLES_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>

/* Accepts a zeroed or failed identifier. It clears HDF5's error stack, so read that first. */
static inline void handle_close(hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}

#define SCOPED __attribute__((cleanup(handle_close)))

#endif
