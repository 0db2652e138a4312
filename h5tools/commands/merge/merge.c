/*
 * One job's merge, from its plan to the removal of its inputs. Workers encode the nodes, the writer
 * stores them in a temporary file, the workers read that back, and only then does it take the job
 * file's name.
 */
#include "h5tools/commands/merge/merge.h"

#include "h5tools/base/cores.h"
#include "h5tools/commands/merge/allowance.h"
#include "h5tools/commands/merge/dispatch.h"
#include "h5tools/commands/merge/receipt.h"
#include "h5tools/commands/merge/survey.h"
#include "h5tools/commands/merge/writer.h"
#include "h5tools/hdf5/handles.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* One writer keeps up with about this many, and a login node has other users. */
#define MOST_DEFAULT_WORKERS 16U

struct merge {
    const struct merge_job *job;
    const struct merge_options *options;
    struct merge_result *result;
    struct destination destination;
    struct plan plan;
    struct writer writer;
    struct crew *crew;
    uint64_t version;                   /* Of the job file that tasks name. */
    uint64_t most_bytes, decoded_bytes; /* Only on behalf of others. */
};

size_t merge_worker_count(const struct merge_options *options, size_t tasks)
{
    const size_t count = options->workers ? options->workers : usable_cores(MOST_DEFAULT_WORKERS);
    return MIN(count, tasks);
}

/* Each node is written, and then checked. */
static void report_progress(const struct merge *merge, size_t done)
{
    const struct merge_listener *const listener = &merge->options->listener;
    if (listener->progress)
        listener->progress(listener->context, done, 2 * merge->plan.nodes.count);
}

static struct task task_for(const struct merge *merge, const struct plan_node *node,
                            enum task_kind kind)
{
    return (struct task){.kind = kind,
                         .step = node->step,
                         .node = node->name,
                         .job_file_version = merge->version,
                         .follows_links = !merge->options->on_behalf,
                         .storage.codec = merge->options->storage.codec};
}

/* If an input is unreadable, the node's older version stays. That takes no new loss. */
static bool describe_encoding(void *context, size_t index, bool is_second_try, struct task *task)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[index];
    *task = task_for(merge, node, TASK_ENCODE);
    if (node->is_in_old_file)
        task->job_file = merge->destination.target;
    if (merge->options->on_behalf)
        task->most_bytes = merge->most_bytes - MIN(merge->decoded_bytes, merge->most_bytes - 1);
    if (is_second_try)
        return node->input && node->is_in_old_file;
    task->input = node->input;
    if (node->input)
        task->storage = merge->options->storage;
    return node->input || node->is_in_old_file;
}

static void note_findings(struct merge *merge, const struct plan_node *node)
{
    if (node->findings & FOUND_CONFLICT)
        error_set(&merge->plan.backup_reason, "%s: holds other data for step %s on %s",
                  merge->destination.name, node->step, node->name);
    if (node->findings & FOUND_EARLIER_LOSS)
        merge_warn(merge->options, "%s: fields that were lossy already keep their bounds",
                   node->input);
}

/* An input's failure waits for its verdict, since its step may only be running. */
static bool note_failure(struct merge *merge, struct plan_node *node, const struct reply *reply,
                         struct error *error)
{
    const bool is_too_costly = packet_take_number(reply->packet) & FOUND_TOO_COSTLY;
    merge->decoded_bytes += packet_take_number(reply->packet);
    if (reply->task.input)
        return (node->failure = copy_text(reply->failure, error)) != NULL;
    if (is_too_costly)
        return fail(error, "%s", reply->failure);
    merge_warn(merge->options, "%s; left out", reply->failure);
    merge->result->unreadable++;
    node->is_damaged_in_old_file = true;
    error_set(&merge->plan.backup_reason, "%s: is damaged", merge->destination.name);
    return true;
}

static bool store_reply(struct merge *merge, const struct reply *reply, struct error *error)
{
    struct plan_node *const node = &merge->plan.nodes.items[reply->index];
    if (reply->kind == REPLY_FAILED)
        return note_failure(merge, node, reply, error) &&
               writer_drop_node(&merge->writer, node, error);
    if (!writer_take(&merge->writer, node, reply->packet, error))
        return false;
    if (reply->kind == REPLY_LAST) {
        node->fate = reply->task.input ? NODE_FROM_INPUT : NODE_FROM_OLD_FILE;
        merge->result->merged += node->fate == NODE_FROM_INPUT;
        merge->decoded_bytes += node->decoded_bytes;
        note_findings(merge, node);
    }
    return true;
}

