/* What job.c, which serves an open job, shares with opening.c, which lists its node-steps. */
#ifndef H5TOOLS_JOB_JOB_PRIVATE_H
#define H5TOOLS_JOB_JOB_PRIVATE_H

#include "h5tools/job/job.h"

#include <hdf5.h>

struct job {
    char *name;
    uint32_t id;
    bool is_excerpt, has_earlier_run;
    char *cluster;
    struct job_facts facts;
    ARRAY(struct node_step) nodes, unselected;
    ARRAY(struct unread_node) unread;
    ARRAY(char *) texts; /* Owns the strings that the job and its node-steps point to. */
    const char *last_step;

    const char *main_file; /* The one file that may hold several nodes, or NULL. */
    const char *merged_to; /* The job file that took the place of files removed as we read. */
    ARRAY(const char *) files;
    /* The file that was used last stays open, since the next table is usually in it too. */
    const char *open_path;
    hid_t open_file;
};

/* Returns `text`, which the job frees as it closes. NULL, from a failed call, passes through. */
const char *job_keep(struct job *job, char *text, struct error *error);
/* Opens `path` in place of the open file. It is compared by address, so the job must own it. */
bool job_switch_file(struct job *job, const char *path, struct error *error);
bool file_has_gone(const char *path);
/*
 * Redirects a node-step whose file has been removed to its group in the job file. A merge removes a
 * file only once the job file holds its samples.
 */
bool job_follow_merge(struct job *job, struct node_step *node, struct error *error);

#endif
