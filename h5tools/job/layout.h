/* Where things are inside Slurm's files, and opening them without trusting what they claim. */
#ifndef H5TOOLS_JOB_LAYOUT_H
#define H5TOOLS_JOB_LAYOUT_H

#include "h5tools/base/name_list.h"
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/group.h"
#include "h5tools/job/files.h"
#include "h5tools/slurm/names.h"
#include "h5tools/slurm/series.h"

#include <hdf5.h>

/* A job file holds /STEPS_GROUP/<step>/NODES_GROUP/<node>; a node-step file holds /<node>. */
#define STEPS_GROUP "Steps"
#define NODES_GROUP "Nodes"
/* In a node's group, these mark the layout from before Slurm 15.08. */
#define OLD_SERIES_GROUP "Time Series"
#define OLD_TOTALS_GROUP "Totals"

/* Each is an array of one 32-bit integer. The first two are on the root, the third on each step. */
#define JOB_ID_ATTRIBUTE "Job Id"
#define STEP_COUNT_ATTRIBUTE "Number of Steps"
#define NODE_COUNT_ATTRIBUTE "Number of Nodes"
/* Text on the root: ClusterName, where the merge found one in Slurm's configuration. */
#define CLUSTER_ATTRIBUTE "Cluster Name"
/* Text on a node's group. */
#define NODE_NAME_ATTRIBUTE "Node Name"
#define START_TIME_ATTRIBUTE "Start Time"
/* Integers on the group of a node that came from a journal. docs/formats/attributes.md defines
 * them. */
#define CUT_SHORT_ATTRIBUTE "Cut Short"
#define LOST_ROWS_ATTRIBUTE "Lost Rows"
/* The recorder gives this to the node's group in Slurm's file too. Seconds since 1970. */
#define STEP_START_ATTRIBUTE "Step Start Time"

enum file_kind {
    FILE_KIND_JOB,
    FILE_KIND_NODE_STEP,
    FILE_KIND_OTHER, /* HDF5, but no profile. */
};

/* The layout from before Slurm 15.08 is an error that says so. */
bool file_identify(hid_t file, enum file_kind *kind, struct error *error);
/* Sets the error about that old layout, and returns false. */
bool refuse_old_layout(struct error *error);
/* Gives the id in the root's attribute, or else in a name like job_<id>.h5, or else 0. */
bool job_file_id(hid_t file, const char *path, uint32_t *job, struct error *error);

/* `path` leads from the file's root to the node's group. */
typedef bool node_group_visitor(void *context, const char *step, const char *node, const char *path,
                                struct error *error);

/*
 * Visits each step's nodes in name order, stopping at the first false. Links that are soft or
 * external, or that reach one group twice, are errors.
 */
bool job_file_visit_nodes(hid_t file, node_group_visitor *visit, void *context,
                          struct error *error);
/*
 * The name of a node-step file's one group, which is also its path. The caller frees it. A file
 * that its writer still holds open is an error.
 */
bool node_step_file_node(hid_t file, char **node, struct error *error);

struct node_attributes;

/*
 * Reads an integer attribute that the recorder wrote. -1 if it is absent, negative or no integer.
 */
int64_t node_read_fact(hid_t node, const char *name);
bool node_read_attributes(hid_t node, struct node_attributes *attributes, struct error *error);

#endif
