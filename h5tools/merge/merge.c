#include "h5tools/merge/merge.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/inspection.h"
#include "h5tools/merge/choice.h"
#include "h5tools/merge/dry_run.h"
#include "h5tools/merge/facts.h"
#include "h5tools/merge/removal.h"
#include "h5tools/merge/set_aside.h"
#include "h5tools/merge/unfinished.h"
#include "h5tools/merge/writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

void merge_warn(const struct merge_options *options, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    if (options->listener.warn)
        options->listener.warn(options->listener.context, line.message);
}

/* Each node is written, and then checked. */
static void report_progress(const struct merge *merge, size_t done)
{
    const struct merge_listener *const listener = &merge->options->listener;
    if (listener->progress)
        listener->progress(listener->context, done, 2 * merge->plan.nodes.count);
}

struct errand merge_errand(const struct merge *merge, enum errand_kind kind, const char *step,
                           const char *node)
{
    return (struct errand){.kind = kind,
                           .step = step,
                           .node = node,
                           .job_file_version = merge->version,
                           .follows_links = !merge->options->on_behalf,
                           .storage.codec = merge->options->storage.codec};
}

/*
 * The tolerance applies only to an input. A node from the old file is copied with no further loss.
 */
static bool put_encoding(const struct merge *merge, const struct plan_node *node, const char *input,
                         struct packet *packet)
{
    struct errand errand = merge_errand(merge, ERRAND_ENCODE, node->step, node->name);
    errand.input = input;
    if (input)
        errand.storage = merge->options->storage;
    if (node->is_in_old_file)
        errand.job_file = merge->destination.target;
    if (merge->options->on_behalf)
        errand.most_bytes = merge->most_bytes - MIN(merge->decoded_bytes, merge->most_bytes - 1);
    return (input || node->is_in_old_file) && errand_put(packet, &errand);
}

static bool describe_encoding(void *context, size_t index, struct packet *errand)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[index];
    return put_encoding(merge, node, node->input, errand);
}

/* If an input is unreadable, the node's older version stays. */
static bool describe_older_version(void *context, size_t index, struct packet *errand)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[index];
    return node->input && put_encoding(merge, node, NULL, errand);
}

static void note_observations(struct merge *merge, const struct plan_node *node)
{
    if (node->observations & FOUND_CONFLICT)
        error_set(&merge->plan.backup_reason, "%s: holds other data for step %s on %s",
                  merge->destination.name, node->step, node->name);
    if (node->observations & FOUND_EARLIER_LOSS)
        merge_warn(merge->options, "%s: fields that were lossy already keep their bounds",
                   node->input);
}

/* An input's failure is not reported yet, since its step may only be running: see unfinished.h. */
static bool note_failure(struct merge *merge, struct plan_node *node, bool is_input,
                         const struct pool_result *result, struct error *error)
{
    const bool is_too_costly = packet_take_number(result->packet) & FOUND_TOO_COSTLY;
    merge->result.is_over_budget |= is_too_costly;
    merge->decoded_bytes += packet_take_number(result->packet);
    if (is_input)
        return (node->failure = errand_failure(result, node->input, error)) != NULL;
    if (is_too_costly)
        return fail(error, "%s", result->failure);
    char *const failure = errand_failure(result, merge->destination.target, error);
    if (!failure)
        return false;
    merge_warn(merge->options, "%s; left out", failure);
    free(failure);
    merge->result.unreadable++;
    node->is_damaged_in_old_file = true;
    error_set(&merge->plan.backup_reason, "%s: is damaged", merge->destination.name);
    return true;
}

static bool store_result(struct merge *merge, const struct pool_result *result, struct error *error)
{
    struct plan_node *const node = &merge->plan.nodes.items[result->index];
    const bool is_input = node->input && !result->is_fallback;
    if (result->failure)
        return note_failure(merge, node, is_input, result, error) &&
               writer_drop_node(merge->writer, node, error);
    if (!writer_take(merge->writer, node, result->packet, error))
        return false;
    if (result->outcome == POOL_DONE) {
        node->fate = is_input ? NODE_FROM_INPUT : NODE_FROM_OLD_FILE;
        merge->result.merged += is_input;
        merge->decoded_bytes += node->decoded_bytes;
        node->evidence.has_samples =
            is_input && !(node->observations & FOUND_NO_TABLES) && !is_journal_name(node->input);
        note_observations(merge, node);
    }
    return true;
}

