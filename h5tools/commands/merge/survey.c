#include "h5tools/commands/merge/survey.h"

#include "h5tools/commands/merge/dispatch.h"
#include "h5tools/hdf5/tolerance.h"
#include "h5tools/job/conventions.h"

#include <sys/param.h>

static struct task survey_task(const char *input, const struct merge_options *options)
{
    return (struct task){.kind = TASK_SURVEY,
                         .input = input,
                         .follows_links = !options->on_behalf,
                         .storage = options->storage};
}

static bool describe_node(void *context, size_t index, bool is_second_try, struct task *task)
{
    const struct hearing *const hearing = context;
    *task = survey_task(hearing->plan->nodes.items[index].input, hearing->options);
    return task->input && !is_second_try;
}

static bool note_node(void *context, const struct reply *reply, struct error *error)
{
    const struct hearing *const hearing = context;
    struct plan_node *const node = &hearing->plan->nodes.items[reply->index];
    if (reply->failure)
        return (node->failure = copy_text(reply->failure, error)) != NULL;
    node->fate = NODE_FROM_INPUT;
    node->findings = (unsigned)packet_take_number(reply->packet);
    return true;
}

bool survey_plan(const struct hearing *hearing, struct merge_result *result, struct error *error)
{
    struct hearing context = *hearing;
    const struct plan *const plan = hearing->plan;
    const struct merge_options *const options = hearing->options;
    if (*plan->backup_reason.message)
        merge_warn(options, "%s; the old file would be kept as a backup",
                   plan->backup_reason.message);
    if (!dispatch_run(hearing->crew,
                      &(struct dispatch){plan->nodes.count, describe_node, note_node, &context},
                      error) ||
        !verdicts_reach(hearing, result, error))
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        if (node->fate != NODE_FROM_INPUT)
            continue;
        result->merged++;
        result->has_output = true;
        if (options->listener.would_merge)
            options->listener.would_merge(options->listener.context, node->input,
                                          hearing->job->output,
                                          options->remove_inputs && !node->must_stay);
    }
    return true;
}

struct field_search {
    const struct node_step_files *inputs;
    const struct merge_options *options;
    struct tolerances asked;
    struct dispatch dispatch;
    bool has_read_one;
};

static bool describe_input(void *context, size_t index, bool is_second_try, struct task *task)
{
    const struct field_search *const search = context;
    *task = survey_task(search->inputs->files[index].path, search->options);
    return !is_second_try;
}

static bool note_matches(void *context, const struct reply *reply, struct error *error)
{
    struct field_search *const search = context;
    if (reply->failure)
        return true;
    /* A file without tables cannot show that a field's name is wrong. */
    search->has_read_one |= !(packet_take_number(reply->packet) & FOUND_NO_TABLES);
    for (size_t i = 0; i < search->asked.entries.count; i++) {
        struct tolerance *const entry = &search->asked.entries.items[i];
        const enum tolerance_match match = (enum tolerance_match)packet_take_number(reply->packet);
        entry->match = MAX(entry->match, match);
    }
    if (tolerances_all_matched(&search->asked, error))
        search->dispatch.count = 0;
    return true;
}

bool merge_check_tolerance(const struct node_step_files *inputs,
                           const struct merge_options *options, struct error *error)
{
    if (!options->storage.tolerance || inputs->count == 0)
        return true;
    struct field_search search = {
        .inputs = inputs,
        .options = options,
        .dispatch = {inputs->count, describe_input, note_matches, &search}};
    struct crew *forked = NULL;
    const bool is_valid =
        profile_tolerances_parse(options->storage.tolerance, &search.asked, error) &&
        (options->crew || crew_fork(merge_worker_count(options, inputs->count), &forked, error)) &&
        dispatch_run(options->crew ? options->crew : forked, &search.dispatch, error) &&
        (!search.has_read_one || tolerances_all_matched(&search.asked, error));
    crew_dismiss(forked);
    tolerances_free(&search.asked);
    return is_valid;
}
