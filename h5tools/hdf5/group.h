/*
 * Walking down a file that should be a plain tree. HDF5 allows cycles, and links that lead
 * anywhere, even to other files. A reader that goes only through these functions meets neither, and
 * so visits each group once and never leaves the file. objects.h walks files of any form.
 */
#ifndef H5TOOLS_HDF5_GROUP_H
#define H5TOOLS_HDF5_GROUP_H

#include "h5tools/base/name_list.h"
#include "h5tools/hdf5/error.h"

#include <hdf5.h>

/* Refuses a group with several names, which is how a cycle shows. Close it with H5Gclose. */
bool group_open(hid_t parent, const char *path, hid_t *group, struct error *error);
/* The same check, for a group that is already open. */
bool group_require_single_name(hid_t group, struct error *error);

/* Lists a group's members in name order. A soft or external link among them is an error. */
bool group_list(hid_t group, struct name_list *members, struct error *error);
/* With a lower limit than MAX_GROUP_MEMBERS. */
bool group_list_at_most(hid_t group, unsigned limit, struct name_list *members,
                        struct error *error);

#endif
