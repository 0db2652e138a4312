/* What any HDF5 file holds, for people to read: a line for each dataset. No values are read. */
#ifndef H5TOOLS_ARCHIVE_CONTENTS_H
#define H5TOOLS_ARCHIVE_CONTENTS_H

#include "h5tools/base/output.h"

#include <hdf5.h>

/* Writes nothing unless every dataset could be described. `name` is the file's. */
bool contents_write(hid_t file, const char *name, const struct output *output, struct error *error);

#endif
