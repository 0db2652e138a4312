/*
 * Advice on nodes, tasks and CPUs. A job never gets fewer tasks than it ran, since a task may be an
 * MPI rank. Where its tasks are unknown, it gets only lines that leave them alone.
 */
#ifndef H5TOOLS_ANALYSIS_LAYOUT_H
#define H5TOOLS_ANALYSIS_LAYOUT_H

#include "h5tools/analysis/usage.h"

/* A member that is 0 gets no #SBATCH line. */
struct layout {
    double nodes, tasks, tasks_per_node, cpus_per_task;
    bool drops_nodes;
    double cpus_before;   /* The most CPUs that a task had. */
    double extra_seconds; /* The most by which fewer CPUs could lengthen the run. */
};

/* Fewer nodes or CPUs for a job that completed. All zero unless they are shown to be safe. */
struct layout layout_smaller(const struct usage *usage);
/* The nodes and tasks that the job had. All zero unless each node had the same number of tasks. */
struct layout layout_as_it_was(const struct usage *usage);

#endif
