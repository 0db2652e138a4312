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
    ARRAY(char *) texts; /* Owns what those point to. */
    const char *last_step;

    const char *main_file; /* The one file that may hold several nodes, or NULL. */
    const char *merged_to; /* Where a merge has taken files to since the job was opened. */
    ARRAY(const char *) files;
    /* What was opened last stays open, since the next table mostly wants it too. */
    const char *open_path;
    hid_t open_file;
};

/* Takes over `text`, which may be NULL after a failure, for as long as the job lasts. */
const char *job_keep(struct job *job, char *text, struct error *error);
/* Makes `path`, which must be one of the job's own texts, the open file. */
bool job_switch_file(struct job *job, const char *path, struct error *error);
bool file_has_gone(const char *path);
/* Turns a node whose file has gone to the job file. A merge removes no file that it does not hold.
 */
bool job_follow_merge(struct job *job, struct node_step *node, struct error *error);

#endif