static bool cannot_write(const struct merge *merge, struct error *error)
{
    return fail_within(error, "cannot write %s", merge->destination.name);
}

static bool take_encoding(void *context, const struct pool_result *result, struct error *error)
{
    report_progress(context, result->index);
    return store_result(context, result, error) || cannot_write(context, error);
}

static bool describe_check(void *context, size_t index, struct packet *packet)
{
    const struct merge *const merge = context;
    const struct plan_node *const node = &merge->plan.nodes.items[index];
    struct errand errand = merge_errand(merge, ERRAND_DIGEST, node->step, node->name);
    errand.job_file = merge->destination.file.temporary;
    return node->fate != NODE_LEFT_OUT && errand_put(packet, &errand);
}

static bool take_check(void *context, const struct pool_result *result, struct error *error)
{
    const struct merge *const merge = context;
    struct plan_node *const node = &merge->plan.nodes.items[result->index];
    report_progress(merge, merge->plan.nodes.count + result->index);
    if (!result->failure && packet_take_number(result->packet) == node->digest) {
        node->evidence.is_held = node->fate == NODE_FROM_INPUT || !node->input;
        return true;
    }
    return fail(error, "cannot write %s: step %s on %s does not read back: %s",
                merge->destination.name, node->step, node->name,
                result->failure ? result->failure : "its values differ");
}

/* A worker keeps a job file open between errands. A new version makes it open the name afresh. */
static void turn_to_another_file(struct merge *merge)
{
    static uint64_t last_version;
    merge->version = ++last_version;
}

/*
 * The umask decides the mode only for a new file of the caller's own, from inputs that all may
 * read.
 */
static bool follows_umask(const struct merge *merge)
{
    return !merge->options->on_behalf && !S_ISREG(merge->destination.old.st_mode) &&
           permissions_let_all_read(&merge->plan.permissions);
}

static void set_permissions(const struct merge *merge)
{
    if (follows_umask(merge))
        return;
    struct permissions wanted = merge->plan.permissions;
    const bool on_behalf = merge->options->on_behalf;
    if (!on_behalf && !S_ISREG(merge->destination.old.st_mode)) {
        const mode_t mask = umask(0);
        umask(mask);
        wanted.user = geteuid();
        wanted.mode = (wanted.mode | S_IWUSR) & DEFFILEMODE & ~mask;
    }
    /* A later merge must be able to extend it. */
    if (geteuid() != 0 && !merge->options->is_for_root)
        wanted.mode |= S_IRUSR | S_IWUSR;
    /* Some file systems have neither owners nor modes. */
    (void)permissions_apply(&wanted, fileno(merge->destination.file.stream));
}

static bool write_temporary_file(struct merge *merge, struct error *error)
{
    if (!destination_create(&merge->destination, !follows_umask(merge), error))
        return false;
    struct writer writer = {0};
    merge->writer = &writer;
    struct pool_errands errands = {merge->plan.nodes.count, describe_encoding,
                                   take_encoding,           merge,
                                   describe_older_version,  .forbids_fork = true};
    const bool written =
        (writer_create(&writer, merge->destination.path_for_hdf5, &merge->plan,
                       merge->options->storage.codec, error) ||
         cannot_write(merge, error)) &&
        pool_run(merge->options->pool, &errands, error) && choice_check_dates(merge, error) &&
        (merge->must_restart ||
         (unfinished_classify(merge, error) &&
          (writer_finish(&writer, merge->job.id, error) || cannot_write(merge, error))));
    writer_close(&writer);
    merge->writer = NULL;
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

/*
 * --all skips a job whose file is newer than all its inputs. If the new file lacks an input's
 * latest contents, it gets that input's time, so that the next --all looks at the job again.
 */
static bool backdate_if_incomplete(const struct merge *merge, struct error *error)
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
    struct pool_errands errands = {merge->plan.nodes.count, describe_check, take_check, merge,
                                   .forbids_fork = true};
    if (!pool_run(merge->options->pool, &errands, error))
        return false;
    SCOPED hid_t file = H5I_INVALID_HID;
    return merge->plan.annotations.all.count == 0 ||
           (file_open_guarded(merge->destination.file.temporary, !merge->options->on_behalf, &file,
                              error) &&
            annotations_check(&merge->plan.annotations, file, error)) ||
           fail_within(error, "cannot write %s: it does not read back", merge->destination.name);
}

