#include "h5tools/merge/choice.h"

#include "h5tools/job/copies.h"
#include "h5tools/merge/removal.h"
#include "h5tools/merge/unfinished.h"

#include <string.h>

struct copy {
    struct plan_node *node;
    const struct node_step_file *file; /* NULL for the old job file's. */
    struct file_stamp stamp;
    bool has_journal; /* Its node has one, so its rows are counted. */
    struct inspection seen;
    char *failure;   /* Why a journal cannot be read. */
    bool is_settled; /* It has no more part in the choice. */
};

struct choice {
    struct merge *merge;
    ARRAY(struct copy) copies; /* By node. */
    struct ending_evidence evidence;
};

/* Inspecting */

static bool add_copy(struct choice *choice, struct plan_node *node,
                     const struct node_step_file *file, struct file_stamp stamp,
                     struct error *error)
{
    const enum holder holder = !file ? HOLDER_JOB_FILE : holder_of_name(file->path);
    const struct copy copy = {node, file, stamp,
                              .seen = inspection_of_nothing(holder, FILE_UNOPENABLE)};
    return array_push(&choice->copies, copy, error);
}

static int compare_extras(const void *left, const void *right)
{
    const struct node_step_file *const a = ((const struct plan_extra *)left)->file,
                                       *const b = ((const struct plan_extra *)right)->file;
    int order = strcmp(a->step.text, b->step.text);
    order = order ? order : strcmp(a->node, b->node);
    return order ? order : strverscmp(a->path, b->path);
}

static bool list_copies(struct choice *choice, struct error *error)
{
    struct plan *const plan = &choice->merge->plan;
    if (plan->extras.count > 0)
        qsort(plan->extras.items, plan->extras.count, sizeof *plan->extras.items, compare_extras);
    bool listed = true;
    for (size_t i = 0, next = 0; listed && i < plan->nodes.count; i++) {
        struct plan_node *const node = &plan->nodes.items[i];
        const size_t first = choice->copies.count;
        bool has_journal = false;
        listed =
            !node->is_in_old_file || add_copy(choice, node, NULL, (struct file_stamp){0}, error);
        for (; listed && next < plan->extras.count; next++) {
            const struct plan_extra *const extra = &plan->extras.items[next];
            if (strcmp(extra->file->step.text, node->step) != 0 ||
                strcmp(extra->file->node, node->name) != 0)
                break;
            has_journal |= is_journal_name(extra->file->path);
            listed = add_copy(choice, node, extra->file, extra->stamp, error);
        }
        listed = listed && (!node->input || add_copy(choice, node, node->file, node->stamp, error));
        for (size_t k = first; k < choice->copies.count; k++)
            choice->copies.items[k].has_journal = has_journal;
    }
    return listed;
}

static bool describe(void *context, size_t index, struct packet *packet)
{
    const struct choice *const choice = context;
    const struct merge *const merge = choice->merge;
    const struct copy *const copy = &choice->copies.items[index];
    struct errand errand = merge_errand(merge, copy->has_journal ? ERRAND_WEIGH : ERRAND_INSPECT,
                                        copy->node->step, copy->node->name);
    errand.job_file = merge->destination.target;
    errand.input = copy->file ? copy->file->path : NULL;
    if (merge->options->on_behalf)
        errand.most_bytes = 1 + merge->plan.decoding_limit;
    return errand_put(packet, &errand);
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    struct copy *const copy = &((struct choice *)context)->copies.items[result->index];
    if (!result->failure)
        return packet_take_copy(result->packet, &copy->seen, sizeof copy->seen) ||
               fail(error, "a worker process sent a damaged reply");
    return copy->seen.holder != HOLDER_JOURNAL ||
           (copy->failure = errand_failure(result, copy->file->path, error));
}

/* Telling jobs apart */

/* A step that the old job file lacks may have gone on after all those that it holds. */
static struct sighting sighting_of(const struct copy *copy, const struct plan *plan)
{
    struct sighting seen = inspection_sighting(&copy->seen, copy->node->step);
    if (!copy->file)
        seen.is_open = plan->was_missing.all.count > 0;
    return seen;
}

static bool find_job_start(const struct choice *choice, int64_t *start, struct error *error)
{
    struct sighting *const all = allocate(choice->copies.count, sizeof *all, error);
    for (size_t i = 0; all && i < choice->copies.count; i++)
        all[i] = sighting_of(&choice->copies.items[i], &choice->merge->plan);
    *start = all ? start_of_latest_job(all, choice->copies.count) : 0;
    free(all);
    return all;
}

/* A file that shows no start goes by when it was last written. */
static bool is_of_earlier_job(const struct choice *choice, const struct copy *copy,
                              int64_t job_start)
{
    const int64_t start = sighting_of(copy, &choice->merge->plan).start;
    return job_start &&
           (start ? start < job_start : copy->file && copy->stamp.modified.tv_sec < job_start);
}

