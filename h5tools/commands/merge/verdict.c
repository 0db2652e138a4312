/*
 * Most jobs have samples from every node, and cost nothing here. For the others, the workers
 * inspect the doubtful nodes and the batch and extern steps, both as inputs and as the old job file
 * has them, since an earlier merge may have removed the file that shows the job's end.
 */
#include "h5tools/commands/merge/verdict.h"

#include "h5tools/commands/merge/dispatch.h"
#include "h5tools/commands/merge/inspection.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

/* A node-step that needs a look. */
struct subject {
    const char *step, *name, *input;
    struct plan_node *node; /* NULL for a step that the user did not choose. */
    bool is_in_old_file;
    struct inspection of_input, of_old;
};

struct inquiry {
    const struct hearing *hearing;
    ARRAY(struct subject) subjects;
    struct node_step_files all_steps; /* If only some were chosen. */
    struct ending_evidence evidence;
    bool knows_all_files;
    bool has_open_witness; /* A batch or extern step's file looks as it does while the job runs. */
};

static const struct missing_node *old_line(const struct plan *plan, const struct plan_node *node)
{
    return missing_nodes_find(&plan->was_missing, node->step, node->name);
}

static bool is_unfinished(const struct missing_node *line)
{
    return line && strcmp(line->cause, MISSING_UNFINISHED) == 0;
}

static bool is_doubtful(const struct plan *plan, const struct plan_node *node)
{
    if (node->input && node->fate == NODE_FROM_INPUT)
        return node->findings & FOUND_NO_TABLES;
    return node->failure || is_unfinished(old_line(plan, node));
}

static bool add_subject(struct inquiry *inquiry, struct subject subject, struct error *error)
{
    subject.of_input = subject.of_old = inspection_of_nothing(FILE_DAMAGED);
    return array_push(&inquiry->subjects, subject, error);
}

/* With -j JOB.STEP, the job's other files are evidence all the same. */
static bool add_other_steps(struct inquiry *inquiry, struct error *error)
{
    const struct merge_job *const job = inquiry->hearing->job;
    inquiry->knows_all_files = !job->steps;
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
    inquiry->knows_all_files = node_step_files_find(&search, &inquiry->all_steps, &ignored);
    free(folder);
    for (size_t i = 0; i < inquiry->all_steps.count; i++) {
        const struct node_step_file *const file = &inquiry->all_steps.files[i];
        struct stat status;
        if (stat(file->path, &status) == 0)
            ending_note_change(&inquiry->evidence, (double)status.st_mtime);
        if (step_spans_job(file->step.text) && !is_journal_name(file->path) &&
            !job_selection_contains(job->steps, job->id, file->step.text) &&
            !add_subject(inquiry,
                         (struct subject){file->step.text, file->node, .input = file->path}, error))
            return false;
    }
    return true;
}

/* Two tasks for each subject: its input, and its version in the old file. */
static bool describe(void *context, size_t index, bool is_second_try, struct task *task)
{
    const struct inquiry *const inquiry = context;
    const struct subject *const subject = &inquiry->subjects.items[index / 2];
    *task = inquiry->hearing->old_file;
    task->kind = TASK_INSPECT;
    task->step = subject->step;
    task->node = subject->name;
    task->input = index % 2 ? NULL : subject->input;
    return !is_second_try && (index % 2 ? subject->is_in_old_file : subject->input != NULL);
}

static bool looks_running(const struct inspection *input)
{
    return input->state == FILE_UNCLOSED || input->state == FILE_NO_TABLES;
}

