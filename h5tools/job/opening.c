/* Opening a job: listing the node-steps of its files, and taking the copy of each that counts. */
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/copies.h"
#include "h5tools/job/job_private.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/missing.h"
#include "h5tools/job/node_groups.h"
#include "h5tools/job/snapshot.h"
#include "h5tools/job/stored_facts.h"
#include "h5tools/job/table.h"
#include "h5tools/slurm/node_list.h"

#include <inttypes.h>
#include <string.h>

/* Only its name tells which step a node-step file belongs to. */
#define STEP_OF_RENAMED_FILE "unknown"

struct opening {
    struct job *job;
    const struct job_request *request;
    struct missing_nodes missing; /* As the job file has them. */
    size_t merged;                /* This many nodes at the start are the job file's, sorted. */
    int64_t merged_at;
    struct table *table;
};

static const char *keep_copy(struct job *job, const char *text, struct error *error)
{
    return job_keep(job, copy_text(text, error), error);
}

static const char *add_file(struct job *job, const char *path, struct error *error)
{
    const char *const kept = keep_copy(job, path, error);
    return kept && array_push(&job->files, kept, error) ? kept : NULL;
}

static bool is_selected(const struct opening *opening, const char *step, const char *node)
{
    const struct job_request *const request = opening->request;
    return step_list_contains(request->steps, step) && node_list_contains(request->nodes, node) &&
           (!request->jobs || job_selection_contains(request->jobs, request->id, step));
}

/* Copies a node-step's strings, and shares equal ones, since a job may have a million. */
static bool keep_texts(struct job *job, struct node_step *node, struct error *error)
{
    if (!job->last_step || strcmp(job->last_step, node->step) != 0)
        job->last_step = keep_copy(job, node->step, error);
    if (!(node->step = job->last_step) || !(node->group = keep_copy(job, node->group, error)))
        return false;
    const char *const leaf = basename(node->group);
    node->name = strcmp(leaf, node->name) == 0 ? leaf : keep_copy(job, node->name, error);
    return node->name;
}

static bool add_node(const struct opening *opening, struct node_step node, struct error *error)
{
    struct job *const job = opening->job;
    return keep_texts(job, &node, error) &&
           (is_selected(opening, node.step, node.name) ? array_push(&job->nodes, node, error)
                                                       : array_push(&job->unselected, node, error));
}

static bool add_unread(struct job *job, struct unread_node node, struct error *error)
{
    return (!node.complaint || (node.complaint = keep_copy(job, node.complaint, error))) &&
           (node.step = keep_copy(job, node.step, error)) &&
           (node.name = keep_copy(job, node.name, error)) && array_push(&job->unread, node, error);
}

static enum node_state state_of(const struct missing_node *missing)
{
    if (!missing)
        return NODE_COMPLETE;
    return missing_node_is_unfinished(missing) ? NODE_UNFINISHED : NODE_UNREADABLE;
}

static bool add_merged_node(void *context, const char *step, const char *node, const char *group,
                            struct error *error)
{
    const struct opening *const opening = context;
    const enum node_state state = state_of(missing_nodes_find(&opening->missing, step, node));
    return add_node(opening,
                    (struct node_step){step, node, state, opening->job->main_file, group, 0, 0},
                    error);
}

static bool list_job_file(struct opening *opening, struct error *error)
{
    struct job *const job = opening->job;
    uint32_t id = 0;
    if (!job_file_id(job->open_file, job->main_file, &id, error))
        return false;
    if (opening->request->is_by_id && id != job->id)
        return fail(error, "holds job %" PRIu32 ", not %" PRIu32, id, job->id);
    if (id)
        job->id = id;
    stored_facts_read(job->open_file, &job->facts);
    job->cluster = stored_cluster_read(job->open_file);
    return missing_nodes_read(job->open_file, &opening->missing, error) &&
           job_file_visit_nodes(job->open_file, add_merged_node, opening, error);
}

static enum node_state state_of_unmerged(hid_t file, const char *group)
{
    H5G_info_t info;
    return H5Gget_info_by_name(file, group, &info, H5P_DEFAULT) >= 0 && info.nlinks == 0
               ? NODE_UNFINISHED
               : NODE_COMPLETE;
}

static bool list_node_step_file(struct opening *opening, struct error *error)
{
    struct job *const job = opening->job;
    struct node_step_name name;
    const bool is_named = node_step_name_parse(job->main_file, &name);
    if (is_named)
        job->id = name.job;
    job->is_excerpt = true;
    char *node = NULL;
    const bool listed =
        node_step_file_node(job->open_file, &node, error) &&
        add_node(opening,
                 (struct node_step){is_named ? name.step.text : STEP_OF_RENAMED_FILE, node,
                                    state_of_unmerged(job->open_file, node), job->main_file, node,
                                    0, 0},
                 error);
    free(node);
    return listed;
}

