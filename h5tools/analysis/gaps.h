/*
 * What a job's profile lacks. Slurm keeps no list of a step's nodes, and a node that died leaves
 * the same empty file as one whose tasks ended before their first sample. So gaps are inferred from
 * what is there: the other nodes' samples, and holes among node indices, task ids and step numbers.
 */
#ifndef H5TOOLS_ANALYSIS_GAPS_H
#define H5TOOLS_ANALYSIS_GAPS_H

#include "h5tools/analysis/outline.h"

enum gap_cause {
    GAP_UNREADABLE,  /* The file cannot be read. */
    GAP_UNFINISHED,  /* It has no samples yet, and its step is not known to be over. */
    GAP_DIED,        /* It has no samples, though the step ran long enough for some. */
    GAP_ABSENT,      /* A node's file is missing. */
    GAP_ABSENT_STEP, /* All of a step's files are missing. */
    GAP_ONLY_WAITED, /* The only step is an idle batch step, so other steps may be missing. */
    GAP_UNPROFILED,  /* It has the node's series, but not its tasks'. */
    GAP_CUT_SHORT,   /* It died, and has the samples that the recorder had saved. */
    GAP_SILENT,     /* It has not been seen to end, but its journal has fallen behind the others. */
    GAP_LOST_ROWS,  /* The recorder dropped some. */
    GAP_UNRECORDED, /* The job did more than the commands that `h5prof record` ran. */
    GAP_RUNNING,    /* It has all its samples so far. Nothing was lost. */
    GAP_TOO_SHORT,  /* It ended before its first sample. Nothing was lost. */
    GAP_CAUSE_COUNT,
};

struct gap {
    enum gap_cause cause;
    char *step;
    /* A name, or as much as is known of an absent node: "a node after n3". NULL for a whole step.
     */
    char *node;
    bool is_node_named;
    double cpu_seconds; /* The most CPU time that it can have held without being sampled. */
    int64_t until;      /* Where the samples of a node from a journal end. Otherwise 0. */
};

static inline bool gap_is_loss(const struct gap *gap)
{
    return gap->cause < GAP_RUNNING;
}

/* Start from {0}. */
struct gaps {
    ARRAY(struct gap) all; /* By step, then by cause. */
    bool has_loss;         /* Some cause comes before GAP_RUNNING. */
    bool is_running;
    /* Steps in which a node lacks some of its task samples, so that its tasks seem to do less. */
    struct name_list uneven_steps;
    bool has_lost_step;
    /* Nodes on which a lost task ran, or may have. How busy their CPUs were is unknown. */
    struct name_list doubtful_nodes;
};

/* The outline's tasks must have been measured. Free the gaps whether or not this succeeds. */
bool gaps_find(const struct job *job, const struct outline *outline, const struct job_facts *facts,
               struct gaps *gaps, struct error *error);
/*
 * Counts the gaps that may be losses or running steps, using only outline_glance(). If there are
 * none, a caller knows without making the job's record that it would have no such note.
 */
bool gaps_count_possible(struct job *job, size_t *count, struct error *error);
/* Adds GAP_UNRECORDED, to the first step. */
bool gaps_add_unrecorded(const struct outline *outline, struct gaps *gaps, struct error *error);
void gaps_free(struct gaps *gaps);

/* Whether the batch step only waited, if there is one. */
bool batch_is_idle(const struct outline *outline);

#endif
