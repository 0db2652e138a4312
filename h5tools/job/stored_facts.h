/*
 * A job's facts as a job file keeps them: an attribute of the root for each one that is known.
 * slurm/facts.c names them, and docs/formats/attributes.md has the format.
 */
#ifndef H5TOOLS_JOB_STORED_FACTS_H
#define H5TOOLS_JOB_STORED_FACTS_H

#include "h5tools/base/error.h"
#include "h5tools/slurm/facts.h"

#include <hdf5.h>

/* An attribute with one of these names but another type was not written by us, and is ignored. */
void stored_facts_read(hid_t job_file, struct job_facts *facts);

/* The cluster's name, which the caller frees. NULL if the file has none. */
char *stored_cluster_read(hid_t job_file);

#endif
