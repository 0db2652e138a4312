/* How a table's cursor reaches the files of its job. Private to job/. */
#ifndef H5TOOLS_JOB_NODE_GROUPS_H
#define H5TOOLS_JOB_NODE_GROUPS_H

#include "h5tools/job/job.h"

#include <hdf5.h>

/* The job owns `file`, which is valid until the next call on the job. Close the group. */
bool job_open_node(struct job *job, const struct node_step *node, hid_t *file, hid_t *group,
                   struct error *error);
/* Puts the node's file and group before the error, and returns false. */
bool node_step_fail(const struct node_step *node, struct error *error);

#endif
