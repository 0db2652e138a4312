/* The merge command, as h5prof and h5prof-mpi share it. */
#ifndef H5TOOLS_COMMANDS_MERGE_REQUEST_H
#define H5TOOLS_COMMANDS_MERGE_REQUEST_H

#include "h5tools/base/progress.h"
#include "h5tools/commands/command.h"
#include "h5tools/commands/merge/allowance.h"
#include "h5tools/commands/merge/sweep.h"

/* Must not move once it is parsed. */
struct merge_request {
    bool all;
    struct job_selection jobs;
    struct folder_search search;
    const char *output, *output_folder;
    uint64_t min_age;
    struct merge_options options;
    struct allowance allowance;
    ARRAY(struct node_step_files) postponed; /* Jobs whose output was locked. */
    struct progress progress;
    enum exit_status status; /* The worst so far. */
};

/* False is help or wrong usage, as the status tells, and all is said. Free it either way. */
bool merge_request_parse(const char *program, int argc, char **argv, struct merge_request *request);
void merge_request_free(struct merge_request *request);

/* Each of these explains its failures, and raises the request's status. */
void merge_request_raise(struct merge_request *request, enum exit_status status);
void merge_request_sweep_one(struct merge_request *request, struct sweep_job job);
/* Comes back to the jobs that merge_request_sweep_one() found locked. */
void merge_request_sweep_postponed(struct merge_request *request);

typedef void sweep_dealer(struct merge_request *request, struct sweep_job job);

/* With --all, each job that is due goes to `deal`. */
void merge_request_run(struct merge_request *request, sweep_dealer *deal);

#endif
