/*
 * What hdf5/ must be told of Slurm's files in order to copy and compare them. That folder handles
 * any HDF5 file and knows nothing of profiles, so the commands pass it these.
 */
#ifndef H5TOOLS_JOB_CONVENTIONS_H
#define H5TOOLS_JOB_CONVENTIONS_H

#include "h5tools/hdf5/conventions.h"
#include "h5tools/hdf5/tolerance.h"

#include <hdf5.h>

extern const struct conventions profile_conventions;

/* Those above for a job file or node-step file in a layout that we read, and otherwise NULL. */
const struct conventions *conventions_of(hid_t file);

/* Takes the spellings of --series, such as "task" for Tasks and "Lustre" for Filesystem. */
table_alias_test is_series_alias;
/* tolerances_parse(), with those spellings. */
bool profile_tolerances_parse(const char *text, struct tolerances *list, struct error *error);

#endif
