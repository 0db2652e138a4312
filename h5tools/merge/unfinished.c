/*
 * Most jobs have samples from every node, and cost nothing here. For the others, the workers
 * inspect the doubtful nodes and the batch and extern steps, both as inputs and as the old job file
 * has them, since an earlier merge may have removed the file that shows the job's end.
 */
#include "h5tools/merge/unfinished.h"

#include "h5tools/job/inspection.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* A node-step that needs a look. */
struct node_check {
    const char *step, *name, *input;
    struct plan_node *node; /* NULL for a step that the user did not choose. */
    bool is_in_old_file;
    struct inspection of_input, of_old;
};

struct review {
    struct merge *merge;
    ARRAY(struct node_check) checks;
    struct node_step_files all_steps; /* If only some were chosen. */
    struct ending_evidence evidence;
    bool knows_all_files;
    int64_t run_start;      /* Of the latest batch step, or 0. */
    bool job_looks_running; /* A batch or extern step's file looks as it does while the job runs. */
};

static const struct missing_node *old_line(const struct plan *plan, const struct plan_node *node)
{
    return missing_nodes_find(&plan->was_missing, node->step, node->name);
}

static bool is_doubtful(const struct plan *plan, const struct plan_node *node)
{
    /* A journal is an input only once its step is over. */
    if (node->input && node->fate == NODE_FROM_INPUT)
        return node->observations & FOUND_NO_TABLES && !is_journal_name(node->input);
    return node->failure || (node->has_live_journal && !node->input && !node->is_in_old_file) ||
           missing_node_is_unfinished(old_line(plan, node));
}

static bool add_check(struct review *review, struct node_check check, struct error *error)
{
    check.of_input = check.of_old = inspection_of_nothing(HOLDER_SLURMS_FILE, FILE_DAMAGED);
    return array_push(&review->checks, check, error);
}

/* With -j JOB.STEP, the job's other files are evidence all the same. */
static bool add_other_steps(struct review *review, struct error *error)
{
    const struct merge_job *const job = &review->merge->job;
    review->knows_all_files = !job->steps;
    if (!job->steps || job->input_count == 0)
        return true;
    const char *const input = job->inputs[0].path;
    char *const folder = format_text(error, "%.*s.", (int)(basename(input) - input), input);
    if (!folder)
        return false;
    struct job_choice whole_job = {.job = job->id};
    /* No user has that name, so the search stays in the folder itself. */
    const struct folder_search search = {folder, ".",
                                         .jobs = &(struct job_selection){&whole_job, 1}};
    struct error ignored;
    review->knows_all_files = node_step_files_find(&search, &review->all_steps, &ignored);
    free(folder);
    for (size_t i = 0; i < review->all_steps.count; i++) {
        const struct node_step_file *const file = &review->all_steps.files[i];
        struct stat status;
        if (stat(file->path, &status) == 0)
            ending_note_change(&review->evidence, (double)status.st_mtime);
        if (step_spans_job(file->step.text) && !is_journal_name(file->path) &&
            !job_selection_contains(job->steps, job->id, file->step.text) &&
            !add_check(review,
                       (struct node_check){file->step.text, file->node, .input = file->path},
                       error))
            return false;
    }
    return true;
}

/* Two errands for each node: its input, and its version in the old file. */
static bool describe(void *context, size_t index, struct packet *packet)
{
    const struct review *const review = context;
    const struct node_check *const check = &review->checks.items[index / 2];
    struct errand errand = merge_errand(review->merge, ERRAND_INSPECT, check->step, check->name);
    errand.job_file = review->merge->destination.target;
    errand.input = index % 2 ? NULL : check->input;
    return (index % 2 ? check->is_in_old_file : check->input != NULL) &&
           errand_put(packet, &errand);
}

static bool looks_running(const struct inspection *input)
{
    return input->state == FILE_UNCLOSED || input->state == FILE_NO_TABLES;
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    struct review *const review = context;
    struct node_check *const check = &review->checks.items[result->index / 2];
    const bool is_input = result->index % 2 == 0;
    struct inspection *const found = is_input ? &check->of_input : &check->of_old;
    if (!result->failure && !packet_take_copy(result->packet, found, sizeof *found))
        return fail(error, "a worker process sent a damaged reply");
    ending_note_change(&review->evidence, is_input ? found->trace.written : 0);
    if (step_is_batch(check->step))
        review->run_start = MAX(review->run_start, inspection_sighting(found, check->step).start);
    /* Only an input can show that the job runs. An empty group in the old file may be stale. */
    if (step_spans_job(check->step) && (is_input || found->trace.is_closed)) {
        ending_note_trace(&review->evidence, check->step, &found->trace);
        review->job_looks_running |= looks_running(found);
    }
    return true;
}

