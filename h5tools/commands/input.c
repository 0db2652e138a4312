#include "h5tools/commands/input.h"

#include "h5tools/slurm/node_list.h"

static bool check_operands(const struct input_options *input, int count, char **operands,
                           struct error *error)
{
    const struct job_request *const request = &input->request;
    if (count > 1)
        return fail(error, "takes one INPUT, but '%s' follows '%s'", operands[1], operands[0]);
    if (count == 0 && !input->job_list)
        return fail(error, "no INPUT given: name a job file or a node-step file, or use -j JOB");
    if (count == 1 && (input->job_list || request->folder || request->user))
        return fail(error, "-j, -p and --user stand in for INPUT, so they cannot go with '%s'",
                    operands[0]);
    if (request->steps && !step_list_check(request->steps, error))
        return fail_within(error, "--step");
    return !request->nodes || node_list_check(request->nodes, NULL, error) ||
           fail_within(error, "-N");
}

static enum exit_status choose_one_job(struct input_options *input, struct job_selection *jobs)
{
    const enum exit_status status = accounting_select(&input->sacct, input->job_list, jobs);
    if (!input->keeps_accounting)
        accounting_free(&input->sacct.known);
    for (size_t i = 1; i < jobs->count; i++)
        if (jobs->choices[i].job != jobs->choices[0].job)
            return cli_wrong_usage("-j takes one job here, not '%s'", input->job_list);
    return status;
}

static void name_unread(const struct job *job)
{
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (job_unread(job, i)->complaint)
            cli_say("%s; left out", job_unread(job, i)->complaint);
}

void input_name_unread(const struct job *job)
{
    name_unread(job);
    if (job_is_running(job))
        cli_say("%s: has steps that are still running, or whose node died; reading their samples "
                "so far",
                job_name(job));
}

enum exit_status input_open(struct input_options *input, int argc, char **argv, struct job **job)
{
    struct error error;
    struct job_selection jobs = {0};
    if (!check_operands(input, argc - optind, argv + optind, &error))
        return cli_wrong_usage("%s", error.message);
    const enum exit_status status = input->job_list ? choose_one_job(input, &jobs) : EXIT_DONE;
    if (status != EXIT_DONE) {
        job_selection_free(&jobs);
        return status;
    }
    struct job_request request = input->request;
    if (jobs.count > 0) {
        request.id = jobs.choices[0].job;
        request.jobs = &jobs;
    } else {
        request.path = argv[optind];
    }
    const bool opened = job_open(&request, job, &error);
    job_selection_free(&jobs);
    (input->tells_of_running ? name_unread : input_name_unread)(*job);
    return opened ? EXIT_DONE : input_finish(*job, false, &error);
}

enum exit_status input_finish(struct job *job, bool succeeded, const struct error *error)
{
    bool is_whole = true;
    for (size_t i = 0; i < job_unread_count(job); i++)
        is_whole &= !job_unread(job, i)->complaint;
    job_close(job);
    if (!succeeded)
        return cli_failed(error);
    return is_whole ? EXIT_DONE : EXIT_SOME_UNREADABLE;
}
