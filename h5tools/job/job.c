#include "h5tools/job/job.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/superblock.h"
#include "h5tools/job/catalog.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/missing.h"
#include "h5tools/job/node_groups.h"
#include "h5tools/job/snapshot.h"
#include "h5tools/job/stored_facts.h"
#include "h5tools/job/table.h"
#include "h5tools/slurm/node_list.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only its name tells which step a node-step file belongs to. */
#define STEP_OF_RENAMED_FILE "unknown"

struct job {
    char *name;
    uint32_t id;
    bool is_excerpt;
    struct job_facts facts;
    ARRAY(struct node_step) nodes, unselected;
    ARRAY(struct unread_node) unread;
    ARRAY(char *) texts; /* Owns what those point to. */
    const char *last_step;

    const char *main_file; /* The one file that may hold several nodes, or NULL. */
    const char *merged_to; /* Where a merge has taken files to since the job was opened. */
    ARRAY(const char *) files;
    /* What was opened last stays open, since the next table mostly wants it too. */
    const char *open_path;
    hid_t open_file;
};

/* Takes over `text`, which may be NULL after a failure, for as long as the job lasts. */
static const char *keep(struct job *job, char *text, struct error *error)
{
    if (text && array_push(&job->texts, text, error))
        return text;
    free(text);
    return NULL;
}

static const char *keep_copy(struct job *job, const char *text, struct error *error)
{
    return keep(job, copy_text(text, error), error);
}

static const char *add_file(struct job *job, const char *path, struct error *error)
{
    const char *const kept = keep_copy(job, path, error);
    return kept && array_push(&job->files, kept, error) ? kept : NULL;
}

/* Reaching a node-step's group */

void job_release_file(struct job *job)
{
    handle_close(&job->open_file);
    job->open_path = NULL;
}

static bool switch_file(struct job *job, const char *path, struct error *error)
{
    if (path == job->open_path)
        return true;
    job_release_file(job);
    if (!profile_file_open(path, &job->open_file, error))
        return false;
    job->open_path = path;
    return true;
}

static bool has_gone(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 && errno == ENOENT;
}

/* An older job file may hold the same step and node, but of an earlier run. */
static bool holds_merged(struct job *job, const char *path, const struct node_step *node,
                         const char *group_path)
{
    struct error ignored;
    struct stat status;
    uint32_t id = 0;
    SCOPED hid_t group = H5I_INVALID_HID;
    return path && stat(path, &status) == 0 && status.st_ctime >= node->written &&
           switch_file(job, path, &ignored) && job_file_id(job->open_file, path, &id, &ignored) &&
           id == job->id && group_open(job->open_file, group_path, &group, &ignored);
}

/* A merge removes a node-step file only once a job file holds it. */
static bool follow_merge(struct job *job, struct node_step *node, struct error *error)
{
    const char *const group = keep(
        job, format_text(error, "/" STEPS_GROUP "/%s/" NODES_GROUP "/%s", node->step, node->name),
        error);
    if (!group)
        return false;
    const int folder = (int)(basename(node->file) - node->file);
    const struct job_file_name name = job_file_name(job->id);
    for (int place = 0; !holds_merged(job, job->merged_to, node, group); place++) {
        if (place == 4)
            return fail(error, "%s: was removed while it was being read, and no %s holds it",
                        node->file, name.text);
        /* The job file that was read so far, the current folder, the file's own, or the one above.
         */
        char *const path = place == 0
                               ? copy_text(job->main_file ? job->main_file : name.text, error)
                           : place == 1 ? copy_text(name.text, error)
                                        : format_text(error, "%.*s%s%s", folder, node->file,
                                                      place == 3 ? "../" : "", name.text);
        if (!(job->merged_to = keep(job, path, error)))
            return false;
    }
    node->file = job->merged_to;
    node->group = group;
    return true;
}

bool job_open_node(struct job *job, const struct node_step *node, hid_t *file, hid_t *group,
                   struct error *error)
{
    /* The node-steps are the job's own; only its callers may not change them. */
    struct node_step *const own = (struct node_step *)(uintptr_t)node; // NOLINT(*-no-int-to-ptr)
    if (!node->snapshot && !switch_file(job, node->file, error) &&
        !(node->written && has_gone(node->file) && follow_merge(job, own, error)))
        return false;
    *file = node->snapshot ? node->snapshot : job->open_file;
    return group_open(*file, node->group, group, error) || fail_within(error, "%s", node->file);
}