static bool add_main_file(struct opening *opening, const char *path, struct error *error)
{
    struct job *const job = opening->job;
    struct stat status;
    if (stat(path, &status) == 0)
        opening->merged_at = status.st_mtime;
    job->main_file = path = add_file(job, path, error);
    if (!path || !job_switch_file(job, path, error))
        return false;
    enum file_kind kind = FILE_KIND_OTHER;
    bool listed = file_identify(job->open_file, &kind, error);
    if (listed && kind == FILE_KIND_OTHER)
        listed = fail(error, "not a Slurm job file or node-step file");
    else if (listed)
        listed = (kind == FILE_KIND_JOB ? list_job_file : list_node_step_file)(opening, error);
    opening->merged = job->nodes.count;
    return listed || fail_within(error, "%s", path);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct node_step *const a = left, *const b = right;
    const int order = strcmp(a->step, b->step);
    return order ? order : strcmp(a->name, b->name);
}

static struct node_step *find_node(const struct job *job, size_t count, const char *step,
                                   const char *name)
{
    const struct node_step key = {.step = step, .name = name};
    return count > 0 ? bsearch(&key, job->nodes.items, count, sizeof key, compare_nodes) : NULL;
}

/* Finds the file's group, or the job file's if a merge has removed the file since it was listed. */
static bool open_unmerged(struct job *job, struct node_step *node, struct error *error)
{
    if (!job_switch_file(job, node->file, error))
        return file_has_gone(node->file) && job_follow_merge(job, node, error);
    char *group = NULL;
    if (!node_step_file_node(job->open_file, &group, error))
        return fail_within(error, "%s", node->file);
    if (strcmp(group, node->group) == 0)
        free(group);
    else if (!(node->group = job_keep(job, group, error)))
        return false;
    node->state = state_of_unmerged(job->open_file, node->group);
    return true;
}

/* Reads every row, since a long step's unfinished file can open and then fail inside a table. */
static bool read_through(struct table *table, const struct node_step *node, struct error *error)
{
    enum read_status status;
    struct row_block block;
    uint64_t claimed = 0;
    table_select(table, node, NULL);
    while ((status = table_next(table, error)) == READ_OK) {
        if (!table_claim(table, &claimed, error))
            return false;
        for (uint64_t row = 0; row < table->rows; row += block.rows)
            if (!table_read(table, row, &block, error))
                return false;
    }
    return status == READ_END;
}

/* A node-step may be in the job file, a journal and Slurm's file. These are compared in turn. */
struct contest {
    /* The best copy so far. Its `file` is NULL until there is one. It owns its snapshot. */
    struct node_step best;
    struct inspection seen; /* What that copy holds. It is filled in only if there are rivals. */
    bool has_rivals, has_journal;
};

static enum copy_rank rank_copy(struct opening *opening, const struct contest *contest,
                                const struct inspection *seen)
{
    if (!contest->best.file)
        return COPY_FULLER;
    opening->job->has_earlier_run |=
        inspection_is_readable(seen) && !copies_are_of_one_run(seen, &contest->seen);
    return copy_rank_beside(seen, &contest->seen);
}

static void take_copy(struct contest *contest, struct node_step node, const struct inspection *seen)
{
    handle_close(&contest->best.snapshot);
    contest->best = node;
    contest->seen = *seen;
}

static bool note_unread(struct job *job, const struct node_step *node, const struct error *cause,
                        struct error *error)
{
    return add_unread(
        job,
        (struct unread_node){node->step, node->name, cause->message, cause->kind, node->written},
        error);
}

static void enter_merged(struct job *job, struct contest *contest, const struct node_step *merged)
{
    struct error ignored;
    hid_t file;
    SCOPED hid_t group = H5I_INVALID_HID;
    contest->best = *merged;
    contest->seen = inspection_of_nothing(HOLDER_JOB_FILE, FILE_DAMAGED);
    if (!job_open_node(job, merged, &file, &group, &ignored))
        return;
    contest->seen = inspect_merged_node(group, merged->file);
    if (contest->has_journal)
        inspection_count_rows(&contest->seen, file, group, 1);
}