/* Looks at no file unless some node is in doubt, or `insist` is set. */
static bool gather_evidence(struct review *review, bool insist, struct error *error)
{
    const struct merge *const merge = review->merge;
    const struct plan *const plan = &merge->plan;
    review->evidence.now = (double)time(NULL);
    review->evidence.caller_says_ended = merge->options->has_ended;
    review->evidence.max_job_seconds = (double)merge->options->max_job_seconds;
    review->evidence.runs =
        accounting_runs(merge->options->accounting, merge->job.id, &review->evidence.run_count);
    for (size_t i = 0; i < plan->extras.count; i++)
        ending_note_change(&review->evidence, (double)plan->extras.items[i].stamp.modified.tv_sec);
    bool has_doubt = insist || plan->was_missing.all.count > 0;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        struct plan_node *const node = &plan->nodes.items[i];
        ending_note_change(&review->evidence, (double)node->stamp.modified.tv_sec);
        const bool is_in_doubt = is_doubtful(plan, node);
        has_doubt |= is_in_doubt;
        const struct node_check check = {node->step, node->name, node->input, node,
                                         .is_in_old_file = node->is_in_old_file};
        if ((is_in_doubt || step_spans_job(node->step)) && !add_check(review, check, error))
            return false;
    }
    if (!has_doubt) {
        review->checks.count = 0;
        return true;
    }
    if (!add_other_steps(review, error))
        return false;
    struct pool_errands errands = {2 * review->checks.count, describe, take, review,
                                   .forbids_fork = true};
    return pool_run(merge->options->pool, &errands, error);
}

static void review_free(struct review *review)
{
    array_free(&review->checks);
    node_step_files_free(&review->all_steps);
}

static bool is_chosen(const struct merge_job *job, const char *step)
{
    return !job->steps || job_selection_contains(job->steps, job->id, step);
}

static bool is_over(const struct review *review, const struct node_check *check)
{
    const struct merge *const merge = review->merge;
    if ((!review->knows_all_files && !merge->options->has_ended) || check->node->has_live_journal)
        return false;
    if (!check->input)
        return is_chosen(&merge->job, check->step) &&
               step_ending_of(&review->evidence, &check->of_old.trace) == STEP_IS_OVER;
    return !check->of_input.has_writer &&
           file_is_unchanged(check->input, !merge->options->on_behalf, &check->node->stamp) &&
           step_ending_of(&review->evidence, &check->of_input.trace) == STEP_IS_OVER;
}

static bool is_merely_running(const struct review *review, const struct node_check *check)
{
    return (looks_running(&check->of_input) || review->job_looks_running) &&
           step_ending_of(&review->evidence, &check->of_input.trace) == STEP_MAY_RUN;
}

/* Each of these three gives the cause for which the node is missing, or NULL. */

static const char *classify_empty_input(const struct review *review, const struct node_check *check,
                                        struct merge_result *result)
{
    struct removal_evidence *const evidence = &check->node->evidence;
    evidence->is_over = is_over(review, check);
    evidence->is_unclosed = check->of_input.state != FILE_NO_TABLES;
    if (!evidence->is_over) {
        result->unfinished++;
        return MISSING_UNFINISHED;
    }
    if (!evidence->is_unclosed)
        return NULL;
    merge_warn(review->merge->options, "%s: %s; kept", check->input,
               removal_verdict_text(KEEP_UNCLOSED));
    result->unreadable++;
    return MISSING_UNREADABLE;
}

static const char *classify_failed_input(const struct review *review,
                                         const struct node_check *check,
                                         struct merge_result *result)
{
    const struct merge *const merge = review->merge;
    const struct inspection *const input = &check->of_input;
    const bool is_changing =
        input->has_writer ||
        !file_is_unchanged(check->input, !merge->options->on_behalf, &check->node->stamp);
    const bool is_damaged =
        !is_changing && (input->state == FILE_DAMAGED || input->state == FILE_WITH_TABLES ||
                         input->state == FILE_NO_TABLES);
    const struct missing_node *const line = old_line(&merge->plan, check->node);
    /*
     * If an earlier merge found the step to be over, that holds until a requeue rewrites the file.
     */
    const bool was_over = line && !missing_node_is_unfinished(line) && !is_changing &&
                          check->node->stamp.modified.tv_sec < merge->destination.old.st_mtime;
    const bool may_run = !is_damaged && !was_over && !is_over(review, check);
    if (!(may_run && merge->options->expects_running_steps && is_merely_running(review, check))) {
        merge_warn(merge->options, "%s; left out", check->node->failure);
        result->unreadable++;
    }
    /* The job file has this node's samples, so a damaged input does not make it missing. */
    if (check->node->fate == NODE_FROM_OLD_FILE && check->of_old.state == FILE_WITH_TABLES &&
        (!looks_running(input) || input->trace.started == check->of_old.trace.started) && !line)
        return NULL;
    return may_run ? MISSING_UNFINISHED : MISSING_UNREADABLE;
}

