/*
 * The facts that the recorder leaves on a node's group, as docs/formats/attributes.md lists them.
 * They come from the job's environment, so a malformed one counts as unknown and is not an error.
 */
#ifndef H5TOOLS_JOB_RECORDED_FACTS_H
#define H5TOOLS_JOB_RECORDED_FACTS_H

#include "h5tools/job/job.h"
#include "h5tools/slurm/facts.h"

/* Reads the facts of the whole job. Memory and GPUs differ by node: see `node_attributes`. */
void recorded_facts_read(struct job *job, const struct node_step *node, struct job_facts *facts);

#endif
