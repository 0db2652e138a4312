#include "h5tools/commands/input.h"

#include "h5tools/slurm/node_list.h"

static bool check_operands(const struct input_options *input, int count, char **operands,
                           struct error *error)
{
    const struct profile_request *const request = &input->request;
    if (count > 1)
        return fail(error, "takes one INPUT, but '%s' follows '%s'", operands[1], operands[0]);
    if (count == 0 && !input->job)
        return fail(error, "no INPUT given: name a job file or a node-step file, or use -j JOB");
    if (count == 1 && (input->job || request->folder || request->user))
        return fail(error, "-j, -p and --user stand in for INPUT, so they cannot go with '%s'",
                    operands[0]);
    if (request->steps && !step_list_check(request->steps, error))
        return fail_within(error, "--step");
    return !request->nodes || node_list_check(request->nodes, NULL, error) ||
           fail_within(error, "-N");
}

static bool parse_one_job(const char *text, struct job_selection *jobs, struct error *error)
{
    if (!job_selection_parse(text, jobs, error))
        return false;
    for (size_t i = 1; i < jobs->count; i++)
        if (jobs->choices[i].job != jobs->choices[0].job)
            return fail(error, "-j takes one job here, not '%s'", text);
    return true;
}

enum exit_status input_open(struct input_options *input, int argc, char **argv,
                            struct profile **profile)
{
    struct error error;
    struct job_selection jobs = {0};
    if (!check_operands(input, argc - optind, argv + optind, &error) ||
        (input->job && !parse_one_job(input->job, &jobs, &error))) {
        job_selection_free(&jobs);
        return cli_wrong_usage("%s", error.message);
    }
    struct profile_request request = input->request;
    request.on_unreadable = cli_say_left_out;
    if (jobs.count > 0) {
        request.job = jobs.choices[0].job;
        request.jobs = &jobs;
    } else {
        request.path = argv[optind];
    }
    const bool opened = profile_open(&request, profile, &error);
    job_selection_free(&jobs);
    return opened ? EXIT_DONE : cli_failed(&error);
}

enum exit_status input_finish(struct profile *profile, bool succeeded, const struct error *error)
{
    const bool is_whole = profile_unreadable_count(profile) == 0;
    profile_close(profile);
    if (!succeeded)
        return cli_failed(error);
    return is_whole ? EXIT_DONE : EXIT_SOME_UNREADABLE;
}
