/*
 * What a new job file will hold: the inputs' nodes, and those of the file that it replaces. The
 * plan is made from names and from the old file alone, before any input is opened. The merge then
 * notes in it what became of each node.
 */
#ifndef H5TOOLS_MERGE_PLAN_H
#define H5TOOLS_MERGE_PLAN_H

#include "h5tools/base/destination.h"
#include "h5tools/base/memory.h"
#include "h5tools/base/permissions.h"
#include "h5tools/job/files.h"
#include "h5tools/job/listing.h"
#include "h5tools/job/missing.h"
#include "h5tools/merge/annotations.h"
#include "h5tools/merge/removable.h"
#include "h5tools/slurm/facts.h"

struct merge_job;
struct merge_options;

enum node_fate {
    NODE_LEFT_OUT,
    NODE_FROM_INPUT,
    NODE_FROM_OLD_FILE,
};

struct plan_node {
    const char *step, *name;
    const struct node_step_file *file; /* Slurm's, under its own name, or NULL. */
    const char *input;       /* NULL if only the old file has the node, or lists it as missing. */
    struct file_stamp stamp; /* The input's, from before it was read. */
    bool is_in_old_file;
    /*
     * If the node has both a journal and Slurm's file, this is the one that is not the input. It is
     * removed together with the input.
     */
    const char *companion;
    struct file_stamp companion_stamp;
    bool has_live_journal; /* Its step is not known to be over. */
    bool has_unread_journal;
    /* Filled in as the node is written. */
    enum node_fate fate;
    unsigned observations;
    uint64_t digest, decoded_bytes;
    int64_t start, end; /* Of its input's first table, in seconds since 1970, or 0. */
    char *failure;      /* Why its input could not be read. */
    bool is_damaged_in_old_file;
    struct removal_evidence evidence;
};

/* A journal, or a file that the recorder saved. choice.h may make it its node's input. */
struct plan_extra {
    const struct node_step_file *file;
    struct file_stamp stamp;
};

/* An input that belongs in a backup. */
struct aside {
    struct sighting seen;
    struct node_step_file file; /* Its texts are those of the job's inputs. */
    bool is_over;               /* A later copy of its node-step proves that its step is over. */
    const char *reason;         /* Why it is set aside, worded to follow the file's name. */
};

typedef ARRAY(struct aside) asides;

struct plan {
    ARRAY(struct plan_node) nodes;   /* By step and then by name. */
    ARRAY(struct plan_extra) extras; /* Each has a node. */
    asides asides;
    bool has_earlier_run; /* Two copies of a node-step are from different runs. */
    const char *cluster;  /* Of the inputs, or NULL. */
    size_t input_count;
    size_t left_out; /* Inputs that were refused, each with a warning. */
    size_t gone;     /* Inputs that another merge has taken since they were listed. */
    bool extends;    /* The old file is this job's. */
    bool old_file_is_unopenable;
    /* The old file holds every input's node, and was written after all of them. */
    bool is_up_to_date;
    /* Why the old file must be kept as a backup; empty if the new one will hold all of it. */
    struct error backup_reason;
    struct permissions permissions; /* The old file's, or else what all the inputs allow. */
    uint64_t decoding_limit;        /* See budget.h. */
    struct annotations annotations;
    struct job_facts old_facts;
    bool learns_facts; /* The annotations hold facts that differ from `old_facts`. */
    struct missing_nodes was_missing, missing; /* As the old file lists them, and the new one. */
    ARRAY(char *) texts;
};

/*
 * Refuses an output that is also an input. `ignores_old_file` says that the old file is known to
 * hold an earlier job. `plan` needs plan_free() even after a failure.
 */
bool plan_make(struct plan *plan, const struct merge_job *job, const struct merge_options *options,
               const struct destination *destination, bool ignores_old_file, struct error *error);
void plan_free(struct plan *plan);

#endif
