#include "h5tools/merge/dry_run.h"

#include "h5tools/hdf5/tolerance.h"
#include "h5tools/job/conventions.h"
#include "h5tools/merge/unfinished.h"

#include <sys/param.h>

static bool put_preview(const char *input, const struct merge_options *options,
                        struct packet *errand)
{
    return input && errand_put(errand, &(struct errand){.kind = ERRAND_PREVIEW,
                                                        .input = input,
                                                        .follows_links = !options->on_behalf,
                                                        .storage = options->storage});
}

static bool describe_node(void *context, size_t index, struct packet *errand)
{
    const struct merge *const merge = context;
    return put_preview(merge->plan.nodes.items[index].input, merge->options, errand);
}

static bool note_node(void *context, const struct pool_result *result, struct error *error)
{
    struct plan_node *const node = &((struct merge *)context)->plan.nodes.items[result->index];
    if (result->failure)
        return (node->failure = errand_failure(result, node->input, error)) != NULL;
    node->fate = NODE_FROM_INPUT;
    node->observations = (unsigned)packet_take_number(result->packet);
    return true;
}

bool dry_run_list(struct merge *merge, struct error *error)
{
    const struct plan *const plan = &merge->plan;
    const struct merge_options *const options = merge->options;
    if (*plan->backup_reason.message)
        merge_warn(options, "%s; the old file would be kept as a backup",
                   plan->backup_reason.message);
    struct pool_errands errands = {plan->nodes.count, describe_node, note_node, merge,
                                   .forbids_fork = true};
    if (!pool_run(options->pool, &errands, error) || !unfinished_classify(merge, error))
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        if (node->fate != NODE_FROM_INPUT)
            continue;
        merge->result.merged++;
        merge->result.has_output = true;
        struct removal_evidence evidence = node->evidence;
        evidence.is_held = true;
        evidence.has_samples =
            !(node->observations & FOUND_NO_TABLES) && !is_journal_name(node->input);
        const char *const files[] = {node->input, node->companion, NULL};
        for (size_t k = 0; options->listener.would_merge && files[k]; k++)
            options->listener.would_merge(options->listener.context, files[k], merge->job.output,
                                          options->remove_inputs &&
                                              removal_verdict_of(&evidence, NOTHING_CHANGES) ==
                                                  MAY_REMOVE);
    }
    return true;
}

struct field_search {
    const struct node_step_files *inputs;
    const struct merge_options *options;
    struct tolerances asked;
    struct pool_errands errands;
    bool has_read_one;
};

static bool describe_input(void *context, size_t index, struct packet *errand)
{
    const struct field_search *const search = context;
    return put_preview(search->inputs->files[index].path, search->options, errand);
}

static bool note_matches(void *context, const struct pool_result *result, struct error *error)
{
    struct field_search *const search = context;
    if (result->failure)
        return true;
    /* A file without tables cannot show that a field's name is wrong. */
    search->has_read_one |= !(packet_take_number(result->packet) & FOUND_NO_TABLES);
    for (size_t i = 0; i < search->asked.entries.count; i++) {
        struct tolerance *const entry = &search->asked.entries.items[i];
        const enum tolerance_match match = (enum tolerance_match)packet_take_number(result->packet);
        entry->match = MAX(entry->match, match);
    }
    if (tolerances_all_matched(&search->asked, error))
        search->errands.count = 0;
    return true;
}

bool dry_run_check_tolerance(const struct node_step_files *inputs,
                             const struct merge_options *options, struct error *error)
{
    if (!options->storage.tolerance || inputs->count == 0)
        return true;
    struct field_search search = {
        .inputs = inputs,
        .options = options,
        .errands = {inputs->count, describe_input, note_matches, .context = &search}};
    const bool is_valid =
        profile_tolerances_parse(options->storage.tolerance, &search.asked, error) &&
        pool_run(options->pool, &search.errands, error) &&
        (!search.has_read_one || tolerances_all_matched(&search.asked, error));
    tolerances_free(&search.asked);
    return is_valid;
}
