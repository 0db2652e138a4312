#include "h5tools/commands/merge/request.h"

static enum exit_status run(int argc, char **argv)
{
    struct merge_request request;
    if (merge_request_parse("h5prof", argc, argv, &request))
        merge_request_run(&request, merge_request_sweep_one);
    merge_request_free(&request);
    return request.status;
}

const struct command command_merge = {
    "merge", "merge a job's node-step files into one compressed job file", run};
