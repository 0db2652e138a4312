/*
 * Which of a dataset's floats were stored lossily before, and which may be now. No float is both,
 * since the errors would add up.
 */
#ifndef H5TOOLS_HDF5_LOSS_H
#define H5TOOLS_HDF5_LOSS_H

#include "h5tools/hdf5/element.h"
#include "h5tools/hdf5/tolerance.h"

struct loss {
    bool has_past, has_new;
    bool spared; /* A bound was asked for a field that already has one. */
    /* The Tolerance attribute for a copy. NULL if the dataset's own, or none, will do. */
    char *bounds_text;
};

/*
 * Sets the bounds of the element's leaves: past ones from the dataset's attribute and filter, and
 * new ones from `asked`, whose matches it notes. `asked` may be NULL. The caller frees
 * `bounds_text`. A negative `dataset` stands for one with no past bounds.
 */
bool loss_plan(hid_t dataset, const char *path, struct element *element, struct tolerances *asked,
               struct loss *loss, struct error *error);

/*
 * The name that a table has in common with others of its kind: its own, or where tables are
 * numbered, its group's. For "Tasks/3", that is "Tasks".
 */
const char *table_name_in_path(const char *path, size_t *length);

#endif
