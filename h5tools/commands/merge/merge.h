/* Merging a job's node-step files into its job file. docs/merge.md states the guarantees. */
#ifndef H5TOOLS_COMMANDS_MERGE_MERGE_H
#define H5TOOLS_COMMANDS_MERGE_MERGE_H

#include "h5tools/hdf5/storage.h"
#include "h5tools/job/listing.h"

struct allowance;
struct crew;
struct receipt;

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
    bool has_ended; /* The caller knows that the chosen steps are over. */
    /* A step that seems to be running is no trouble, and is passed over in silence. */
    bool expects_running_steps;
    /* For a merge on behalf of others: follow no link, and give a new output its inputs' owner. */
    bool on_behalf;
    struct allowance *allowance; /* With `on_behalf`: what is left of the run's. */
    /* Unless inputs are to be removed, leave a job file that is newer than all and holds them. */
    bool skips_finished_jobs;
    unsigned workers;  /* Processes to fork; 0 means one for each usable core. */
    struct crew *crew; /* Workers that are already running, in place of forked ones. */
    /* If set, `remove_inputs` only adds to this list, for receipts_redeem(). */
    struct receipt **receipts;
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
    size_t unreadable; /* Each was named in a warning, and is kept. */
    size_t unfinished; /* Merged, but kept: they have no samples, and their step may be running. */
    bool is_busy;    /* It failed for a lock that it would not wait for, and may be tried again. */
    bool has_output; /* False if nothing was readable, and the job had no file yet. */
};

/*
 * Forks, so call it with no HDF5 file open. When no input is readable it writes nothing and still
 * returns true. Without inputs, it succeeds only if `output` is already this job's file.
 */
bool merge_job(const struct merge_job *job, const struct merge_options *options,
               struct merge_result *result, struct error *error);

/* Fails unless each name in the tolerance means a float in some input. It forks too. */
bool merge_check_tolerance(const struct node_step_files *inputs,
                           const struct merge_options *options, struct error *error);

/* Removes the inputs of `options->receipts` whose job files are unchanged. Failures are warned of.
 */
bool receipts_redeem(const struct merge_options *options);

/* How many workers to fork for so many tasks. */
size_t merge_worker_count(const struct merge_options *options, size_t tasks);

#endif
