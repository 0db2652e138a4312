#include "h5tools/merge/recovery.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/job.h"
#include "h5tools/job/layout.h"
#include "h5tools/merge/unfinished.h"

#include <string.h>
#include <unistd.h>

/* The three places where a step's rows may be. */
enum holder {
    JOURNAL,
    SLURMS_FILE,
    OLD_FILE,
    HOLDER_COUNT
};

struct dossier {
    struct plan_journal *journal;
    struct plan_node *node;
    bool has_successor; /* The node has the journal of a later run. */
    struct inspection of[HOLDER_COUNT];
    char *failure; /* Why the journal does not read. */
};

struct recovery {
    struct merge *merge;
    struct dossier *dossiers; /* One for each journal. */
    struct ending_evidence evidence;
};

static bool describe(void *context, size_t index, struct packet *packet)
{
    const struct recovery *const recovery = context;
    const struct merge *const merge = recovery->merge;
    const struct dossier *const dossier = &recovery->dossiers[index / HOLDER_COUNT];
    const struct plan_node *const node = dossier->node;
    const enum holder holder = (enum holder)(index % HOLDER_COUNT);
    struct task task = merge_task(merge, TASK_WEIGH, node->step, node->name);
    task.job_file = merge->destination.target;
    task.input = holder == JOURNAL       ? dossier->journal->file->path
                 : holder == SLURMS_FILE ? node->input
                                         : NULL;
    if (merge->options->on_behalf)
        task.most_bytes = 1 + merge->plan.decoding_limit;
    return (holder == OLD_FILE ? node->is_in_old_file : task.input != NULL) &&
           task_put(packet, &task);
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    const struct recovery *const recovery = context;
    struct dossier *const dossier = &recovery->dossiers[result->index / HOLDER_COUNT];
    const enum holder holder = (enum holder)(result->index % HOLDER_COUNT);
    if (!result->failure)
        return packet_take_copy(result->packet, &dossier->of[holder], sizeof *dossier->of) ||
               fail(error, "a worker's reply is damaged");
    return holder != JOURNAL ||
           (dossier->failure = task_failure(result, dossier->journal->file->path, error));
}

/* A wall clock is set back in autumn, so the samples' own times decide where there are any. */
static bool is_later_run(const struct dossier *dossier, enum holder holder)
{
    const double started = dossier->of[JOURNAL].trace.started;
    const struct step_trace *const other = &dossier->of[holder].trace;
    const double later_by = other->began_at > 0 && other->began_at < 1e10
                                ? other->began_at - (double)dossier->journal->start
                                : other->started - started;
    return islessgreater(other->started, started) && later_by > 0;
}

/* A node runs a step again only after Slurm has cleared away its earlier run. */
static bool is_of_earlier_run(const struct dossier *dossier)
{
    return dossier->has_successor || is_later_run(dossier, SLURMS_FILE) ||
           is_later_run(dossier, OLD_FILE);
}

static bool is_same_run(const struct dossier *dossier, enum holder holder)
{
    return is_run_of_journal(&dossier->of[holder], &dossier->of[JOURNAL]);
}

static bool holds_its_rows(const struct dossier *dossier, enum holder holder)
{
    const struct inspection *const other = &dossier->of[holder];
    return other->trace.is_closed && is_same_run(dossier, holder) &&
           other->rows >= dossier->of[JOURNAL].rows;
}

/* The recorder writes a journal's end when it has seen Slurm's file fail, so that one wins a tie.
 */
static bool prefers_slurms_file(const struct dossier *dossier)
{
    const struct inspection *const journal = &dossier->of[JOURNAL];
    return holds_its_rows(dossier, SLURMS_FILE) &&
           !(journal->trace.is_closed && journal->rows == dossier->of[SLURMS_FILE].rows);
}

static bool is_over(const struct recovery *recovery, const struct dossier *dossier)
{
    const struct inspection *const journal = &dossier->of[JOURNAL];
    const struct inspection *const old = &dossier->of[OLD_FILE];
    /* What an earlier merge found stands, unless the journal has grown since. */
    const bool was_over =
        old->is_cut_short && is_same_run(dossier, OLD_FILE) && old->rows >= journal->rows;
    return !dossier->of[SLURMS_FILE].has_writer &&
           (was_over || step_is_over(&recovery->evidence, &journal->trace));
}