static bool take(void *context, const struct reply *reply, struct error *error)
{
    struct inquiry *const inquiry = context;
    struct subject *const subject = &inquiry->subjects.items[reply->index / 2];
    struct inspection *const found = reply->task.input ? &subject->of_input : &subject->of_old;
    if (!reply->failure) {
        size_t size;
        const void *const bytes = packet_take_bytes(reply->packet, &size);
        if (size != sizeof *found)
            return fail(error, "a worker's reply is damaged");
        memcpy(found, bytes, size);
    }
    ending_note_change(&inquiry->evidence, reply->task.input ? found->trace.written : 0);
    /* An empty group in the old file may be out of date, so only a file can speak against. */
    if (step_spans_job(subject->step) && (reply->task.input || found->trace.is_closed)) {
        ending_note_trace(&inquiry->evidence, subject->step, &found->trace);
        inquiry->has_open_witness |= looks_running(found);
    }
    return true;
}

static bool inquire(struct inquiry *inquiry, struct error *error)
{
    const struct hearing *const hearing = inquiry->hearing;
    const struct plan *const plan = hearing->plan;
    inquiry->evidence.now = (double)time(NULL);
    inquiry->evidence.caller_says_ended = hearing->options->has_ended;
    bool has_doubt = false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        struct plan_node *const node = &plan->nodes.items[i];
        ending_note_change(&inquiry->evidence, (double)node->stamp.modified.tv_sec);
        const bool is_in_doubt = is_doubtful(plan, node);
        has_doubt |= is_in_doubt;
        const struct subject subject = {node->step, node->name, node->input, node,
                                        .is_in_old_file = node->is_in_old_file};
        if ((is_in_doubt || step_spans_job(node->step)) && !add_subject(inquiry, subject, error))
            return false;
    }
    if (!has_doubt) {
        inquiry->subjects.count = 0;
        return true;
    }
    return add_other_steps(inquiry, error) &&
           dispatch_run(hearing->crew,
                        &(struct dispatch){2 * inquiry->subjects.count, describe, take, inquiry},
                        error);
}

static void inquiry_free(struct inquiry *inquiry)
{
    array_free(&inquiry->subjects);
    node_step_files_free(&inquiry->all_steps);
}

static bool is_chosen(const struct merge_job *job, const char *step)
{
    return !job->steps || job_selection_contains(job->steps, job->id, step);
}

static bool is_over(const struct inquiry *inquiry, const struct subject *subject)
{
    const struct hearing *const hearing = inquiry->hearing;
    if (!inquiry->knows_all_files && !hearing->options->has_ended)
        return false;
    if (!subject->input)
        return is_chosen(hearing->job, subject->step) &&
               step_is_over(&inquiry->evidence, &subject->of_old.trace);
    return !subject->of_input.is_locked &&
           file_is_unchanged(subject->input, !hearing->options->on_behalf, &subject->node->stamp) &&
           step_is_over(&inquiry->evidence, &subject->of_input.trace);
}

/* Not so if its job has closed its own file, and only the time for killing has yet to pass. */
static bool is_merely_running(const struct inquiry *inquiry, const struct subject *subject)
{
    struct ending_evidence in_time = inquiry->evidence;
    in_time.now = (double)INFINITY;
    return (looks_running(&subject->of_input) || inquiry->has_open_witness) &&
           !step_is_over(&in_time, &subject->of_input.trace);
}

/* Each of these three gives the cause for which the node is missing, or NULL. */

static const char *judge_empty_input(const struct inquiry *inquiry, const struct subject *subject,
                                     struct merge_result *result)
{
    const bool has_ended = is_over(inquiry, subject);
    subject->node->must_stay = !has_ended || subject->of_input.state != FILE_NO_TABLES;
    if (!has_ended) {
        result->unfinished++;
        return MISSING_UNFINISHED;
    }
    if (!subject->node->must_stay)
        return NULL;
    merge_warn(inquiry->hearing->options,
               "%s: was never closed, as when a node dies, so its samples cannot be read; kept",
               subject->input);
    result->unreadable++;
    return MISSING_UNREADABLE;
}