/* Its file is gone or was not chosen. It has a journal, or the old file lists it as unfinished. */
static const char *classify_absent_input(const struct review *review,
                                         const struct node_check *check,
                                         struct merge_result *result)
{
    result->unfinished += check->node->has_live_journal;
    if (!is_over(review, check))
        return MISSING_UNFINISHED;
    return check->of_old.state == FILE_NO_TABLES ? NULL : MISSING_UNREADABLE;
}

static const char *classify(const struct review *review, const struct node_check *check,
                            struct merge_result *result)
{
    if (check->node->fate == NODE_FROM_INPUT)
        return classify_empty_input(review, check, result);
    return check->node->failure ? classify_failed_input(review, check, result)
                                : classify_absent_input(review, check, result);
}

/*
 * A node that is listed as missing, and has no file, is no newer than the job file that lists it.
 */
static bool is_of_earlier_run(const struct review *review, const struct plan_node *node)
{
    const struct sighting run = {.start = review->run_start};
    const struct sighting written = {.start = node->input
                                                  ? node->stamp.modified.tv_sec
                                                  : review->merge->destination.old.st_mtime};
    return node->fate == NODE_LEFT_OUT && !node->has_live_journal && !node->has_unread_journal &&
           !node->is_damaged_in_old_file && written.start < run.start &&
           kinship_of(&written, &run) != SAME_RUN;
}

static bool list_missing(const struct review *review, struct merge_result *result,
                         struct error *error)
{
    struct plan *const plan = &review->merge->plan;
    const struct node_check *check = review->checks.items;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        const struct missing_node *const line = old_line(plan, node);
        const char *cause = line && node->fate != NODE_FROM_INPUT ? line->cause : NULL;
        if (is_doubtful(plan, node)) {
            while (check->node != node)
                check++;
            cause = classify(review, check, result);
        }
        const bool has_no_rows =
            node->fate == NODE_LEFT_OUT || node->observations & FOUND_NO_TABLES;
        if (!cause && (node->is_damaged_in_old_file || (node->has_unread_journal && has_no_rows)))
            cause = MISSING_UNREADABLE;
        if (cause && is_of_earlier_run(review, node))
            cause = MISSING_OF_EARLIER_RUN;
        if (cause && !missing_nodes_add(&plan->missing, node->step, cause, node->name, error))
            return false;
    }
    return true;
}

bool unfinished_classify(struct merge *merge, struct error *error)
{
    struct merge_result *const result = &merge->result;
    struct review review = {.merge = merge};
    const bool reached =
        gather_evidence(&review, false, error) && list_missing(&review, result, error);
    review_free(&review);
    if (reached && result->unfinished > 0 && !merge->options->expects_running_steps)
        merge_warn(merge->options,
                   "job %" PRIu32 ": %zu %s no samples and may belong to a running step; "
                   "%s kept for a later merge",
                   merge->job.id, result->unfinished,
                   result->unfinished == 1 ? "file has" : "files have",
                   result->unfinished == 1 ? "it is" : "they are");
    return reached;
}

bool unfinished_gather_evidence(struct merge *merge, struct ending_evidence *evidence,
                                struct error *error)
{
    struct review review = {.merge = merge};
    const bool gathered = gather_evidence(&review, true, error);
    *evidence = review.knows_all_files
                    ? review.evidence
                    : (struct ending_evidence){.caller_says_ended = merge->options->has_ended};
    review_free(&review);
    return gathered;
}

bool unfinished_are_unchanged(struct merge *merge, bool *are_unchanged, struct error *error)
{
    struct review review = {.merge = merge};
    const bool gathered = gather_evidence(&review, false, error);
    *are_unchanged = true;
    for (size_t i = 0; gathered && i < review.checks.count; i++) {
        const struct node_check *const check = &review.checks.items[i];
        if (check->node && is_doubtful(&merge->plan, check->node))
            *are_unchanged &=
                (!check->input || looks_running(&check->of_input)) && !is_over(&review, check);
    }
    review_free(&review);
    return gathered;
}
