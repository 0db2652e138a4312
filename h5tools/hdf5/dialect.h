/*
 * What other programs expect of the datasets that they wrote. PyTables (and so pandas) and netCDF
 * build formats of their own on HDF5, and keep part of their meaning in how a dataset is stored. A
 * copy can hold every value and still be useless to them. Each marks its datasets with attributes,
 * by which the copier knows what to leave alone, and the comparison what else to check.
 */
#ifndef H5TOOLS_HDF5_DIALECT_H
#define H5TOOLS_HDF5_DIALECT_H

#include "h5tools/hdf5/error.h"

#include <hdf5.h>

enum dialect {
    DIALECT_NONE,
    /* Sizes its buffers and caches by a dataset's chunks. */
    DIALECT_PYTABLES,
    /* Part of a column's index, whose slices PyTables finds by the shape of the chunks. */
    DIALECT_PYTABLES_INDEX,
    /* Takes a dimension's limit from the maximum shape, and refuses filters on strings. */
    DIALECT_NETCDF,
};

enum dialect dialect_of(hid_t dataset);

/* Whether PyTables keeps a sorted index of `field`, such as "position.x", of the table at `path`.
 */
bool dialect_has_index(hid_t file, const char *path, const char *field, bool *has_index,
                       struct error *error);

#endif
