/*
 * What a caller knows of a kind of file beyond HDF5's own rules. Copying and comparing take a
 * pointer to these, or NULL for a file of which nothing is known.
 *
 * A file with conventions is a record of samples. Its lists of compound rows are tables, which are
 * finished: a missing chunk is damage rather than a gap, and a copy needs no room to grow.
 */
#ifndef H5TOOLS_HDF5_CONVENTIONS_H
#define H5TOOLS_HDF5_CONVENTIONS_H

#include <hdf5.h>
#include <stdbool.h>

struct conventions {
    /* Whether one of two faithful copies may lack an attribute of this name. */
    bool (*is_optional_attribute)(const char *name);
    /* The part of a table's path that it shares with its like, under which fields are reported. */
    const char *(*table_label)(const char *path, size_t *length);
};

#endif
