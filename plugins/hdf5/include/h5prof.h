/*
 * libh5prof: the h5prof compression filter for programs that link HDF5 themselves.
 *
 * Each function returns a negative value on failure and leaves the cause on HDF5's error stack.
 */
#ifndef H5PROF_H
#define H5PROF_H

#include <hdf5.h>

#ifdef __cplusplus
extern "C" {
#endif

#define H5PROF_API __attribute__((visibility("default")))

#define H5PROF_FILTER_ID 48371

/* The first of the filter's cd_values. */
enum h5prof_mode {
    /* Every byte comes back. */
    H5PROF_LOSSLESS = 0,
    /* Each float stays within the tolerance, however often it is rewritten. */
    H5PROF_GRID = 1,
    /* The same as H5PROF_GRID, since zfp's error would grow with each rewrite of a chunk. */
    H5PROF_ZFP = 2
};

/* Makes the filter known to HDF5, with no plugin path. Call it before reading or appending. */
H5PROF_API herr_t h5prof_register(void);

/*
 * Register the filter and put it on a dataset creation property list, in place of any earlier
 * h5prof setting. The list also needs H5Pset_chunk. `tolerance` is an absolute error from 1e-300 to
 * 4e9, rounded down to nine digits, and applies to every float and double of the dataset.
 */
H5PROF_API herr_t h5prof_set_lossless(hid_t dcpl);
H5PROF_API herr_t h5prof_set_tolerance(hid_t dcpl, enum h5prof_mode mode, double tolerance);

/* As h5prof_set_lossless, at the fast level: the encoder searches less, for larger chunks. */
H5PROF_API herr_t h5prof_set_fast(hid_t dcpl);

/* Reads a list's setting back. Without the filter, that is H5PROF_LOSSLESS and 0. */
H5PROF_API herr_t h5prof_get_tolerance(hid_t dcpl, enum h5prof_mode *mode, double *tolerance);

#ifdef __cplusplus
}
#endif

#endif