static void take_as_input(const struct recovery *recovery, const struct dossier *dossier)
{
    struct plan_node *const node = dossier->node;
    const char *const reason = reason_to_keep_journal(
        &dossier->of[JOURNAL], node->input ? &dossier->of[SLURMS_FILE] : NULL, node->stamp.size);
    node->companion = node->input;
    node->companion_stamp = node->stamp;
    node->input = dossier->journal->file->path;
    node->stamp = dossier->journal->stamp;
    node->must_stay = reason != NULL;
    if (reason) {
        merge_warn(recovery->merge->options, "%s: %s; merged, but kept", node->input, reason);
        recovery->merge->result.unreadable++;
    }
}

static void take_as_companion(const struct recovery *recovery, const struct dossier *dossier)
{
    struct plan_node *const node = dossier->node;
    const char *const reason =
        reason_to_keep_lesser_journal(&dossier->of[JOURNAL], &dossier->of[SLURMS_FILE]);
    node->companion = dossier->journal->file->path;
    node->companion_stamp = dossier->journal->stamp;
    node->must_stay = reason != NULL;
    if (reason) {
        merge_warn(recovery->merge->options, "%s: %s; Slurm's file is merged, and both are kept",
                   node->companion, reason);
        recovery->merge->result.unreadable++;
    }
}

/* It has nothing for a job file, so it need not wait for one. */
static void drop_empty(const struct recovery *recovery, const struct dossier *dossier)
{
    const struct merge_options *const options = recovery->merge->options;
    const char *const path = dossier->journal->file->path;
    if (options->remove_inputs && !options->dry_run &&
        (dossier->has_successor || dossier->of[SLURMS_FILE].trace.is_closed ||
         is_over(recovery, dossier)) &&
        file_is_unchanged(path, !options->on_behalf, &dossier->journal->stamp))
        unlink(path);
}

static void decide(const struct recovery *recovery, const struct dossier *dossier)
{
    const struct merge_options *const options = recovery->merge->options;
    struct plan_journal *const journal = dossier->journal;
    struct plan_node *const node = dossier->node;
    if (dossier->failure) {
        merge_warn(options, "%s; left out", dossier->failure);
        recovery->merge->result.unreadable++;
        node->has_unread_journal = true;
    } else if (dossier->of[JOURNAL].state == FILE_UNOPENABLE) {
        drop_empty(recovery, dossier);
    } else if (is_of_earlier_run(dossier)) {
        journal->is_of_earlier_run = true;
        journal->started = dossier->of[JOURNAL].trace.started;
    } else if (prefers_slurms_file(dossier)) {
        take_as_companion(recovery, dossier);
    } else if (holds_its_rows(dossier, OLD_FILE) &&
               !(dossier->of[JOURNAL].trace.is_closed &&
                 dossier->of[JOURNAL].rows == dossier->of[OLD_FILE].rows)) {
        /* That copy may be within a tolerance, and nothing has compared the two. */
        if (options->remove_inputs)
            merge_warn(options, "%s: its step was merged from Slurm's own file; kept",
                       journal->file->path);
    } else if (is_over(recovery, dossier)) {
        take_as_input(recovery, dossier);
    } else {
        node->has_live_journal = true;
    }
}

