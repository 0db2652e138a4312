#include "h5tools/commands/input.h"

#include "h5tools/base/channel.h"
#include "h5tools/job/unfamiliar.h"
#include "h5tools/slurm/node_list.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool check_operands(const struct input_options *input, int count, char **operands,
                           struct error *error)
{
    const struct job_request *const request = &input->search.request;
    if (count > 1)
        return fail(error, "takes one INPUT, but '%s' follows '%s'", operands[1], operands[0]);
    if (count == 0 && !input->job_list)
        return fail(error, "no INPUT given: name a job file or a node-step file, or use -j JOB");
    if (count == 1 && (input->job_list || input->search.folder || input->search.user))
        return fail(error,
                    "-j, -p and --user are an alternative to INPUT, so they cannot go with '%s'",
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

void input_name_unread(const struct job *job)
{
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (job_unread(job, i)->complaint)
            cli_say("%s; left out", job_unread(job, i)->complaint);
    if (job_is_running(job))
        cli_say("%s: has steps that are still running, or whose node died; reading their samples "
                "so far",
                job_name(job));
}

enum exit_status input_find(struct input_options *input, int count, char **operands,
                            struct found_input *found)
{
    struct error error;
    if (!check_operands(input, count, operands, &error))
        return cli_wrong_usage("%s", error.message);
    const enum exit_status status =
        input->job_list ? choose_one_job(input, &found->jobs) : EXIT_DONE;
    if (status != EXIT_DONE)
        return status;
    struct job_search search = input->search;
    search.request.is_by_id = found->jobs.count > 0;
    if (search.request.is_by_id) {
        search.request.id = found->jobs.choices[0].job;
        search.request.jobs = &found->jobs;
    } else {
        search.request.path = operands[0];
    }
    found->selection = search.request;
    if (job_find(&search, &found->entry, &error))
        return EXIT_DONE;
    found->why_absent = error;
    found->is_absent = input->needs_no_profile && error.kind == ERROR_ABSENT &&
                       search.request.is_by_id && !search.request.steps && !search.request.nodes &&
                       job_selection_takes_whole(&found->jobs, search.request.id);
    return found->is_absent ? EXIT_DONE : cli_failed(&error);
}

uint32_t found_input_id(const struct found_input *found)
{
    struct node_step_name name;
    if (found->selection.is_by_id)
        return found->selection.id;
    if (node_step_name_parse(found->selection.path, &name))
        return name.job;
    return entry_job_id(&found->entry);
}

static bool spares_inputs(const struct catalog_entry *entry, const char *output,
                          struct error *error)
{
    for (size_t i = 0; i < entry->places.count; i++)
        for (size_t k = 0; k < entry->places.items[i].files.count; k++)
            if (!output_spares_input(output, entry->places.items[i].files.items[k].path, error))
                return false;
    return true;
}

/* The user may have no right to create the output, so root does, and a child fills it. */
static bool leave_to_child(const char *path, struct error *error)
{
    struct output output;
    if (!output_open_text(&output, path, error))
        return false;
    const pid_t child = fork_dependent();
    if (child == 0) {
        output_inherit(&output);
        return true;
    }
    int status = 0;
    const bool has_ended = (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child) ||
                           fail_errno(error, "cannot start a worker");
    const bool has_exited =
        has_ended && (WIFEXITED(status) || fail(error, "the process that read the job died: %s",
                                                strsignal(WTERMSIG(status))));
    const bool has_written = has_exited && (WEXITSTATUS(status) == EXIT_DONE ||
                                            WEXITSTATUS(status) == EXIT_SOME_UNREADABLE);
    if (output_finish(&output, has_written, error) || (has_exited && !has_written))
        _exit(WEXITSTATUS(status));
    return false;
}

enum exit_status input_act_for_owner(const struct found_input *found, size_t count,
                                     const char *output)
{
    struct error error;
    struct mandate mandate = {0};
    bool done = true;
    /* The first round only finds the user, since that decides what each file needs. */
    for (size_t i = 0; i < count && mandate.user == 0; i++)
        mandate = (struct mandate){part_custody(&found[i].entry)->owner,
                                   .group = part_custody(&found[i].entry)->group};
    for (size_t i = 0; done && i < count; i++)
        done = entry_add_to_mandate(&found[i].entry, &mandate, &error) &&
               spares_inputs(&found[i].entry, output, &error);
    done = done && (!mandate_is_needed(&mandate) || !output || leave_to_child(output, &error)) &&
           mandate_assume(&mandate, &error);
    mandate_free(&mandate);
    return done ? EXIT_DONE : cli_failed(&error);
}

enum exit_status input_open_found(struct found_input *found, struct job **job)
{
    struct error error;
    const bool opened =
        entry_open_latest(&found->entry, &found->selection, &found->all, job, &error);
    input_name_unread(*job);
    return opened ? EXIT_DONE : input_finish(*job, false, &error);
}

void found_input_free(struct found_input *found)
{
    catalog_jobs_free(&found->all);
    catalog_entry_free(&found->entry);
    job_selection_free(&found->jobs);
}

enum exit_status input_open(struct input_options *input, int argc, char **argv, struct job **job)
{
    struct found_input found = {0};
    enum exit_status status = input_find(input, argc - optind, argv + optind, &found);
    if (status == EXIT_DONE)
        status = input_act_for_owner(&found, 1, input->output);
    if (status == EXIT_DONE)
        status = input_open_found(&found, job);
    found_input_free(&found);
    return status;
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

void input_choose_accounting(struct input_options *input, int path_count)
{
    if (path_count == 0 && !input->search.folder)
        accounting_ask_anyway(&input->sacct);
}