bool node_step_fail(const struct node_step *node, struct error *error)
{
    return fail_within(error, "%s: %s", node->file, node->group);
}

bool job_node_attributes(struct job *job, const struct node_step *node,
                         struct node_attributes *attributes, struct error *error)
{
    hid_t file;
    SCOPED hid_t group = H5I_INVALID_HID;
    if (!job_open_node(job, node, &file, &group, error))
        return false;
    if (!node_read_attributes(group, attributes, error))
        return node_step_fail(node, error);
    attributes->is_cut_short &= node->state != NODE_RUNNING;
    return true;
}

/* Listing the node-steps */

struct journal_node {
    struct node_step node;
    int64_t start;
    uint64_t rows;
};

struct opening {
    struct job *job;
    const struct job_request *request;
    struct missing_nodes missing; /* As the job file has them. */
    size_t merged;                /* So many of the nodes are the job file's, and in order. */
    struct timespec merged_at;
    struct table *table;
    ARRAY(struct journal_node) journals; /* It owns their snapshots until the job takes them. */
};

static bool is_selected(const struct opening *opening, const char *step, const char *node)
{
    const struct job_request *const request = opening->request;
    return step_list_contains(request->steps, step) && node_list_contains(request->nodes, node) &&
           (!request->jobs || job_selection_contains(request->jobs, request->id, step));
}

/* Shares what texts it can, since a job may have a million node-steps. */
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
    return strcmp(missing->cause, MISSING_UNFINISHED) == 0 ? NODE_UNFINISHED : NODE_UNREADABLE;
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
    if (!opening->request->path && id != job->id)
        return fail(error, "holds job %" PRIu32 ", not %" PRIu32, id, job->id);
    if (id)
        job->id = id;
    stored_facts_read(job->open_file, &job->facts);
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
        opening->merged_at = status.st_mtim;
    job->main_file = path = add_file(job, path, error);
    if (!path || !switch_file(job, path, error))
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

/* Finds the file's group. If a merge has taken the file since it was listed, it follows. */
static bool open_unmerged(struct job *job, struct node_step *node, struct error *error)
{
    if (!switch_file(job, node->file, error))
        return has_gone(node->file) && follow_merge(job, node, error);
    char *group = NULL;
    if (!node_step_file_node(job->open_file, &group, error))
        return fail_within(error, "%s", node->file);
    if (strcmp(group, node->group) == 0)
        free(group);
    else if (!(node->group = keep(job, group, error)))
        return false;
    node->state = state_of_unmerged(job->open_file, node->group);
    return true;
}

/* A long step's unfinished file can open, and fail only inside. */
static bool read_through(struct table *table, const struct node_step *node, struct error *error)
{
    enum read_status status;
    struct row_block block;
    table_select(table, node, NULL);
    while ((status = table_next(table, error)) == READ_OK)
        for (uint64_t row = 0; row < table->rows; row += block.rows)
            if (!table_read(table, row, &block, error))
                return false;
    return status == READ_END;
}

/* A file that was written after its merge is of a step that has ended since, or of a later run. */
static bool supersedes(struct job *job, const struct node_attributes *unmerged,
                       const struct node_step *merged)
{
    struct error ignored;
    struct node_attributes attributes;
    return merged->state != NODE_COMPLETE ||
           !job_node_attributes(job, merged, &attributes, &ignored) ||
           attributes.local_start < unmerged->local_start ||
           state_of_unmerged(job->open_file, merged->group) == NODE_UNFINISHED;
}

