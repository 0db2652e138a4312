#include "h5tools/merge/facts.h"

#include "h5tools/job/inspection.h"
#include "h5tools/job/layout.h"

#include <string.h>
#include <sys/param.h>

/* Without a batch step, this many nodes are looked at for the job's start. */
#define MOST_NODES_DATED 16U

struct dating {
    const struct merge *merge;
    const struct plan_node *nodes[MOST_NODES_DATED];
    size_t count;
    struct run_clues clues;
};

/* A requeue rewrites the batch step's file, so an input tells more than the old job file does. */
static bool describe(void *context, size_t index, struct packet *packet)
{
    const struct dating *const dating = context;
    const struct plan_node *const node = dating->nodes[index];
    struct errand errand = merge_errand(dating->merge, ERRAND_INSPECT, node->step, node->name);
    errand.job_file = dating->merge->destination.target;
    errand.input = node->input;
    return errand_put(packet, &errand);
}

static struct run_clues clues_in(const struct step_trace *trace)
{
    /* The comparisons also turn away NaN, and garbage. */
    if (trace->began_at > 0 && trace->began_at < 1e10)
        return run_clues_at((int64_t)trace->began_at, trace->started);
    const double began =
        isnan(trace->started) ? trace->written : epoch_of_wall_clock(trace->started);
    return (struct run_clues){.began = began > 0 ? (int64_t)began : 0};
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    (void)error;
    struct dating *const dating = context;
    struct inspection found;
    if (result->failure || !packet_take_copy(result->packet, &found, sizeof found))
        return true;
    const struct run_clues clues = clues_in(&found.trace);
    const bool is_batch = step_is_batch(dating->nodes[result->index]->step);
    if (clues.began && (!dating->clues.began || (clues.began > dating->clues.began) == is_batch))
        dating->clues = clues;
    return true;
}

static bool date_run(const struct merge *merge, struct run_clues *clues, struct error *error)
{
    const struct plan *const plan = &merge->plan;
    struct dating dating = {.merge = merge};
    for (int pass = 0; pass < 2 && dating.count == 0; pass++)
        for (size_t i = 0; i < plan->nodes.count && dating.count < MOST_NODES_DATED; i++) {
            const struct plan_node *const node = &plan->nodes.items[i];
            if ((node->input || node->is_in_old_file) && (pass > 0 || step_is_batch(node->step)))
                dating.nodes[dating.count++] = node;
        }
    struct pool_errands errands = {dating.count, describe, take, &dating, .forbids_fork = true};
    const bool dated = pool_run(merge->options->pool, &errands, error);
    *clues = dating.clues;
    return dated;
}

static bool is_same(const struct job_facts *a, const struct job_facts *b, const struct fact *fact)
{
    if (!fact_is_known(a, fact) || !fact_is_known(b, fact))
        return fact_is_known(a, fact) == fact_is_known(b, fact);
    return fact->text_size ? strcmp(fact_text(a, fact), fact_text(b, fact)) == 0
                           : fact_number(a, fact) == fact_number(b, fact);
}

static bool store(struct annotations *annotations, const struct job_facts *facts,
                  const struct fact *fact, struct error *error)
{
    annotations_remove(annotations, "/", fact->attribute);
    if (!fact_is_known(facts, fact))
        return true;
    struct attribute attribute;
    const bool stored =
        (fact->text_size
             ? attribute_from_text(fact->attribute, fact_text(facts, fact), &attribute, error)
             : attribute_from_integer(fact->attribute, fact_number(facts, fact), &attribute,
                                      error)) &&
        annotations_add(annotations, "/", &attribute, error);
    attribute_free(&attribute);
    return stored;
}

static bool annotate_accounting(struct merge *merge, struct error *error)
{
    struct plan *const plan = &merge->plan;
    const struct job_facts *const old = &plan->old_facts;
    size_t runs;
    accounting_runs(merge->options->accounting, merge->job.id, &runs);
    if (runs == 0 || merge->options->dry_run)
        return true;
    struct run_clues clues;
    struct job_facts facts;
    if (!date_run(merge, &clues, error))
        return false;
    if (!clues.began || !accounting_find(merge->options->accounting, merge->job.id, &clues, &facts))
        return true;
    /* Do not store a state that will change: the job file would say "RUNNING" for ever. */
    if (!state_is_final(facts.state))
        *facts.state = '\0';
    const bool is_same_run =
        !old->start || !facts.start ? facts_fit(old, &clues) : old->start == facts.start;
    facts.earlier_runs = MAX(facts.earlier_runs, old->earlier_runs);
    if (is_same_run)
        facts_fill(&facts, old);
    /*
     * A later job with the same id that ran on other nodes replaces no samples, but it does replace
     * these facts.
     */
    else if (old->start && plan->input_count > 0)
        error_set(&plan->backup_reason, "%s: holds the accounting of another run",
                  merge->destination.name);
    for (const struct fact *fact = known_facts; fact->attribute; fact++) {
        /*
         * A text attribute of this name may be the user's own. So may one that does not read as a
         * fact.
         */
        const bool grows = fact->offset == offsetof(struct job_facts, step_names) ||
                           fact->offset == offsetof(struct job_facts, earlier_runs);
        const bool is_taken = annotations_hold(&plan->annotations, "/", fact->attribute) &&
                              (!fact_is_known(old, fact) ||
                               (is_same_run && !grows && (fact->text_size || !old->start)));
        if (is_taken || is_same(old, &facts, fact))
            continue;
        plan->learns_facts = true;
        if (!store(&plan->annotations, &facts, fact, error))
            return false;
    }
    return true;
}

static bool add_once(struct plan *plan, const char *name, const char *text, struct error *error)
{
    if (annotations_hold(&plan->annotations, "/", name))
        return true;
    struct attribute attribute;
    const bool added = (text ? attribute_from_text(name, text, &attribute, error)
                             : attribute_from_integer(name, 1, &attribute, error)) &&
                       annotations_add(&plan->annotations, "/", &attribute, error);
    attribute_free(&attribute);
    return added;
}

bool facts_annotate(struct merge *merge, struct error *error)
{
    struct plan *const plan = &merge->plan;
    if (!annotate_accounting(merge, error))
        return false;
    /*
     * Note a requeue in the job file itself, since it may be copied without the backup beside it.
     */
    plan->learns_facts |=
        plan->has_earlier_run && !annotations_hold(&plan->annotations, "/", EARLIER_RUNS_ATTRIBUTE);
    return (!plan->has_earlier_run || add_once(plan, EARLIER_RUNS_ATTRIBUTE, NULL, error)) &&
           (!plan->cluster || add_once(plan, CLUSTER_ATTRIBUTE, plan->cluster, error));
}
