/*
 * Comparing things that point at values stored elsewhere: a region reference, a virtual dataset, or
 * one in external storage. The files that they name are never opened, so two are the same if they
 * name the same parts of the same things.
 */
#ifndef H5TOOLS_HDF5_MAPPING_H
#define H5TOOLS_HDF5_MAPPING_H

#include <hdf5.h>
#include <stdbool.h>

/* Whether two dataspaces select as many elements, within the same bounds. */
bool same_region(hid_t a, hid_t b);
/* Whether two datasets' creation lists name the same virtual sources or external files. */
bool same_mapping(hid_t a, hid_t b);

#endif