/* The recorder's samples may be of the same run as Slurm's unclosed file. A journal tells which. */
static bool is_overtaken_by(const struct opening *opening, const struct node_step *merged,
                            const char *path)
{
    for (size_t i = 0; i < opening->journals.count; i++)
        if (compare_nodes(&opening->journals.items[i].node, merged) == 0)
            return false;
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool is_unclosed = superblock_read(descriptor).is_unclosed;
    close(descriptor);
    struct error ignored;
    struct node_attributes attributes;
    return is_unclosed && job_node_attributes(opening->job, merged, &attributes, &ignored) &&
           !attributes.is_cut_short;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool add_unmerged_file(struct opening *opening, const struct node_step_file *file,
                              struct error *error)
{
    struct job *const job = opening->job;
    struct node_step node = {file->step.text,
                             file->node,
                             NODE_COMPLETE,
                             add_file(job, file->path, error),
                             file->node,
                             0,
                             0};
    if (!node.file)
        return false;
    if (!is_selected(opening, node.step, node.name))
        return add_node(opening, node, error);
    struct stat status = {0};
    stat(node.file, &status);
    node.written = status.st_mtime;
    struct node_step *const merged = find_node(job, opening->merged, node.step, node.name);
    if (merged && merged->state == NODE_COMPLETE && !is_later(status.st_mtim, opening->merged_at))
        return true;
    if (!keep_texts(job, &node, error))
        return false;

    struct node_attributes attributes;
    struct error cause;
    const bool opened =
        open_unmerged(job, &node, &cause) && job_node_attributes(job, &node, &attributes, &cause);
    if (merged &&
        (opened ? !supersedes(job, &attributes, merged)
                : merged->state == NODE_COMPLETE && !is_overtaken_by(opening, merged, node.file)))
        return true;
    if (!opened || !read_through(opening->table, &node, &cause)) {
        if (merged && merged->state == NODE_COMPLETE)
            merged->state = NODE_UNFINISHED;
        return add_unread(job,
                          (struct unread_node){node.step, node.name, NODE_UNREADABLE, cause.message,
                                               node.written},
                          error);
    }
    if (!merged)
        return array_push(&job->nodes, node, error);
    *merged = node;
    return true;
}

static int compare_unread(const void *left, const void *right)
{
    const struct unread_node *const a = left, *const b = right;
    const int order = strcmp(a->step, b->step);
    return order ? order : strcmp(a->name, b->name);
}

/* It comes before Slurm's own file is opened, which is then whole if the journal has gone. */
static bool take_journal(struct opening *opening, const struct node_step_file *file,
                         struct error *error)
{
    struct job *const job = opening->job;
    struct node_step node = {.step = file->step.text,
                             .name = file->node,
                             .file = add_file(job, file->path, error),
                             .group = file->node};
    if (!node.file)
        return false;
    if (!is_selected(opening, node.step, node.name))
        return add_node(opening, node, error);
    struct error cause;
    struct snapshot snapshot;
    if (!keep_texts(job, &node, error) ||
        !array_reserve(&opening->journals, opening->journals.count + 1, error))
        return false;
    const enum snapshot_status status = snapshot_take(node.file, true, &snapshot, &cause);
    if (status == SNAPSHOT_TAKEN) {
        node.state = snapshot.is_final ? NODE_COMPLETE : NODE_RUNNING;
        node.snapshot = snapshot.file;
        opening->journals.items[opening->journals.count++] =
            (struct journal_node){node, journal_start_of(node.file), snapshot.rows};
        error_set(&cause, "%s: what follows its first %" PRIu64 " rows is damaged", node.file,
                  snapshot.rows);
    }
    const struct unread_node unread = {node.step, node.name, NODE_UNREADABLE, cause.message, 0};
    const bool is_named = opening->request->path && strcmp(opening->request->path, node.file) == 0;
    if (is_named && status != SNAPSHOT_TAKEN)
        return fail(error, "%s", cause.message);
    return !(status == SNAPSHOT_FAILED || snapshot.is_damaged) || add_unread(job, unread, error);
}

/* Whether a file holds a later run than the journal, or all its rows of the same one. */
static bool is_outdone(struct job *job, const struct journal_node *journal,
                       const struct node_step *rival)
{
    struct error ignored;
    struct node_attributes own, rivals;
    if (!job_node_attributes(job, &journal->node, &own, &ignored))
        return true;
    hid_t file;
    SCOPED hid_t group = H5I_INVALID_HID;
    if (!job_open_node(job, rival, &file, &group, &ignored) ||
        !node_read_attributes(group, &rivals, &ignored))
        return false;
    if (own.local_start != rivals.local_start)
        return own.local_start < rivals.local_start;
    const int64_t rows = node_count_rows(file, group, 0);
    /* The recorder writes a journal's end when it has seen Slurm's file fail. */
    const bool wins_tie =
        journal->node.state != NODE_RUNNING && !own.is_cut_short && rival->file != job->main_file;
    return rows >= (int64_t)journal->rows + wins_tie && (rows > 0 || rivals.is_cut_short);
}

static int compare_journals(const void *left, const void *right)
{
    const struct journal_node *const a = left, *const b = right;
    const int order = compare_nodes(&a->node, &b->node);
    return order ? order : (a->start < b->start) - (a->start > b->start);
}

/* Slurm's file is unreadable while a step runs, which is no news if the journal is there. */
static void excuse_unread(struct opening *opening, size_t first)
{
    struct job *const job = opening->job;
    size_t kept = first;
    for (size_t i = first; i < job->unread.count; i++) {
        const struct unread_node unread = job->unread.items[i];
        const struct node_step *const node =
            find_node(job, job->nodes.count, unread.step, unread.name);
        if (!node || !node->snapshot)
            job->unread.items[kept++] = unread;
    }
    job->unread.count = kept;
}

/* Puts each node-step's latest journal among the sorted nodes, unless a file has outdone it. */
static bool adopt_journals(struct opening *opening, struct error *error)
{
    struct job *const job = opening->job;
    struct journal_node *const journals = opening->journals.items;
    const size_t count = opening->journals.count, sorted = job->nodes.count;
    if (count == 0 || !array_reserve(&job->nodes, sorted + count, error))
        return count == 0;
    qsort(journals, count, sizeof *journals, compare_journals);
    for (size_t i = 0; i < count; i++) {
        struct node_step *const node = &journals[i].node;
        struct node_step *const rival = find_node(job, sorted, node->step, node->name);
        if ((i > 0 && compare_nodes(&journals[i - 1].node, node) == 0) ||
            (rival && is_outdone(job, &journals[i], rival)))
            continue;
        *(rival ? rival : &job->nodes.items[job->nodes.count++]) = *node;
        node->snapshot = 0;
    }
    qsort(job->nodes.items, job->nodes.count, sizeof *job->nodes.items, compare_nodes);
    return true;
}

/* Adds what the job file knows that it lacks, unless another file has made that good or says so. */
static bool add_missing(const struct opening *opening, struct error *error)
{
    struct job *const job = opening->job;
    const size_t known = job->unread.count;
    if (known > 0)
        qsort(job->unread.items, known, sizeof *job->unread.items, compare_unread);
    for (size_t i = 0; i < opening->missing.all.count; i++) {
        const struct missing_node *const missing = &opening->missing.all.items[i];
        const struct unread_node node = {missing->step, missing->node, state_of(missing), NULL, 0};
        if (is_selected(opening, node.step, node.name) &&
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
    struct job *const job = opening->job;
    if ((main_file && !add_main_file(opening, main_file, error)) ||
        (count > 0 && !(opening->table = table_create(job, error))))
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_journal_name(files[i].path) && !take_journal(opening, &files[i], error))
            return false;
    const size_t unread_journals = job->unread.count;
    for (size_t i = 0; i < count; i++)
        if (!is_journal_name(files[i].path) && !add_unmerged_file(opening, &files[i], error))
            return false;
    struct node_step *const nodes = job->nodes.items;
    if (job->nodes.count > opening->merged)
        qsort(nodes, job->nodes.count, sizeof *nodes, compare_nodes);
    for (size_t i = 1; i < job->nodes.count; i++)
        if (compare_nodes(&nodes[i - 1], &nodes[i]) == 0)
            return fail(error, "%s and %s hold the same step and node; choose with --user or -p",
                        nodes[i - 1].file, nodes[i].file);
    if (!adopt_journals(opening, error))
        return false;
    excuse_unread(opening, unread_journals);
    return add_missing(opening, error);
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
    if (!keep(opening->job, texts, error))
        return false;
    const struct node_step_file journal = {
        .path = texts, .node = texts + strlen(texts) + 1, .step = name.step};
    return add_files(opening, NULL, &journal, 1, error);
}

static bool find_files(struct opening *opening, struct error *error)
{
    struct catalog_job found;
    const bool added =
        catalog_find(opening->request, &found, error) &&
        add_files(opening, found.job_file, found.unmerged.files, found.unmerged.count, error);
    catalog_job_free(&found);
    return added;
}

static bool require_nodes(struct job *job, const struct job_request *request, struct error *error)
{
    if (job->nodes.count > 0)
        return true;
    if (job->unread.count > 0)
        return fail(error, "%s: none of the selected files is readable", job->name);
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
    job->name = request->path ? copy_text(request->path, error)
                              : format_text(error, "job %" PRIu32, job->id);
    struct opening opening = {.job = job, .request = request};
    const bool listed =
        job->name && (request->path || request->file_count ? add_given_files(&opening, error)
                                                           : find_files(&opening, error));
    table_destroy(opening.table);
    missing_nodes_free(&opening.missing);
    for (size_t i = 0; i < opening.journals.count; i++)
        handle_close(&opening.journals.items[i].node.snapshot);
    array_free(&opening.journals);
    job->is_excerpt |= job->unselected.count > 0;
    return listed && require_nodes(job, request, error);
}

void job_close(struct job *job)
{
    if (!job)
        return;
    job_release_file(job);
    for (size_t i = 0; i < job->nodes.count; i++)
        handle_close(&job->nodes.items[i].snapshot);
    for (size_t i = 0; i < job->texts.count; i++)
        free(job->texts.items[i]);
    array_free(&job->texts);
    array_free(&job->files);
    array_free(&job->nodes);
    array_free(&job->unselected);
    array_free(&job->unread);
    free(job->name);
    free(job);
}

/* Telling what a job holds */

uint32_t job_id(const struct job *job)
{
    return job->id;
}

const char *job_name(const struct job *job)
{
    return job->name;
}

const struct job_facts *job_stored_facts(const struct job *job)
{
    return &job->facts;
}

bool job_is_excerpt(const struct job *job)
{
    return job->is_excerpt;
}

bool job_is_running(const struct job *job)
{
    for (size_t i = 0; job && i < job->nodes.count; i++)
        if (job->nodes.items[i].state == NODE_RUNNING)
            return true;
    return false;
}

size_t job_node_count(const struct job *job)
{
    return job->nodes.count;
}

const struct node_step *job_node(const struct job *job, size_t index)
{
    return &job->nodes.items[index];
}

size_t job_unread_count(const struct job *job)
{
    return job ? job->unread.count : 0;
}

const struct unread_node *job_unread(const struct job *job, size_t index)
{
    return &job->unread.items[index];
}

struct job_size job_size(const struct job *job)
{
    struct job_size size = {0};
    bool saw_main_file = false;
    for (size_t i = 0; i < job->nodes.count; i++) {
        const char *const path = job->nodes.items[i].file;
        const bool is_main = path == job->main_file || path == job->merged_to;
        struct stat status;
        if ((saw_main_file && is_main) || stat(path, &status) != 0)
            continue;
        saw_main_file |= is_main;
        size.files++;
        size.bytes += (uint64_t)status.st_size;
    }
    return size;
}

bool job_spares_inputs(const struct job *job, const char *path, struct error *error)
{
    for (size_t i = 0; i < job->files.count; i++)
        if (!output_spares_input(path, job->files.items[i], error))
            return false;
    return true;
}

bool job_open_output(const struct job *job, const char *path, struct output *output,
                     struct error *error)
{
    *output = (struct output){0};
    return job_spares_inputs(job, path, error) && output_open_text(output, path, error);
}

/* A NULL `node` stands for all that are selected. */
static bool add_series(struct table *table, const struct node_step *node, struct name_list *series,
                       struct error *error)
{
    enum read_status status;
    table_select(table, node, &(struct series_choice){.first_task_only = true});
    while ((status = table_next(table, error)) == READ_OK)
        if (!name_list_insert(series, table->series, error))
            return false;
    return status == READ_END;
}

bool job_list_series(struct job *job, struct name_list *series, struct error *error)
{
    *series = (struct name_list){0};
    struct table *const table = table_create(job, error);
    const bool listed = table && add_series(table, NULL, series, error);
    table_destroy(table);
    if (!listed)
        name_list_free(series);
    return listed;
}

void job_explain_absence(struct job *job, const char *what, struct error *error)
{
    struct name_list steps = {0}, nodes = {0}, series = {0};
    const size_t selected = job->nodes.count;
    /* The message is worth giving even if it lacks what cannot be read. */
    struct error ignored;
    struct table *const table = table_create(job, &ignored);
    for (size_t i = 0; table && i < selected + job->unselected.count; i++) {
        const struct node_step *const node =
            i < selected ? &job->nodes.items[i] : &job->unselected.items[i - selected];
        name_list_append(&steps, node->step, &ignored);
        name_list_append(&nodes, node->name, &ignored);
        add_series(table, node, &series, &ignored);
    }
    table_destroy(table);
    name_list_sort(&steps);
    name_list_sort(&nodes);
    error_set(error, "%s: no %s%s; it holds %s; %s; %s", job->name, what,
              selected && job->unselected.count ? " in the selected steps and nodes" : "",
              name_list_phrase(&steps, "step", "steps").text,
              name_list_phrase(&nodes, "node", "nodes").text,
              name_list_phrase(&series, "series", "series").text);
    name_list_free(&steps);
    name_list_free(&nodes);
    name_list_free(&series);
}

void job_explain_missing_series(struct job *job, const struct series_choice *series,
                                struct error *error)
{
    struct error what;
    if (series->task[0])
        error_set(&what, "task %s", series->task);
    else
        error_set(&what, "series '%s'", series->series);
    job_explain_absence(job, what.message, error);
}