static const char *judge_failed_input(const struct inquiry *inquiry, const struct subject *subject,
                                      struct merge_result *result)
{
    const struct hearing *const hearing = inquiry->hearing;
    const struct inspection *const input = &subject->of_input;
    const bool is_changing =
        input->is_locked ||
        !file_is_unchanged(subject->input, !hearing->options->on_behalf, &subject->node->stamp);
    const bool is_damaged =
        !is_changing && (input->state == FILE_DAMAGED || input->state == FILE_WITH_TABLES ||
                         input->state == FILE_NO_TABLES);
    const struct missing_node *const line = old_line(hearing->plan, subject->node);
    /* What an earlier merge found stands, until a requeue writes the file anew. */
    const bool was_over = line && !is_unfinished(line) && !is_changing &&
                          subject->node->stamp.modified.tv_sec < hearing->plan->old_written;
    const bool may_run = !is_damaged && !was_over && !is_over(inquiry, subject);
    if (!(may_run && hearing->options->expects_running_steps &&
          is_merely_running(inquiry, subject))) {
        merge_warn(hearing->options, "%s; left out", subject->node->failure);
        result->unreadable++;
    }
    /* A spoilt copy of what is merged already takes nothing from the job file. */
    if (subject->node->fate == NODE_FROM_OLD_FILE && subject->of_old.state == FILE_WITH_TABLES &&
        !looks_running(input) && !line)
        return NULL;
    return may_run ? MISSING_UNFINISHED : MISSING_UNREADABLE;
}

/* The old file lists it as unfinished, and its input is gone or was not chosen. */
static const char *judge_absent_input(const struct inquiry *inquiry, const struct subject *subject)
{
    if (!is_over(inquiry, subject))
        return MISSING_UNFINISHED;
    return subject->of_old.state == FILE_NO_TABLES ? NULL : MISSING_UNREADABLE;
}

static const char *judge(const struct inquiry *inquiry, const struct subject *subject,
                         struct merge_result *result)
{
    if (subject->node->fate == NODE_FROM_INPUT)
        return judge_empty_input(inquiry, subject, result);
    return subject->node->failure ? judge_failed_input(inquiry, subject, result)
                                  : judge_absent_input(inquiry, subject);
}

static bool list_missing(const struct inquiry *inquiry, struct merge_result *result,
                         struct error *error)
{
    struct plan *const plan = inquiry->hearing->plan;
    const struct subject *subject = inquiry->subjects.items;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        const struct missing_node *const line = old_line(plan, node);
        const char *cause = line && node->fate != NODE_FROM_INPUT ? line->cause : NULL;
        if (is_doubtful(plan, node)) {
            while (subject->node != node)
                subject++;
            cause = judge(inquiry, subject, result);
        }
        if (node->is_damaged_in_old_file && !cause)
            cause = MISSING_UNREADABLE;
        if (cause && !missing_nodes_add(&plan->missing, node->step, cause, node->name, error))
            return false;
    }
    return true;
}

bool verdicts_reach(const struct hearing *hearing, struct merge_result *result, struct error *error)
{
    struct inquiry inquiry = {.hearing = hearing};
    const bool reached = inquire(&inquiry, error) && list_missing(&inquiry, result, error);
    inquiry_free(&inquiry);
    if (reached && result->unfinished > 0 && !hearing->options->expects_running_steps)
        merge_warn(hearing->options,
                   "job %" PRIu32 ": %zu %s no samples and may belong to a running step; "
                   "%s kept for a later merge",
                   hearing->job->id, result->unfinished,
                   result->unfinished == 1 ? "file has" : "files have",
                   result->unfinished == 1 ? "it is" : "they are");
    return reached;
}

bool verdicts_stand(const struct hearing *hearing, bool *stand, struct error *error)
{
    struct inquiry inquiry = {.hearing = hearing};
    const bool inquired = inquire(&inquiry, error);
    *stand = true;
    for (size_t i = 0; inquired && i < inquiry.subjects.count; i++) {
        const struct subject *const subject = &inquiry.subjects.items[i];
        if (subject->node && is_doubtful(hearing->plan, subject->node))
            *stand &= (!subject->input || looks_running(&subject->of_input)) &&
                      !is_over(&inquiry, subject);
    }
    inquiry_free(&inquiry);
    return inquired;
}
