/*
 * Where a command stands: its job, step, node and rank. They come from the environment that Slurm,
 * Open MPI or MPICH has set, and are made up where there is none.
 */
#ifndef H5TOOLS_RECORD_LAUNCH_H
#define H5TOOLS_RECORD_LAUNCH_H

#include "plugins/slurm/journal.h"

enum {
    MOST_LAUNCH_ATTRIBUTES = 24
};

/* Must not move. */
struct launch {
    uint32_t job, step;
    bool is_slurms_job;
    const char *cluster; /* Empty outside Slurm. */
    char node[128];
    char command[16]; /* Its program's name, cut as Linux cuts it. */
    uint32_t rank, ranks, ranks_on_node;
    int64_t start; /* Seconds since 1970. */
    int64_t start_microseconds;
    int64_t job_end;  /* When Slurm will end the job, or 0. */
    int64_t restarts; /* Of the job. */
    char start_text[32];
    /* For the node's group, named as Slurm and the recorder name them. */
    struct journal_attribute attributes[MOST_LAUNCH_ATTRIBUTES];
    size_t attribute_count;
};

void launch_describe(struct launch *launch, const char *program);

#endif
