/*
 * Failures of libhdf5, as one line. The library reports a failure as a stack of entries, one for
 * each layer that it passed through. Only the innermost names the cause, so that is the one we
 * keep.
 */
#ifndef H5TOOLS_HDF5_ERROR_H
#define H5TOOLS_HDF5_ERROR_H

#include "h5tools/base/error.h"

/* Adds ": " and the cause. Call it before any other HDF5 function, which would clear the stack. */
void error_set_hdf5(struct error *error, const char *format, ...) PRINTF_LIKE(2);

#define fail_hdf5(...) (error_set_hdf5(__VA_ARGS__), false)

#endif
