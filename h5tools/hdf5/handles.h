/* HDF5 identifiers of any kind that close themselves, for objects whose closing cannot lose data.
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
