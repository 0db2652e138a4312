/*
 * What to ask for next time. Too little kills a job and too much only makes it wait, so the advice
 * leans one way: it has a margin, and it is never for less unless the whole of a run that succeeded
 * has been seen. docs/reference/summary.md states the rules for users.
 */
#ifndef H5TOOLS_ANALYSIS_ADVICE_H
#define H5TOOLS_ANALYSIS_ADVICE_H

#include "h5tools/analysis/usage.h"

/* Why nothing is lowered. */
enum restraint {
    RESTRAINT_NONE,
    RESTRAINT_FEW_SAMPLES,     /* This one leaves the time open to advice. */
    RESTRAINT_DOUBTFUL_MEMORY, /* So does this. */
    RESTRAINT_UNSEEN_WORK,     /* And this: accounting has far more CPU time than the samples. */
    RESTRAINT_INCOMPLETE,
    RESTRAINT_REQUEUED,
    RESTRAINT_NEAR_LIMIT, /* And how it ended is unknown. */
    RESTRAINT_FAILED,
    RESTRAINT_TIMEOUT,
    RESTRAINT_OUT_OF_MEMORY,
};

/* Start from {0}: a zero should stay as it is. */
struct suggestion {
    double memory; /* Bytes on each node. */
    double time;   /* Seconds, in whole minutes. */
    double cpus_per_task;
    double nodes;
    /* The layout that those last two are meant for. It is known if either of them is. */
    double layout_nodes, tasks, tasks_per_node;
    enum restraint restraint;
    bool keeps_memory; /* `memory` is the request, which a new layout must not change. */
    bool doubles_memory, doubles_time; /* The run hit that limit, so its need is unknown. */
    bool presumes_one_task;            /* The script started no step, but it may have run mpirun. */
    bool presumes_success;             /* How the job ended is unknown. */
};

/* `is_complete` says that the profile shows the whole job. */
struct suggestion suggest(const struct usage *usage, bool is_complete);

#endif
