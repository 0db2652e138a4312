/*
 * Which copy of a node-step counts. One node's part of one step can lie in a journal, in Slurm's
 * file and in a job file at once, and a requeued job leaves copies of several runs. The reader and
 * the merge both ask here, so a job reads the same before a merge and after it.
 */
#ifndef H5TOOLS_JOB_COPIES_H
#define H5TOOLS_JOB_COPIES_H

#include "h5tools/job/inspection.h"

/* In rising order: a copy replaces another if its rank is above COPY_EQUAL. */
enum copy_rank {
    COPY_OF_EARLIER_RUN,
    COPY_LESSER, /* It is from the same run, but has fewer rows or is unreadable. */
    COPY_EQUAL,
    COPY_FULLER,
    COPY_OF_LATER_RUN, /* Even if it is not yet readable, it shows that the other is out of date. */
};

/* How `copy` ranks against `other`. It touches no file. */
enum copy_rank copy_rank_beside(const struct inspection *copy, const struct inspection *other);

static inline bool copies_are_of_one_run(const struct inspection *a, const struct inspection *b)
{
    const enum copy_rank rank = copy_rank_beside(a, b);
    return rank != COPY_OF_EARLIER_RUN && rank != COPY_OF_LATER_RUN;
}

#endif