static bool enter_journal(struct opening *opening, struct contest *contest, struct node_step node,
                          struct error *error)
{
    struct error cause;
    struct snapshot snapshot;
    const enum snapshot_status status = snapshot_take(node.file, true, &snapshot, &cause);
    if (status != SNAPSHOT_TAKEN && opening->request->path &&
        strcmp(opening->request->path, node.file) == 0)
        return fail_as(cause.kind, error, "%s", cause.message);
    if (status != SNAPSHOT_TAKEN)
        return status != SNAPSHOT_FAILED || note_unread(opening->job, &node, &cause, error);
    node.state = snapshot.is_final ? NODE_COMPLETE : NODE_RUNNING;
    node.snapshot = snapshot.file;
    const struct inspection seen =
        contest->has_rivals ? inspect_snapshot(node.file, &snapshot) : contest->seen;
    if (rank_copy(opening, contest, &seen) > COPY_EQUAL)
        take_copy(contest, node, &seen);
    else
        handle_close(&node.snapshot);
    error_set(&cause, "%s: is damaged after its first %" PRIu64 " rows", node.file, snapshot.rows);
    return !snapshot.is_damaged || note_unread(opening->job, &node, &cause, error);
}

/*
 * Whether an unreadable file of Slurm's needs no warning. It is always unreadable while its step
 * runs, so a journal excuses it, and so does a complete copy of the same or a later run. A passing
 * failure, such as an I/O error, is never excused, because the file may hold a later run.
 */
static bool is_excused(const struct contest *contest, enum copy_rank rank,
                       const struct error *cause)
{
    const struct node_step *const best = &contest->best;
    return best->file && cause->kind != ERROR_PASSING &&
           (best->snapshot || (best->state == NODE_COMPLETE && rank != COPY_OF_LATER_RUN));
}

static bool enter_file(struct opening *opening, struct contest *contest, struct node_step node,
                       struct error *error)
{
    struct job *const job = opening->job;
    struct node_step *const best = &contest->best;
    struct stat status = {0};
    stat(node.file, &status);
    node.written = status.st_mtime;
    struct inspection seen = contest->has_rivals ? inspect_input(node.file, true) : contest->seen;
    if (contest->has_journal)
        inspection_count_input_rows(&seen, node.file, true, 1);
    const enum copy_rank rank = rank_copy(opening, contest, &seen);
    /* If the job file lists this node-step as missing, this file may supply it or show why. */
    const bool is_wanted = rank > COPY_EQUAL || (rank != COPY_OF_EARLIER_RUN && !best->snapshot &&
                                                 best->state != NODE_COMPLETE);
    if (!is_wanted && inspection_is_readable(&seen))
        return true;
    struct error cause;
    struct node_attributes attributes;
    if (open_unmerged(job, &node, &cause) && job_node_attributes(job, &node, &attributes, &cause) &&
        (!is_wanted || read_through(opening->table, &node, &cause))) {
        if (is_wanted)
            take_copy(contest, node, &seen);
        return true;
    }
    if (is_excused(contest, rank, &cause))
        return true;
    if (best->state == NODE_COMPLETE && !best->snapshot)
        best->state = NODE_UNFINISHED;
    return note_unread(job, &node, &cause, error);
}

/* `files` are those of one node-step. */
static bool add_copies(struct opening *opening, const struct node_step_file *const *files,
                       size_t count, struct error *error)
{
    struct job *const job = opening->job;
    struct node_step node = {
        .step = (*files)->step.text, .name = (*files)->node, .group = (*files)->node};
    struct node_step *const merged = find_node(job, opening->merged, node.step, node.name);
    struct contest contest = {.has_rivals = merged || count > 1,
                              .has_journal = is_journal_name((*files)->path)};
    if (merged)
        enter_merged(job, &contest, merged);
    const bool is_wanted = is_selected(opening, node.step, node.name);
    bool added = keep_texts(job, &node, error);
    for (size_t i = 0; added && i < count; i++)
        added = (node.file = add_file(job, files[i]->path, error)) &&
                (is_wanted ? (is_journal_name(node.file) ? enter_journal : enter_file)(
                                 opening, &contest, node, error)
                           : array_push(&job->unselected, node, error));
    if (merged)
        *merged = contest.best;
    else if (contest.best.file && !(added = added && array_push(&job->nodes, contest.best, error)))
        handle_close(&contest.best.snapshot);
    return added;
}

static int compare_places(const struct node_step_file *a, const struct node_step_file *b)
{
    const int order = strcmp(a->step.text, b->step.text);
    return order ? order : strcmp(a->node, b->node);
}

/*
 * A node-step's journals come first. The recorder deletes a journal only after closing Slurm's
 * file, so if the journal has gone, that file is complete. Slurm's file comes last, since no other
 * copy can be of a later run.
 */
static int compare_files(const void *left, const void *right)
{
    const struct node_step_file *const a = *(const struct node_step_file *const *)left;
    const struct node_step_file *const b = *(const struct node_step_file *const *)right;
    int order = compare_places(a, b);
    order = order ? order : is_journal_name(b->path) - is_journal_name(a->path);
    order = order ? order : is_saved_name(b->path) - is_saved_name(a->path);
    return order ? order : strcmp(a->path, b->path);
}

