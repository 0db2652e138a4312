/*
 * The numbers by which a dataset marks a value as missing, which lossy coding must keep exact: its
 * fill value, and the attributes of netCDF and the CF conventions. `_FillValue` and `missing_value`
 * name missing values, and `valid_min`, `valid_max` and `valid_range` make all beyond them missing.
 */
#ifndef H5TOOLS_HDF5_MARKERS_H
#define H5TOOLS_HDF5_MARKERS_H

#include "h5tools/base/memory.h"

#include <hdf5.h>

struct element;

/* Finite and ascending. */
typedef ARRAY(double) marker_list;

/* Of one float in an element. Zeroed, it marks nothing. */
struct markers {
    marker_list missing;
    bool has_minimum, has_maximum;
    double minimum, maximum;
    marker_list all; /* The missing values and the limits together, for the codec. */
};

/*
 * Sets the markers of each leaf that has a bound, past or new. `element` describes the dataset's
 * type. A negative `dataset` stands for one with no markers.
 */
bool markers_load(hid_t dataset, struct element *element, struct error *error);
void markers_free(struct markers *markers);

/* For two numbers that differ: whether either is a missing value, or only one is valid. */
bool markers_tell_apart(const struct markers *markers, double a, double b);

#endif