static bool cannot_write(const struct merge *merge, struct error *error)
{
    return fail_within(error, "cannot write %s", merge->destination.name);
}

static bool take_encoding(void *context, const struct reply *reply, struct error *error)
{
    report_progress(context, reply->index);
    return store_reply(context, reply, error) || cannot_write(context, error);
}

static bool describe_check(void *context, size_t index, bool is_second_try, struct task *task)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[index];
    *task = task_for(merge, node, TASK_DIGEST);
    task->job_file = merge->destination.file.temporary;
    return !is_second_try && node->fate != NODE_LEFT_OUT;
}

static bool take_check(void *context, const struct reply *reply, struct error *error)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[reply->index];
    report_progress(merge, merge->plan.nodes.count + reply->index);
    if (reply->kind == REPLY_LAST && packet_take_number(reply->packet) == node->digest)
        return true;
    return fail(error, "cannot write %s: step %s on %s does not read back: %s",
                merge->destination.name, node->step, node->name,
                reply->failure ? reply->failure : "its values differ");
}

/* A crew can outlive a merge, and must not take the next job file for the one it has open. */
static void turn_to_another_file(struct merge *merge)
{
    static uint64_t last_version;
    merge->version = ++last_version;
}

static struct hearing hearing_of(struct merge *merge)
{
    const struct task old_file = {.job_file = merge->destination.target,
                                  .job_file_version = merge->version,
                                  .follows_links = !merge->options->on_behalf};
    return (struct hearing){&merge->plan, merge->job, merge->options, merge->crew, old_file};
}

static bool run_on_every_node(struct merge *merge, struct dispatch dispatch, struct error *error)
{
    dispatch.count = merge->plan.nodes.count;
    dispatch.context = merge;
    return dispatch_run(merge->crew, &dispatch, error);
}

static bool write_temporary_file(struct merge *merge, struct error *error)
{
    const struct merge_options *const options = merge->options;
    const struct hearing hearing = hearing_of(merge);
    const char *path;
    if (!destination_create(&merge->destination, options->on_behalf ? &merge->plan.owner : NULL,
                            &path, error))
        return false;
    const bool written =
        (writer_create(&merge->writer, path, &merge->plan, options->storage.codec, error) ||
         cannot_write(merge, error)) &&
        run_on_every_node(merge,
                          (struct dispatch){.describe = describe_encoding, .take = take_encoding},
                          error) &&
        verdicts_reach(&hearing, merge->result, error) &&
        (writer_finish(&merge->writer, merge->job->id, error) || cannot_write(merge, error));
    writer_close(&merge->writer);
    return written;
}

static bool back_up_if_needed(struct merge *merge, struct error *error)
{
    const char *const reason = merge->plan.backup_reason.message;
    char *backup = NULL;
    const bool done = !*reason || destination_back_up(&merge->destination, &backup, error);
    if (done && backup)
        merge_warn(merge->options, "%s; the old file is kept as %s", reason, backup);
    free(backup);
    return done;
}

/* --all skips a job whose file is newer than its inputs, so one that misses a rewrite is not. */
static bool date_before_missed_input(const struct merge *merge, struct error *error)
{
    for (size_t i = 0; i < merge->plan.nodes.count; i++) {
        const struct plan_node *const node = &merge->plan.nodes.items[i];
        if (!node->input || node->fate == NODE_LEFT_OUT ||
            (node->fate == NODE_FROM_INPUT &&
             file_is_unchanged(node->input, !merge->options->on_behalf, &node->stamp)))
            continue;
        const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, node->stamp.modified};
        return futimens(fileno(merge->destination.file.stream), times) == 0 ||
               fail_errno(error, "cannot write %s", merge->destination.name);
    }
    return true;
}

static bool check_temporary_file(struct merge *merge, struct error *error)
{
    turn_to_another_file(merge);
    if (!run_on_every_node(merge, (struct dispatch){.describe = describe_check, .take = take_check},
                           error))
        return false;
    SCOPED hid_t file = H5I_INVALID_HID;
    return merge->plan.annotations.all.count == 0 ||
           (file_open_guarded(merge->destination.file.temporary, !merge->options->on_behalf, &file,
                              error) &&
            annotations_check(&merge->plan.annotations, file, error)) ||
           fail_within(error, "cannot write %s: it does not read back", merge->destination.name);
}

