#include "h5tools/archive/verify.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/finder.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/missing.h"
#include "h5tools/job/owner.h"
#include "h5tools/job/snapshot.h"
#include "h5tools/job/table.h"
#include "h5tools/job/unfamiliar.h"
#include "h5tools/merge/annotations.h"
#include "h5tools/merge/removable.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct merged_input {
    hid_t job_file;
    const char *step, *node;
};

static bool require_root_attribute(void *context, struct attribute *attribute, struct error *error)
{
    const struct merged_input *const input = context;
    return annotations_require_from_input(input->job_file, attribute, input->step, input->node,
                                          error);
}

/* `beside` is Slurm's file of the same step and node, or NULL. */
static bool require_whole_journal(const char *path, const char *beside, struct error *error)
{
    struct inspection journal, file;
    struct stat status = {0};
    if (!inspect_journal(path, true, &journal, error))
        return false;
    const bool has_file = beside && stat(beside, &status) == 0;
    if (has_file)
        file = inspect_input(beside, true);
    const struct removal_evidence evidence =
        evidence_of_journal(&journal, has_file ? &file : NULL, status.st_size);
    const enum removal_verdict verdict = removal_verdict_of(&evidence, NOTHING_CHANGES);
    return verdict == MAY_REMOVE || fail(error, "%s: %s", path, removal_verdict_text(verdict));
}

/* People delete what has passed, so an input fails if it has samples to come, or hides some. */
static bool require_no_more_samples(const struct merged_input *merged, struct compared_group input,
                                    struct error *error)
{
    if (is_journal_name(input.file))
        return require_whole_journal(input.file, NULL, error);
    if (!node_step_file_require_closed(input.id, input.file, error))
        return false;
    if (inspect_input(input.file, true).state != FILE_NO_TABLES)
        return true;
    struct missing_nodes missing = {0};
    const bool is_final =
        missing_nodes_read(merged->job_file, &missing, error) &&
        (!missing_nodes_find(&missing, merged->step, merged->node) ||
         fail(error, "%s: has no samples, and its step may still be running", input.file));
    missing_nodes_free(&missing);
    return is_final;
}

/* The job file must hold all that the input does. A user may have added attributes to it since. */
static bool compare_node(struct comparison *comparison, struct compared_group job,
                         struct compared_group input, struct error *error)
{
    struct node_step_name name;
    if (!node_step_name_parse(input.file, &name))
        return fail(error, "%s: its name does not tell its step, as JOB_STEP_NODE.h5 would",
                    input.file);
    char path[2 * MAX_NAME_BYTES];
    snprintf(path, sizeof path, "/" STEPS_GROUP "/%s/" NODES_GROUP "/%.*s", name.step.text,
             (int)name.node_length, name.node);
    char *node = NULL;
    SCOPED hid_t original = H5I_INVALID_HID;
    SCOPED hid_t copy = H5I_INVALID_HID;
    const bool opened =
        node_step_file_node(input.id, &node, error) && group_open(input.id, node, &original, error);
    free(node);
    if (!opened)
        return fail_within(error, "%s", input.file);
    if (!group_open(job.id, path, &copy, error))
        return fail_within(error, "%s: does not hold %s", job.file, input.file);
    comparison->copy = (struct compared_group){copy, job.file, path};
    comparison->original = (struct compared_group){original, input.file, ""};
    comparison->allows_added_attributes = true;
    struct merged_input merged = {job.id, name.step.text, strrchr(path, '/') + 1};
    const bool same =
        compare_groups(comparison, error) &&
        (attributes_visit(input.id, H5_INDEX_NAME, require_root_attribute, &merged, error) ||
         fail_within(error, "%s: does not hold the root group's attributes of %s", job.file,
                     input.file)) &&
        require_no_more_samples(&merged, input, error);
    comparison->copy = comparison->original = (struct compared_group){0};
    return same;
}

/* Slurm's file of a step that died has no rows to give, and its journal comes next in the list. */
static bool yields_to_journal(const struct node_step_files *found, size_t index)
{
    const struct node_step_file *const file = &found->files[index];
    if (index + 1 == found->count || is_journal_name(file->path) ||
        !is_journal_name(file[1].path) || strcmp(file->step.text, file[1].step.text) != 0 ||
        strcmp(file->node, file[1].node) != 0)
        return false;
    struct inspection seen = inspect_input(file->path, true);
    inspection_count_input_rows(&seen, file->path, true, 0);
    return seen.rows <= 0;
}

