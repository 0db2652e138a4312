/*
 * What a Slurm job does on this node outside its recorded commands. A limit of memory is for the
 * whole job, so the advice must know what ran before a command and what runs beside it.
 *
 * The job's processes are those of this user that have the job's id and this node's name in their
 * environment. That also finds background processes and orphans.
 */
#ifndef H5TOOLS_RECORD_REST_OF_JOB_H
#define H5TOOLS_RECORD_REST_OF_JOB_H

#include "h5tools/record/launch.h"
#include "h5tools/record/tree.h"

/* What the job has done before a command. Sizes are in bytes. */
struct job_past {
    int64_t start; /* Of its oldest process on this node, in seconds since 1970. */
    /* A page for each page fault of its processes, and of the children that they have waited for.
     */
    int64_t touched;
    int64_t peak;         /* Of its cgroup, without the page cache. Positive if it has one. */
    int64_t shared_files; /* What it has left in /dev/shm. */
};

/* Call it before the command starts. Outside Slurm, it gives zeros. */
struct job_past job_past_find(const struct launch *launch);

/* The bytes that the job's unrecorded processes hold now. It saves reading the members of `tree`.
 */
int64_t rest_of_job_memory(const struct tree *tree);

/* Whether another `h5prof record` of the same Slurm job is already recording this process. */
bool is_already_recorded(void);

#endif