/* Without a new node, a job file is replaced only to correct its list of missing ones. */
static bool has_news(const struct merge *merge)
{
    const struct plan *const plan = &merge->plan;
    if (merge->result->merged > 0 || !plan->extends || *plan->backup_reason.message)
        return merge->result->merged > 0;
    if (plan->missing.all.count != plan->was_missing.all.count)
        return true;
    for (size_t i = 0; i < plan->missing.all.count; i++) {
        const struct missing_node *const line = &plan->missing.all.items[i];
        const struct missing_node *const old =
            missing_nodes_find(&plan->was_missing, line->step, line->node);
        if (!old || strcmp(old->cause, line->cause) != 0)
            return true;
    }
    return false;
}

static bool replace_job_file(struct merge *merge, struct error *error)
{
    struct allowance *const allowance = merge->options->allowance;
    const uint64_t earned = merge->plan.earned_bytes;
    const uid_t user = merge->plan.owner.st_uid;
    if (allowance)
        merge->most_bytes = 1 + earned + allowance_spare(allowance, user);
    const bool written = write_temporary_file(merge, error);
    if ((allowance && merge->decoded_bytes > earned &&
         !allowance_overdraw(allowance, user, merge->decoded_bytes - earned, error)) ||
        !written)
        return false;
    if (!has_news(merge))
        return true;
    if (!check_temporary_file(merge, error) || !date_before_missed_input(merge, error) ||
        !back_up_if_needed(merge, error) || !destination_commit(&merge->destination, error))
        return false;
    merge->result->has_output = true;
    return !merge->options->remove_inputs ||
           remove_merged_inputs(&merge->plan, &merge->destination, merge->options, error);
}

/* Whether --all has nothing to add, and nothing to remove unless a step has ended meanwhile. */
static bool seems_done(const struct merge *merge)
{
    const struct plan *const plan = &merge->plan;
    if (!plan->is_up_to_date || !merge->options->skips_finished_jobs)
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        const struct missing_node *const line =
            missing_nodes_find(&plan->was_missing, node->step, node->name);
        if (node->input &&
            (line ? strcmp(line->cause, MISSING_UNFINISHED) != 0 : merge->options->remove_inputs))
            return false;
    }
    return true;
}

static bool carry_out(struct merge *merge, struct error *error)
{
    turn_to_another_file(merge);
    const struct hearing hearing = hearing_of(merge);
    bool is_done = false;
    if (seems_done(merge) && !verdicts_stand(&hearing, &is_done, error))
        return false;
    return is_done || (merge->options->dry_run ? survey_plan(&hearing, merge->result, error)
                                               : replace_job_file(merge, error));
}

static bool follow_plan(struct merge *merge, struct error *error)
{
    const struct merge_options *const options = merge->options;
    const struct plan *const plan = &merge->plan;
    *merge->result = (struct merge_result){
        .merged = plan->gone, .unreadable = plan->left_out, .has_output = plan->extends};
    if (merge->job->input_count == 0 && !plan->extends)
        return fail(error, "found no node-step files of job %" PRIu32, merge->job->id);
    const bool lacks_nodes = plan->was_missing.all.count > 0;
    if ((plan->input_count == 0 && !(lacks_nodes && options->has_ended)) ||
        (seems_done(merge) && !lacks_nodes))
        return true;
    struct crew *forked = NULL;
    bool done =
        options->crew || crew_fork(merge_worker_count(options, plan->nodes.count), &forked, error);
    merge->crew = options->crew ? options->crew : forked;
    done = done && carry_out(merge, error);
    crew_dismiss(forked);
    return done;
}

bool merge_job(const struct merge_job *job, const struct merge_options *options,
               struct merge_result *result, struct error *error)
{
    *result = (struct merge_result){0};
    struct merge merge = {.job = job, .options = options, .result = result};
    /* Without inputs there is nothing to write, but a killed merge may have left its lock file. */
    const bool done =
        destination_open(&merge.destination, job->output, options->on_behalf, error) &&
        (options->dry_run || destination_lock(&merge.destination, error) ||
         job->input_count == 0) &&
        plan_make(&merge.plan, job, options, &merge.destination, error) &&
        follow_plan(&merge, error);
    result->is_busy = merge.destination.is_busy;
    plan_free(&merge.plan);
    destination_close(&merge.destination);
    return done;
}
