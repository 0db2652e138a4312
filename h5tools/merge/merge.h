/*
 * Merging one job's node-step files into its job file. Workers encode the nodes, one writer stores
 * them in a temporary file, and the workers read that back. Only then is it synced and renamed, and
 * only after that are inputs removed. docs/reference/merge.md states the guarantees.
 */
#ifndef H5TOOLS_MERGE_MERGE_H
#define H5TOOLS_MERGE_MERGE_H

#include "h5tools/job/listing.h"
#include "h5tools/merge/errand.h"
#include "h5tools/merge/plan.h"
#include "h5tools/slurm/accounting.h"
#include "h5tools/slurm/configuration.h"

/* Any callback may be NULL. */
struct merge_listener {
    /* One line each: an input that is left out or kept, an old file that is backed up. */
    void (*warn)(void *context, const char *line);
    void (*progress)(void *context, uint64_t done, uint64_t total);
    /* In a dry run, each input that would be merged. */
    void (*would_merge)(void *context, const char *input, const char *output, bool would_remove);
    void *context;
};

/* All zeros is a lossless merge that keeps its inputs. */
struct merge_options {
    struct storage storage;
    bool remove_inputs;
    bool dry_run;
    bool has_ended;                      /* The caller knows that the chosen steps are over. */
    uint64_t max_job_seconds;            /* The site's MaxJobTime, or 0. */
    const struct accounting *accounting; /* It may be NULL. */
    /* A step that seems to be running is no trouble, and is passed over in silence. */
    bool expects_running_steps;
    /* For a merge on behalf of others: follow no link, and give a new output its inputs' owner. */
    bool on_behalf;
    /*
     * With `on_behalf`: root ran the command, though this process may have taken the ids of the
     * inputs' owner.
     */
    bool is_for_root;
    /* With `on_behalf`: the bytes that it may decode beyond its files' own limits (budget.h). */
    uint64_t reserve;
    const struct cluster *cluster; /* It may be NULL. */
    /*
     * Skip a job whose job file holds all its inputs and is newer, unless inputs are to be removed.
     */
    bool skips_finished_jobs;
    struct pool *pool; /* Its workers must run errand_work(). */
    /* If set, `remove_inputs` only adds to this list, for removal_finish(). */
    struct packet *postponed_removals;
    struct merge_listener listener;
};

struct merge_job {
    uint32_t id;
    const struct node_step_file *inputs;
    size_t input_count;
    const char *output;
    const struct job_selection *steps; /* NULL if the inputs are all the files of the job. */
};

struct merge_result {
    size_t merged;
    size_t unreadable;  /* Each was named in a warning, and is kept. */
    size_t unfinished;  /* Merged, but kept: they have no samples, and their step may be running. */
    bool is_busy;       /* It failed because a lock was held, and may be tried again. */
    bool is_refused;    /* It was not tried. The cause was reported for another job of its user. */
    double saved_bytes; /* The size of the inputs that were removed, less the outputs' growth. */
    bool is_over_budget;  /* An input decodes to more than budget.h allows. */
    uint64_t drawn_bytes; /* From the reserve. */
    bool has_output;      /* False if nothing was readable, and the job had no file yet. */
};

/* One merge under way. It must not move. */
struct merge {
    struct merge_job job;
    const struct merge_options *options;
    struct merge_result result;
    bool has_failed;
    struct error error;
    /* Private to merge/. */
    struct destination destination;
    struct plan plan;
    struct writer *writer;
    bool has_chosen, must_restart, ignores_old_file; /* See choice.h. */
    bool is_ready;                      /* A checked temporary file waits to be put in place. */
    uint64_t version;                   /* Of the job file that errands name. */
    uint64_t most_bytes, decoded_bytes; /* Only on behalf of others. */
};

/*
 * May fork, so call it with no HDF5 file open. When no input is readable it writes nothing and
 * still returns true. Without inputs, it succeeds only if `output` is already this job's file.
 */
bool merge_job(const struct merge_job *job, const struct merge_options *options,
               struct merge_result *result, struct error *error);

/*
 * merge_job() in two halves, so that many merges can share their syncs. merge_begin() takes the
 * lock, and writes and checks the temporary file. Call merge_finish() even if that failed.
 */
void merge_begin(struct merge *merge, const struct merge_job *job,
                 const struct merge_options *options);
void merge_finish(struct merge *merges, size_t count);

/* Private to merge/. */

/*
 * As merge_finish(), but it does not merge the inputs that were set aside. The caller frees the
 * plans.
 */
void merge_put_in_place(struct merge *merges, size_t count);
/* Sends a line to the listener. */
void merge_warn(const struct merge_options *options, const char *format, ...) PRINTF_LIKE(2);
/* An errand about a node, in which the caller still has to name the files. */
struct errand merge_errand(const struct merge *merge, enum errand_kind kind, const char *step,
                           const char *node);

#endif