/*
 * With no new node, a job file is replaced only to store new facts, to correct its list of missing
 * nodes, or to have it read back before a journal whose rows it holds is removed.
 */
static bool changes_anything(const struct merge *merge)
{
    const struct plan *const plan = &merge->plan;
    if (merge->result.merged > 0 || !plan->extends || *plan->backup_reason.message)
        return merge->result.merged > 0;
    for (size_t i = 0; merge->options->remove_inputs && i < plan->nodes.count; i++)
        if (plan->nodes.items[i].companion && !plan->nodes.items[i].input)
            return true;
    if (plan->learns_facts || plan->missing.all.count != plan->was_missing.all.count)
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

/* A program that has the old file open would go on writing to one that has lost its name. */
static bool admit_old_file(struct merge *merge, struct error *error)
{
    struct destination *const destination = &merge->destination;
    if (!destination->has_old)
        return true;
    const struct output_state old = inspect_output(destination->target);
    destination->is_busy = old.has_writer;
    merge->result.unreadable +=
        old.is_hdf5 && !old.has_writer && merge->plan.old_file_is_unopenable;
    return !old.has_writer || fail(error,
                                   "cannot write %s: another program has it open for writing (if "
                                   "that one has died, run h5clear -s on it)",
                                   destination->name);
}

static bool prepare_job_file(struct merge *merge, struct error *error)
{
    if (!admit_old_file(merge, error))
        return false;
    const uint64_t limit = merge->plan.decoding_limit;
    merge->most_bytes = 1 + limit + merge->options->reserve;
    const bool written = write_temporary_file(merge, error);
    merge->result.drawn_bytes = merge->decoded_bytes - MIN(merge->decoded_bytes, limit);
    if (!written || merge->must_restart || !changes_anything(merge))
        return written;
    destination_start_sync(&merge->destination);
    merge->is_ready = check_temporary_file(merge, error) && backdate_if_incomplete(merge, error);
    if (merge->is_ready)
        set_permissions(merge);
    return merge->is_ready;
}

/* Whether --all has nothing to add, and nothing to remove unless a step has ended meanwhile. */
static bool seems_done(const struct merge *merge)
{
    const struct plan *const plan = &merge->plan;
    if (!plan->is_up_to_date || plan->learns_facts || !merge->options->skips_finished_jobs)
        return false;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const struct plan_node *const node = &plan->nodes.items[i];
        const struct missing_node *const line =
            missing_nodes_find(&plan->was_missing, node->step, node->name);
        if ((node->input || node->companion) &&
            (line ? !missing_node_is_unfinished(line) : merge->options->remove_inputs))
            return false;
    }
    return true;
}

static bool follow_plan(struct merge *merge, struct error *error)
{
    const struct merge_options *const options = merge->options;
    const struct plan *const plan = &merge->plan;
    merge->result = (struct merge_result){
        .merged = plan->gone, .unreadable = plan->left_out, .has_output = plan->extends};
    if (merge->job.input_count == 0 && !plan->extends)
        return fail(error, "found no node-step files of job %" PRIu32, merge->job.id);
    const bool lacks_nodes = plan->was_missing.all.count > 0;
    size_t runs;
    accounting_runs(options->accounting, merge->job.id, &runs);
    const bool has_news =
        plan->input_count > 0 || (lacks_nodes && (options->has_ended || runs > 0));
    if (!has_news && (runs == 0 || !plan->extends))
        return true;
    turn_to_another_file(merge);
    /* Where a job seems done by its files' times, as most are each night, they need not be opened.
     */
    if (plan->extras.count == 0 && runs == 0 && !lacks_nodes && seems_done(merge))
        return true;
    const bool has_choice = plan->extras.count > 0 || merge->has_chosen ||
                            (plan->input_count > 0 && (plan->extends || options->dry_run));
    if ((has_choice && !choice_make(merge, error)) || merge->must_restart)
        return merge->must_restart;
    if (!facts_annotate(merge, error))
        return false;
    if (!has_news && !plan->learns_facts)
        return true;
    bool is_done = seems_done(merge);
    if (is_done && lacks_nodes && !unfinished_are_unchanged(merge, &is_done, error))
        return false;
    return is_done || (options->dry_run ? dry_run_list : prepare_job_file)(merge, error);
}