static int compare_journals(const void *left, const void *right)
{
    const struct plan_journal *const a = left, *const b = right;
    int order = strcmp(a->file->step.text, b->file->step.text);
    order = order ? order : strcmp(a->file->node, b->file->node);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

bool recovery_choose_inputs(struct merge *merge, struct error *error)
{
    struct plan *const plan = &merge->plan;
    struct plan_journal *const journals = plan->journals.items;
    const size_t count = plan->journals.count;
    if (count == 0)
        return true;
    struct dossier *const dossiers = allocate(count, sizeof *dossiers, error);
    if (!dossiers)
        return false;
    qsort(journals, count, sizeof *journals, compare_journals);
    for (size_t i = count; i-- > 0;) {
        dossiers[i].journal = &journals[i];
        dossiers[i].node =
            plan_find_node(plan, journals[i].file->step.text, journals[i].file->node);
        dossiers[i].has_successor = i + 1 < count && dossiers[i + 1].node == dossiers[i].node;
        for (enum holder holder = 0; holder < HOLDER_COUNT; holder++)
            dossiers[i].of[holder] = inspection_of_nothing(FILE_UNOPENABLE);
    }
    struct recovery recovery = {.merge = merge, .dossiers = dossiers};
    struct pool_tasks tasks = {HOLDER_COUNT * count, describe, take, &recovery,
                               .forbids_fork = true};
    const bool chosen = unfinished_gather_evidence(merge, &recovery.evidence, error) &&
                        pool_run(merge->options->pool, &tasks, error);
    for (size_t i = 0; i < count; i++) {
        if (chosen)
            decide(&recovery, &dossiers[i]);
        free(dossiers[i].failure);
    }
    free(dossiers);
    return chosen;
}

/* Earlier runs */

struct search {
    hid_t file;
    const struct plan_journal *journal;
    bool is_found;
};

static bool match_node(void *context, const char *step, const char *node, const char *path,
                       struct error *error)
{
    struct search *const search = context;
    const struct node_step_file *const wanted = search->journal->file;
    if (strcmp(step, wanted->step.text) != 0 || strcmp(node, wanted->node) != 0)
        return true;
    SCOPED hid_t group = H5I_INVALID_HID;
    struct node_attributes attributes;
    search->is_found = group_open(search->file, path, &group, error) &&
                       node_read_attributes(group, &attributes, error) &&
                       (double)attributes.local_start == search->journal->started;
    return false;
}

static bool holds_run(const char *backup, const struct plan_journal *journal, bool follows_links)
{
    struct error ignored;
    struct search search = {.journal = journal};
    if (file_open_guarded(backup, follows_links, &search.file, &ignored))
        job_file_visit_nodes(search.file, match_node, &search, &ignored);
    handle_close(&search.file);
    return search.is_found;
}

/* The backup that has this run already, so that merging again adds none, or else the next free. */
static char *choose_backup(const struct merge *merge, const struct plan_journal *journal,
                           struct error *error)
{
    struct destination output;
    char *name = NULL;
    bool goes_on = destination_open(&output, merge->job.output, merge->options->on_behalf, error);
    for (unsigned number = 1; goes_on; number++) {
        free(name);
        name = destination_backup_name(&output, number, error);
        struct stat status;
        goes_on = name && lstat(name, &status) == 0 && !holds_run(name, journal, !output.on_behalf);
    }
    destination_close(&output);
    return name;
}

static bool merge_into_backup(struct merge *merge, const char *backup,
                              const struct node_step_file *files, size_t count, struct error *error)
{
    struct merge_options options = *merge->options;
    options.has_ended = true;
    const bool is_new = access(backup, F_OK) != 0;
    struct merge_result result;
    if (!merge_job(&(struct merge_job){merge->job.id, files, count, backup, NULL}, &options,
                   &result, error))
        return false;
    if (is_new && result.merged > 0 && !options.dry_run)
        merge_warn(&options, "%s: is of an earlier run, which is kept as %s", files->path, backup);
    merge->result.unreadable += result.unreadable;
    merge->result.has_output |= result.has_output;
    return true;
}

bool recovery_keep_earlier_runs(struct merge *merge, struct error *error)
{
    struct plan_journal *const journals = merge->plan.journals.items;
    const size_t count = merge->plan.journals.count;
    if (count == 0)
        return true;
    struct node_step_file *const files = allocate(count, sizeof *files, error);
    bool kept = files != NULL;
    /* Each round takes the oldest journal that is left of each node-step. */
    for (size_t taken = 1; kept && taken > 0;) {
        const struct plan_journal *first = NULL;
        taken = 0;
        for (struct plan_journal *journal = journals; journal < journals + count; journal++) {
            const struct node_step_file *const file = journal->file;
            if (!journal->is_of_earlier_run ||
                (taken > 0 && strcmp(files[taken - 1].step.text, file->step.text) == 0 &&
                 strcmp(files[taken - 1].node, file->node) == 0))
                continue;
            journal->is_of_earlier_run = false;
            first = first ? first : journal;
            files[taken++] = *file;
        }
        char *const backup = first ? choose_backup(merge, first, error) : NULL;
        kept = !first || (backup && merge_into_backup(merge, backup, files, taken, error));
        free(backup);
    }
    free(files);
    return kept;
}