static bool old_file_is_of_earlier_job(const struct choice *choice, int64_t job_start)
{
    bool is_earlier = false;
    for (size_t i = 0; i < choice->copies.count; i++) {
        const struct copy *const copy = &choice->copies.items[i];
        if (copy->file || !sighting_of(copy, &choice->merge->plan).start)
            continue;
        if (!is_of_earlier_job(choice, copy, job_start))
            return false;
        is_earlier = true;
    }
    return is_earlier;
}

bool choice_check_dates(struct merge *merge, struct error *error)
{
    const struct plan *const plan = &merge->plan;
    if (merge->has_chosen || plan->nodes.count < 2)
        return true;
    struct sighting *const all = allocate(plan->nodes.count, sizeof *all, error);
    if (!all)
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++)
        all[i] =
            (struct sighting){.start = plan->nodes.items[i].start, .end = plan->nodes.items[i].end};
    merge->must_restart = start_of_latest_job(all, plan->nodes.count) != 0;
    free(all);
    return true;
}

/* Choosing among one node's copies */

static bool set_aside(struct choice *choice, struct copy *copy, bool is_over, const char *reason,
                      struct error *error)
{
    const struct aside aside = {sighting_of(copy, &choice->merge->plan), *copy->file, is_over,
                                reason};
    copy->is_settled = true;
    return array_push(&choice->merge->plan.asides, aside, error);
}

/* A file that shows no start may be from a later run than a journal, but that is only a guess. */
static bool is_of_earlier_run(const struct copy *copy, const struct copy *other)
{
    if (copy->seen.holder == HOLDER_SAVED_FILE && other->seen.holder == HOLDER_SLURMS_FILE &&
        !inspection_is_readable(&other->seen))
        return true;
    return !isnan(other->seen.trace.started) &&
           copy_rank_beside(&copy->seen, &other->seen) == COPY_OF_EARLIER_RUN;
}

static bool is_over(const struct choice *choice, const struct copy *journal,
                    const struct copy *file, const struct copy *old)
{
    /*
     * If an earlier merge found the step to be over, that holds unless the journal has grown since.
     */
    const bool was_over =
        old && old->seen.is_cut_short && copy_rank_beside(&journal->seen, &old->seen) == COPY_EQUAL;
    return !(file && file->seen.has_writer) &&
           (was_over || (file && file->seen.holder == HOLDER_SAVED_FILE) ||
            step_ending_of(&choice->evidence, &journal->seen.trace) == STEP_IS_OVER);
}

/*
 * A journal that stops before it describes its node holds nothing to merge, so its removal need not
 * wait for a job file.
 */
static void settle_journals_without_rows(struct choice *choice, struct copy *copies,
                                         struct copy *end)
{
    const struct copy *const file = end[-1].seen.holder == HOLDER_SLURMS_FILE ? end - 1 : NULL;
    for (struct copy *copy = copies; copy < end; copy++) {
        if (!copy->file || copy->is_settled || copy->seen.holder != HOLDER_JOURNAL ||
            copy->seen.state != FILE_UNOPENABLE)
            continue;
        copy->is_settled = true;
        if (copy->failure) {
            merge_warn(choice->merge->options, "%s; left out", copy->failure);
            choice->merge->result.unreadable++;
            copy->node->has_unread_journal = true;
            continue;
        }
        const bool has_successor = copy + 1 < end && copy[1].seen.holder == HOLDER_JOURNAL;
        const struct removal_evidence evidence = {.is_held = true,
                                                  .is_over = has_successor ||
                                                             (file && file->seen.trace.is_closed) ||
                                                             is_over(choice, copy, file, NULL)};
        removal_of_empty(choice->merge->options, copy->file->path, &copy->stamp, &evidence);
    }
}

static bool set_earlier_runs_aside(struct choice *choice, struct copy *copies, struct copy *end,
                                   struct error *error)
{
    const struct copy *latest = NULL;
    for (const struct copy *copy = copies; copy < end; copy++)
        if (!copy->is_settled &&
            (!latest || isnan(latest->seen.trace.started) || is_of_earlier_run(latest, copy)))
            latest = copy;
    for (struct copy *copy = copies; copy < end; copy++) {
        if (copy->is_settled || !(is_of_earlier_run(copy, latest) ||
                                  (!end[-1].is_settled && is_of_earlier_run(copy, end - 1))))
            continue;
        choice->merge->plan.has_earlier_run = true;
        if (copy->file && !set_aside(choice, copy, true, "belongs to an earlier run", error))
            return false;
    }
    return true;
}

static void use(struct copy *input, struct copy *companion, struct removal_evidence evidence)
{
    struct plan_node *const node = input ? input->node : companion->node;
    if (input) {
        input->is_settled = true;
        node->input = input->file->path;
        node->stamp = input->stamp;
    }
    if (companion) {
        companion->is_settled = true;
        node->companion = companion->file->path;
        node->companion_stamp = companion->stamp;
    }
    /* Only the merge itself can show that the job file holds this input. */
    evidence.is_held = false;
    node->evidence = evidence;
}

