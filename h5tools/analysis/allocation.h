/*
 * What a job held, and what it did on each node. A profile states no allocation: its steps only
 * show how much the job held at least. Slurm's facts give the true figures, where we have them.
 */
#ifndef H5TOOLS_ANALYSIS_ALLOCATION_H
#define H5TOOLS_ANALYSIS_ALLOCATION_H

#include "h5tools/analysis/outline.h"
#include "h5tools/slurm/accounting.h"

/* Start from {0}: a zero is unknown. GPUs and the time limit are in the facts. */
struct allocation {
    double nodes, cpus;
    bool knows_nodes, knows_cpus; /* Otherwise the job held at least so many. */
    double node_memory;           /* Bytes, on the node that the job filled most. */
};

struct node_use {
    const char *name;   /* It points into the job. */
    double cpus;        /* Held, at least. */
    double memory_held; /* Bytes. 0 if unknown. */
    size_t tasks;       /* Of the numbered step that had most here. */
    double peak_memory; /* NaN without samples. */
    bool did_work;      /* Or may have, unseen. */
};

/* In the order of the outline's `by_node`. */
typedef ARRAY(struct node_use) node_uses;

/*
 * The facts of the run that the outline shows: from `accounting`, which may be NULL, and where
 * that has none, from the job's own files.
 */
void facts_of_run(struct job *job, const struct outline *outline,
                  const struct accounting *accounting, struct job_facts *facts);

/*
 * Completes the nodes, which have their names and peaks. The tasks must have been measured. The
 * memory is left for memory_summarize(), which finds the fullest node.
 */
struct allocation allocation_find(const struct outline *outline, const struct job_facts *facts,
                                  node_uses *nodes);

/* Whether the step's tasks are, or could be, mpirun's daemons, each with any number of ranks. */
bool step_may_be_launcher(const struct outline *outline, const struct step *step,
                          const struct job_facts *facts);

#endif