/* Root's own merge could replace a read-only job file, so one on its behalf can too. */
static bool open_destination(struct merge *merge, struct error *error)
{
    const char *const output = merge->job.output;
    return merge->options->is_for_root
               ? destination_open_in_place(&merge->destination, output, output, error)
               : destination_open(&merge->destination, output, merge->options->on_behalf, error);
}

void merge_begin(struct merge *merge, const struct merge_job *job,
                 const struct merge_options *options)
{
    *merge = (struct merge){.job = *job, .options = options};
    struct destination *const destination = &merge->destination;
    struct error *const error = &merge->error;
    for (;;) {
        /*
         * Without inputs there is nothing to write, but taking the lock clears a killed merge's
         * lock file.
         */
        merge->has_failed =
            !(open_destination(merge, error) &&
              pool_grow(options->pool, destination->has_old ? MAX_WORKERS : job->input_count,
                        error) &&
              (options->dry_run || destination_lock(destination, error) || job->input_count == 0) &&
              plan_make(&merge->plan, job, options, destination, merge->ignores_old_file, error) &&
              follow_plan(merge, error));
        if (merge->has_failed || !merge->must_restart)
            break;
        destination_close(destination);
        plan_free(&merge->plan);
        *merge = (struct merge){.job = *job,
                                .options = options,
                                .has_chosen = true,
                                .ignores_old_file = merge->ignores_old_file};
    }
    merge->result.is_busy = destination->is_busy;
}

static bool is_going(const struct merge *merge)
{
    return merge->is_ready && !merge->has_failed;
}

/* An old file that is kept as a backup frees no space. */
static double growth_of_output(const struct merge *merge)
{
    const struct destination *const destination = &merge->destination;
    const bool replaces = destination->has_old && !*merge->plan.backup_reason.message;
    struct stat status;
    if (lstat(destination->target, &status) != 0)
        return 0;
    return (double)(status.st_size - (replaces ? destination->old.st_size : 0));
}

static bool sync_folder(struct merge *merges, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (is_going(&merges[i]) &&
            destination_shares_folder(&merges[i].destination, &merges[index].destination))
            return true;
    return destination_sync_folder(&merges[index].destination, &merges[index].error);
}

void merge_put_in_place(struct merge *merges, size_t count)
{
    struct merge *const end = merges + count;
    for (struct merge *merge = merges; merge < end; merge++)
        if (is_going(merge))
            merge->has_failed = !destination_sync(&merge->destination, &merge->error);
    for (struct merge *merge = merges; merge < end; merge++)
        if (is_going(merge))
            merge->has_failed = !back_up_if_needed(merge, &merge->error) ||
                                !destination_rename(&merge->destination, &merge->error);
    for (size_t i = 0; i < count; i++)
        if (is_going(&merges[i]))
            merges[i].has_failed = !sync_folder(merges, i);
    for (struct merge *merge = merges; merge < end; merge++) {
        merge->result.has_output |= is_going(merge);
        if (is_going(merge))
            merge->result.saved_bytes -= growth_of_output(merge);
        if (is_going(merge) && merge->options->remove_inputs)
            merge->has_failed = !removal_start(merge, &merge->error);
        destination_close(&merge->destination);
    }
}

void merge_finish(struct merge *merges, size_t count)
{
    merge_put_in_place(merges, count);
    for (struct merge *merge = merges; merge < merges + count; merge++) {
        merge->has_failed = merge->has_failed || !set_aside_merge(merge, &merge->error);
        plan_free(&merge->plan);
    }
}

bool merge_job(const struct merge_job *job, const struct merge_options *options,
               struct merge_result *result, struct error *error)
{
    struct merge merge;
    merge_begin(&merge, job, options);
    merge_finish(&merge, 1);
    *result = merge.result;
    *error = merge.error;
    return !merge.has_failed;
}