static void use_with_journal(struct choice *choice, struct copy *input, struct copy *companion,
                             struct removal_evidence evidence)
{
    const enum removal_verdict verdict = removal_verdict_of(&evidence, NOTHING_CHANGES);
    const struct copy *const journal = input->seen.holder == HOLDER_JOURNAL ? input : companion;
    if (verdict != MAY_REMOVE) {
        merge_warn(choice->merge->options, "%s: %s; %s", journal->file->path,
                   removal_verdict_text(verdict),
                   journal == input ? "merged, but kept"
                                    : "Slurm's file is merged, and both are kept");
        choice->merge->result.unreadable++;
    }
    use(input, companion, evidence);
}

static bool is_lesser(const struct copy *copy, const struct copy *old)
{
    return old && inspection_is_readable(&copy->seen) &&
           copy_rank_beside(&copy->seen, &old->seen) == COPY_LESSER;
}

/* A lossy copy is no substitute for a journal's exact values. */
static bool stands_for(const struct copy *old, const struct copy *journal)
{
    const struct removal_evidence evidence = evidence_of_lesser_journal(&journal->seen, &old->seen);
    return !old->seen.is_lossy && removal_verdict_of(&evidence, NOTHING_CHANGES) == MAY_REMOVE;
}

/* The copies given are all from one run. The caller sets aside any that this leaves unsettled. */
static void choose_input(struct choice *choice, struct copy *journal, struct copy *file,
                         const struct copy *old)
{
    if (journal && file && copy_rank_beside(&file->seen, &journal->seen) == COPY_FULLER &&
        !is_lesser(file, old)) {
        use_with_journal(choice, file, journal,
                         evidence_of_lesser_journal(&journal->seen, &file->seen));
    } else if (journal && !is_lesser(journal, old) && is_over(choice, journal, file, old)) {
        use_with_journal(choice, journal, file,
                         evidence_of_journal(&journal->seen, file ? &file->seen : NULL,
                                             file ? file->stamp.size : 0));
    } else {
        if (file && !is_lesser(file, old))
            use(file, NULL, (struct removal_evidence){0});
        if (journal && !is_lesser(journal, old))
            journal->is_settled = journal->node->has_live_journal = true;
        else if (journal && !journal->node->input && stands_for(old, journal))
            use(NULL, journal, evidence_of_lesser_journal(&journal->seen, &old->seen));
    }
}

static bool choose_for_node(struct choice *choice, struct copy *copies, struct copy *end,
                            int64_t job_start, struct error *error)
{
    copies->node->input = NULL;
    for (struct copy *copy = copies; copy < end; copy++)
        if (copy->file && is_of_earlier_job(choice, copy, job_start) &&
            !set_aside(choice, copy, false, "belongs to an earlier job with this id", error))
            return false;
    settle_journals_without_rows(choice, copies, end);
    if (!set_earlier_runs_aside(choice, copies, end, error))
        return false;
    struct copy *journal = NULL, *file = NULL;
    for (struct copy *copy = copies; copy < end; copy++)
        if (copy->file && !copy->is_settled)
            *(copy->seen.holder == HOLDER_JOURNAL ? &journal : &file) = copy;
    choose_input(choice, journal, file, copies->file ? NULL : copies);
    for (struct copy *copy = copies; copy < end; copy++)
        if (copy->file && !copy->is_settled &&
            !set_aside(choice, copy, copy->seen.holder == HOLDER_JOURNAL,
                       "holds less of its step than the job file does", error))
            return false;
    return true;
}

static bool choose(struct choice *choice, struct error *error)
{
    struct merge *const merge = choice->merge;
    int64_t job_start;
    if (!find_job_start(choice, &job_start, error))
        return false;
    if (old_file_is_of_earlier_job(choice, job_start)) {
        merge->must_restart = merge->ignores_old_file = true;
        return true;
    }
    if (merge->plan.extras.count > 0 &&
        !unfinished_gather_evidence(merge, &choice->evidence, error))
        return false;
    struct copy *const limit = choice->copies.items + choice->copies.count;
    for (struct copy *first = choice->copies.items, *end; first < limit; first = end) {
        for (end = first + 1; end < limit && end->node == first->node;)
            end++;
        if (!choose_for_node(choice, first, end, job_start, error))
            return false;
    }
    return true;
}

bool choice_make(struct merge *merge, struct error *error)
{
    struct choice choice = {.merge = merge};
    merge->has_chosen = true;
    bool chosen = list_copies(&choice, error);
    struct pool_errands errands = {choice.copies.count, describe, take, &choice,
                                   .forbids_fork = true};
    chosen = chosen && (errands.count == 0 || (pool_run(merge->options->pool, &errands, error) &&
                                               choose(&choice, error)));
    for (size_t i = 0; i < choice.copies.count; i++)
        free(choice.copies.items[i].failure);
    array_free(&choice.copies);
    return chosen;
}
