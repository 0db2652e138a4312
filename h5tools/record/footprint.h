/*
 * The memory that a tree of processes holds: without mapped files, which the kernel can drop, with
 * shared pages counted once, and with the peaks that came and went between two looks.
 */
#ifndef H5TOOLS_RECORD_FOOTPRINT_H
#define H5TOOLS_RECORD_FOOTPRINT_H

#include "h5tools/record/tree.h"
#include "h5tools/slurm/configuration.h"
#include "plugins/slurm/cgroup.h"

struct footprint {
    int64_t peak; /* Bytes. */
    /*
     * What a limit must allow: the peak with the mapped files, which a program may read again and
     * again, with `beside`, and with all that Slurm counts if it kills jobs by its own samples.
     */
    int64_t needed;
    /* The highest sum of all processes' RSS, which counts a shared page once for each. */
    int64_t summed_rss;
    /* The caller sets these two. */
    enum memory_police police;
    int64_t beside; /* Bytes that the rest of the job holds on this node. */
    /* Private. */
    int64_t largest_mark, total_at_largest_mark;
    int64_t unweighed;       /* Bytes that may have changed hands since the last weighing. */
    int64_t next_weighing;   /* By the monotonic clock. */
    struct cgroup cgroup;    /* Its folder is empty if it cannot serve. */
    int64_t cgroup_at_start; /* Bytes that are not the command's. */
};

/* Call it before the command starts. */
void footprint_start(struct footprint *footprint);
/* After each tree_look(). It sets each member's `memory`. */
void footprint_look(struct footprint *footprint, struct tree *tree);
/*
 * Takes the mark of the largest process that has ended, as wait4() gives it. Returns by how much
 * that passes all that was seen.
 */
int64_t footprint_add_ended(struct footprint *footprint, int64_t mark);

#endif
