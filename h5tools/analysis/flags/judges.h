/*
 * What the files that raise flags have in common. Each judge adds at most one finding for a flag.
 */
#ifndef H5TOOLS_ANALYSIS_FLAGS_JUDGES_H
#define H5TOOLS_ANALYSIS_FLAGS_JUDGES_H

#include "h5tools/analysis/flags/flags.h"
#include "h5tools/analysis/flags/wording.h"

/* The share of a job's CPU time put at stake by a fault whose cost cannot be measured. */
#define NOMINAL_STAKE 0.1
/* A finding about tasks or steps needs them to last at least this share of the run. */
#define LEAST_SHARE_OF_RUN 0.1

typedef bool judge(const struct usage *usage, const struct thresholds *thresholds,
                   struct findings *findings, struct error *error);

judge judge_balance, judge_stall, judge_memory_growth, judge_small_io;
judge judge_unused_nodes, judge_idle_gpu, judge_unused_memory, judge_memory_limit, judge_time_limit;

/* Takes over what `finding` owns, even on failure, when its evidence may be NULL. */
bool findings_add(struct findings *findings, struct finding *finding, struct error *error);
void finding_free(struct finding *finding);

/* "Task 5", "Tasks 3, 4 and 5" or "Tasks 1-127 and 129-255", cut short if it runs on. */
struct task_list {
    char text[200];
};

/* Sorts the finding's tasks too. */
struct task_list finding_list_tasks(struct finding *finding);

/*
 * Samples miss short processes, so a task that runs them looks idle. Returns true if accounting's
 * total suggests that this many CPU seconds, which the samples show as wasted, were in fact used.
 */
bool accounting_refutes_waste(const struct usage *usage, double cpu_seconds);

#endif
