/*
 * What hdf5/ needs to know about Slurm's files in order to copy and compare them. That folder
 * handles any HDF5 file and knows nothing of profiles, so the commands pass it these conventions.
 */
#ifndef H5TOOLS_JOB_CONVENTIONS_H
#define H5TOOLS_JOB_CONVENTIONS_H

#include "h5tools/hdf5/conventions.h"
#include "h5tools/hdf5/tolerance.h"

#include <hdf5.h>

extern const struct conventions profile_conventions;

/* Returns &profile_conventions for a job file or node-step file that we can read, or else NULL. */
const struct conventions *conventions_of(hid_t file);

/* Takes the spellings of --series, such as "task" for Tasks and "Lustre" for Filesystem. */
table_alias_test is_series_alias;
/* tolerances_parse(), with those spellings. */
bool profile_tolerances_parse(const char *text, struct tolerances *list, struct error *error);

#endif