static bool compare_with_folder(struct comparison *comparison, struct compared_group job,
                                const struct original *folder, struct error *error)
{
    uint32_t id;
    if (!job_file_id(job.id, job.file, &id, error))
        return fail_within(error, "%s", job.file);
    if (id == 0)
        return fail(error, "%s: does not say which job it holds", job.file);
    const struct node_step_files *const found = &folder->inputs;
    bool same = found->count > 0 ||
                fail(error, "%s: has no node-step files of job %" PRIu32, folder->path, id);
    struct progress *const progress = comparison->progress;
    comparison->progress = NULL;
    for (size_t i = 0; same && i < found->count; i++) {
        progress_update(progress, i, found->count);
        if (yields_to_journal(found, i)) {
            same = require_whole_journal(found->files[i + 1].path, found->files[i].path, error);
            continue;
        }
        struct compared_group input = {H5I_INVALID_HID, found->files[i].path, ""};
        same = profile_file_open(input.file, &input.id, error) &&
               compare_node(comparison, job, input, error);
        handle_close(&input.id);
    }
    return same;
}

static bool is_of_kind(hid_t file, enum file_kind wanted)
{
    struct error ignored;
    enum file_kind kind;
    return file_identify(file, &kind, &ignored) && kind == wanted;
}

/* Sound HDF5 can still be a profile that the other commands refuse, for its links or its claims. */
static bool check_profile(const char *path, struct error *error)
{
    struct job *job;
    struct table *const table = job_open(&(struct job_request){.path = path}, &job, error)
                                    ? table_create(job, error)
                                    : NULL;
    enum read_status status = READ_FAILED;
    while (table && (status = table_next(table, error)) == READ_OK)
        continue;
    table_destroy(table);
    /* A journal can be read in part. */
    const char *const complaint = job_unread_count(job) > 0 ? job_unread(job, 0)->complaint : NULL;
    const bool is_sound = status == READ_END && (!complaint || fail(error, "%s", complaint));
    job_close(job);
    return is_sound;
}

/* A file that tells no job's id gets no inputs, and verify_file() then says what is wrong. */
static bool list_inputs(const char *path, struct original *folder, struct error *error)
{
    struct catalog_entry entry;
    struct job_choice choice = {0};
    if (job_find(&(struct job_search){.request.path = path}, &entry, error))
        choice.job = entry_job_id(&entry);
    catalog_entry_free(&entry);
    const struct folder_search search = {folder->path, .jobs = &(struct job_selection){&choice, 1}};
    return choice.job == 0 || node_step_files_find(&search, &folder->inputs, error);
}

bool verify_prepare(const char *path, struct original *original, struct error *error)
{
    struct stat status;
    original->is_folder =
        original->path && stat(original->path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!original->is_folder)
        return act_for_owner((const char *[]){path, original->path}, original->path ? 2 : 1, error);
    if (!list_inputs(path, original, error))
        return false;
    const size_t count = 1 + original->inputs.count;
    const char **const paths = allocate(count, sizeof *paths, error);
    for (size_t i = 0; paths && i < count; i++)
        paths[i] = i == 0 ? path : original->inputs.files[i - 1].path;
    const bool acts = paths && act_for_owner(paths, count, error);
    free(paths);
    return acts;
}

bool verify_file(const char *path, const struct original *original, struct comparison *comparison,
                 struct error *error)
{
    SCOPED hid_t file = H5I_INVALID_HID;
    SCOPED hid_t other = H5I_INVALID_HID;
    if (!profile_file_open(path, &file, error) || !node_step_file_require_closed(file, path, error))
        return false;
    const struct compared_group copy = {file, path, ""};
    const bool is_job = is_of_kind(file, FILE_KIND_JOB);
    comparison->conventions = conventions_of(file);
    if (comparison->conventions && !original->path && !check_profile(path, error))
        return false;
    if (is_job && original->is_folder)
        return compare_with_folder(comparison, copy, original, error);
    if (original->path && !(profile_file_open(original->path, &other, error) &&
                            node_step_file_require_closed(other, original->path, error)))
        return false;
    comparison->copy = copy;
    comparison->original = (struct compared_group){other, original->path, ""};
    if (is_job && original->path && is_of_kind(other, FILE_KIND_NODE_STEP))
        return compare_node(comparison, copy, comparison->original, error);
    return compare_groups(comparison, error) &&
           (!original->path || compare_user_blocks(comparison, error));
}
