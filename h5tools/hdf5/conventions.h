/*
 * What a caller knows about a kind of file beyond HDF5's own rules. Copying and comparing take a
 * pointer to these conventions, or NULL for a file about which nothing is known.
 *
 * A file with conventions is a profile. Its one-dimensional compound datasets are tables, which are
 * finished: a missing chunk is damage rather than a gap, and a copy needs no room to grow. Its many
 * tables are of a few kinds, so a field is reported once for each kind.
 */
#ifndef H5TOOLS_HDF5_CONVENTIONS_H
#define H5TOOLS_HDF5_CONVENTIONS_H

#include <stdbool.h>

struct conventions {
    /* Whether one of two faithful copies may lack an attribute of this name. */
    bool (*is_optional_attribute)(const char *name);
};

#endif