static bool add_unmerged(struct opening *opening, const struct node_step_file *files, size_t count,
                         struct error *error)
{
    struct job *const job = opening->job;
    const struct node_step_file **const sorted =
        allocate(count, sizeof(const struct node_step_file *), error);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &files[i];
    qsort(sorted, count, sizeof(const struct node_step_file *), compare_files);
    bool added = (opening->table = table_create(job, error));
    for (size_t first = 0, end = 1; added && first < count; first = end++) {
        for (; added && end < count && compare_places(sorted[first], sorted[end]) == 0; end++)
            if (holder_of_name(sorted[end - 1]->path) == HOLDER_SLURMS_FILE &&
                holder_of_name(sorted[end]->path) == HOLDER_SLURMS_FILE)
                added =
                    fail(error, "%s and %s hold the same step and node; choose with --user or -p",
                         sorted[end - 1]->path, sorted[end]->path);
        added = added && add_copies(opening, sorted + first, end - first, error);
    }
    free(sorted);
    if (job->nodes.count > opening->merged)
        qsort(job->nodes.items, job->nodes.count, sizeof *job->nodes.items, compare_nodes);
    return added;
}

static int compare_unread(const void *left, const void *right)
{
    const struct unread_node *const a = left, *const b = right;
    const int order = strcmp(a->step, b->step);
    return order ? order : strcmp(a->name, b->name);
}

/* Adds the job file's missing nodes, unless another file has supplied or reported them. */
static bool add_missing(const struct opening *opening, struct error *error)
{
    struct job *const job = opening->job;
    const size_t known = job->unread.count;
    if (known > 0)
        qsort(job->unread.items, known, sizeof *job->unread.items, compare_unread);
    for (size_t i = 0; i < opening->missing.all.count; i++) {
        const struct missing_node *const missing = &opening->missing.all.items[i];
        const struct unread_node node = {missing->step, missing->node,
                                         .written = opening->merged_at};
        if (strcmp(missing->cause, MISSING_OF_EARLIER_RUN) != 0 &&
            is_selected(opening, node.step, node.name) &&
            !find_node(job, job->nodes.count, node.step, node.name) &&
            !(known > 0 && bsearch(&node, job->unread.items, known, sizeof node, compare_unread)) &&
            !add_unread(job, node, error))
            return false;
    }
    return true;
}

static bool add_files(struct opening *opening, const char *main_file,
                      const struct node_step_file *files, size_t count, struct error *error)
{
    return (!main_file || add_main_file(opening, main_file, error)) &&
           (count == 0 || add_unmerged(opening, files, count, error)) &&
           add_missing(opening, error);
}

static bool add_given_files(struct opening *opening, struct error *error)
{
    const struct job_request *const request = opening->request;
    struct node_step_name name;
    if (!request->path || !node_step_name_parse(request->path, &name) || name.journal_start < 0)
        return add_files(opening, request->path, request->files, request->file_count, error);
    opening->job->id = name.job;
    opening->job->is_excerpt = true;
    char *const texts =
        format_text(error, "%s%c%.*s", request->path, '\0', (int)name.node_length, name.node);
    if (!job_keep(opening->job, texts, error))
        return false;
    const struct node_step_file journal = {
        .path = texts, .node = texts + strlen(texts) + 1, .step = name.step};
    return add_files(opening, NULL, &journal, 1, error);
}

static bool require_nodes(struct job *job, const struct job_request *request, struct error *error)
{
    if (job->nodes.count > 0)
        return true;
    if (job->unread.count > 0)
        return fail_as(job->unread.items->kind, error, "%s: none of the selected files is readable",
                       job->name);
    struct error what;
    error_set(&what, "data%s%s%s%s", request->steps ? " for step " : "",
              request->steps ? request->steps : "", request->nodes ? " on node " : "",
              request->nodes ? request->nodes : "");
    const bool by_job = request->jobs && !request->steps && !request->nodes;
    job_explain_absence(job, by_job ? "such step" : what.message, error);
    return false;
}

bool job_open(const struct job_request *request, struct job **opened, struct error *error)
{
    struct job *const job = *opened = allocate(1, sizeof *job, error);
    if (!job || (request->steps && !step_list_check(request->steps, error)) ||
        (request->nodes && !node_list_check(request->nodes, NULL, error)))
        return false;
    job->id = request->id || !request->file_count ? request->id : request->files->job;
    job->name = request->path && !request->is_by_id ? copy_text(request->path, error)
                                                    : format_text(error, "job %" PRIu32, job->id);
    struct opening opening = {.job = job, .request = request};
    const bool listed = job->name && add_given_files(&opening, error);
    table_destroy(opening.table);
    missing_nodes_free(&opening.missing);
    job->is_excerpt |= job->unselected.count > 0;
    return listed && require_nodes(job, request, error);
}
