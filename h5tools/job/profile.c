/* Opening a profile: finding its files and listing their nodes. */
#include "h5tools/job/profile_state.h"
#include "h5tools/job/table_reader.h"
#include "h5tools/slurm/node_list.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only its name tells which step a node-step file belongs to. */
#define STEP_OF_RENAMED_FILE "unknown"

struct opening {
    struct profile *profile;
    const struct profile_request *request;
};

/* A copy that lasts as long as the profile. */
static const char *keep(struct profile *profile, const char *text, struct error *error)
{
    if (!array_reserve(&profile->texts, profile->texts.count + 1, error))
        return NULL;
    char *const copy = copy_text(text, error);
    if (copy)
        profile->texts.items[profile->texts.count++] = copy;
    return copy;
}

static const char *add_file(struct profile *profile, const char *path, struct error *error)
{
    const char *const kept = keep(profile, path, error);
    return kept && array_push(&profile->files, kept, error) ? kept : NULL;
}

static bool is_selected(const struct opening *opening, const struct profile_node *node)
{
    const struct profile_request *const request = opening->request;
    return step_list_contains(request->steps, node->step) &&
           node_list_contains(request->nodes, node->name) &&
           (!request->jobs || job_selection_contains(request->jobs, request->job, node->step));
}

/* Keeps the node's texts, sharing what it can, since a job may have a million nodes. */
static bool add_node(const struct opening *opening, struct profile_node node, struct error *error)
{
    struct profile *const profile = opening->profile;
    const bool selected = is_selected(opening, &node);
    if (!profile->last_step || strcmp(profile->last_step, node.step) != 0)
        profile->last_step = keep(profile, node.step, error);
    if (!(node.step = profile->last_step) || !(node.group = keep(profile, node.group, error)))
        return false;
    const char *const leaf = basename(node.group);
    node.name = strcmp(leaf, node.name) == 0 ? leaf : keep(profile, node.name, error);
    return node.name && (selected ? array_push(&profile->nodes, node, error)
                                  : array_push(&profile->unselected, node, error));
}

static bool add_node_of_open_file(void *context, const char *step, const char *node,
                                  const char *group, struct error *error)
{
    const struct opening *const opening = context;
    return add_node(opening, (struct profile_node){step, node, opening->profile->open_path, group},
                    error);
}

static bool list_job_file(struct opening *opening, struct error *error)
{
    struct profile *const profile = opening->profile;
    uint32_t job = 0;
    if (!job_file_id(profile->open_file, profile->open_path, &job, error))
        return false;
    if (!opening->request->path && job != profile->job)
        return fail(error, "holds job %" PRIu32 ", not %" PRIu32, job, profile->job);
    if (job)
        profile->job = job;
    return job_file_visit_nodes(profile->open_file, add_node_of_open_file, opening, error);
}

static bool list_node_step_file(struct opening *opening, struct error *error)
{
    struct profile *const profile = opening->profile;
    struct node_step_name name;
    const bool is_named = node_step_name_parse(profile->open_path, &name);
    if (is_named)
        profile->job = name.job;
    char *node = NULL;
    const bool listed =
        node_step_file_node(profile->open_file, &node, error) &&
        add_node_of_open_file(opening, is_named ? name.step.text : STEP_OF_RENAMED_FILE, node, node,
                              error);
    free(node);
    return listed;
}

static bool add_main_file(struct opening *opening, const char *path, struct error *error)
{
    struct profile *const profile = opening->profile;
    profile->main_file = path = add_file(profile, path, error);
    if (!path || !profile_switch_file(profile, path, error))
        return false;
    enum file_kind kind = FILE_KIND_OTHER;
    bool listed = file_identify(profile->open_file, &kind, error);
    if (listed && kind == FILE_KIND_OTHER)
        listed = fail(error, "not a Slurm job file or node-step file");
    else if (listed)
        listed = (kind == FILE_KIND_JOB ? list_job_file : list_node_step_file)(opening, error);
    return listed || fail_within(error, "%s", path);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct profile_node *const a = left;
    const struct profile_node *const b = right;
    const int order = strcmp(a->step, b->step);
    return order ? order : strcmp(a->name, b->name);
}

static bool read_through(void *context, const struct table *table, struct error *error)
{
    (void)context;
    struct row_block block;
    for (uint64_t row = 0; row < table->rows; row += block.rows)
        if (!table_read(table, row, &block, error))
            return false;
    return true;
}

/* A long step's unfinished file can open, and fail only inside. The caller frees `group`. */
static bool prove_readable(struct profile *profile, struct profile_node node, char **group,
                           struct error *error)
{
    if (!profile_switch_file(profile, node.file, error))
        return false;
    if (!node_step_file_node(profile->open_file, group, error))
        return fail_within(error, "%s", node.file);
    node.group = *group;
    struct node_attributes attributes;
    return profile_node_attributes(profile, &node, &attributes, error) &&
           profile_visit_node(profile, &node, NULL, read_through, NULL, error);
}

/* The first `merged` of the profile's nodes came from its job file, and are in order. */
static bool add_unmerged_file(const struct opening *opening, const struct node_step_file *file,
                              size_t merged, struct error *error)
{
    struct profile *const profile = opening->profile;
    const struct profile_request *const request = opening->request;
    struct profile_node node = {file->step.text, file->node, add_file(profile, file->path, error),
                                file->node};
    if (!node.file)
        return false;
    if (!is_selected(opening, &node))
        return add_node(opening, node, error);
    if (merged > 0 && bsearch(&node, profile->nodes.items, merged, sizeof node, compare_nodes))
        return true;
    char *group = NULL;
    const bool readable = prove_readable(profile, node, &group, error);
    node.group = group;
    const bool added = readable && add_node(opening, node, error);
    free(group);
    if (readable || !request->on_unreadable)
        return added;
    profile->unreadable_count++;
    request->on_unreadable(request->context, error);
    return true;
}

static bool add_files(struct opening *opening, const char *main_file,
                      const struct node_step_file *files, size_t count, struct error *error)
{
    struct profile *const profile = opening->profile;
    if (main_file && !add_main_file(opening, main_file, error))
        return false;
    const size_t merged = profile->nodes.count;
    for (size_t i = 0; i < count; i++)
        if (!add_unmerged_file(opening, &files[i], merged, error))
            return false;
    struct profile_node *const nodes = profile->nodes.items;
    if (profile->nodes.count == merged)
        return true;
    qsort(nodes, profile->nodes.count, sizeof *nodes, compare_nodes);
    for (size_t i = 1; i < profile->nodes.count; i++)
        if (compare_nodes(&nodes[i - 1], &nodes[i]) == 0)
            return fail(error, "%s and %s hold the same step and node; choose with --user or -p",
                        nodes[i - 1].file, nodes[i].file);
    return true;
}

/* Job ids come round again, so two users' files are two jobs. */
static bool require_one_job_file(const struct node_step_files *found, struct error *error)
{
    return !found->second_job_file || fail(error, "found both %s and %s; name the one to read",
                                           found->job_file, found->second_job_file);
}

static bool add_job(struct opening *opening, struct error *error)
{
    const struct profile_request *const request = opening->request;
    const struct job_file_name here = job_file_name(request->job);
    const bool is_here = access(here.text, F_OK) == 0;
    struct job_choice whole_job = {.job = request->job};
    const struct job_selection jobs = {&whole_job, 1};
    const struct folder_search search = {
        .folder = request->folder, .user = request->user, .jobs = &jobs};
    struct node_step_files found;
    /* A job file may have been carried to a machine without Slurm's folder. */
    if (!node_step_files_find(&search, &found, error) && (request->folder || !is_here))
        return false;
    const char *const job_file = is_here ? here.text : found.job_file;
    const bool added =
        job_file || found.count > 0
            ? (is_here || require_one_job_file(&found, error)) &&
                  node_step_files_require_one_user(found.files, found.count, error) &&
                  add_files(opening, job_file, found.files, found.count, error)
            : fail(error, "job %" PRIu32 ": found neither %s nor node-step files in %s",
                   request->job, here.text,
                   request->folder ? request->folder : "Slurm's profile folder");
    node_step_files_free(&found);
    return added;
}

static bool require_nodes(struct profile *profile, const struct profile_request *request,
                          struct error *error)
{
    if (profile->nodes.count > 0)
        return true;
    if (profile->unreadable_count > 0)
        return fail(error, "%s: none of the selected files is readable", profile->name);
    struct error what;
    error_set(&what, "data%s%s%s%s", request->steps ? " for step " : "",
              request->steps ? request->steps : "", request->nodes ? " on node " : "",
              request->nodes ? request->nodes : "");
    const bool by_job = request->jobs && !request->steps && !request->nodes;
    profile_explain_absence(profile, by_job ? "such step" : what.message, error);
    return false;
}

static bool fill(struct profile *profile, const struct profile_request *request,
                 struct error *error)
{
    if ((request->steps && !step_list_check(request->steps, error)) ||
        (request->nodes && !node_list_check(request->nodes, NULL, error)))
        return false;
    profile->job = request->job || !request->file_count ? request->job : request->files->job;
    profile->name = request->path ? copy_text(request->path, error)
                                  : format_text(error, "job %" PRIu32, profile->job);
    if (!profile->name ||
        !(profile->task_tables = table_reader_create(&profile->fields_versions, error)) ||
        !(profile->node_tables = table_reader_create(&profile->fields_versions, error)))
        return false;
    struct opening opening = {profile, request};
    const bool added =
        request->path || request->file_count
            ? add_files(&opening, request->path, request->files, request->file_count, error)
            : add_job(&opening, error);
    return added && require_nodes(profile, request, error);
}

bool profile_open(const struct profile_request *request, struct profile **profile,
                  struct error *error)
{
    *profile = allocate(1, sizeof **profile, error);
    if (*profile && fill(*profile, request, error))
        return true;
    profile_close(*profile);
    *profile = NULL;
    return false;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    table_reader_destroy(profile->task_tables);
    table_reader_destroy(profile->node_tables);
    profile_close_file(profile);
    for (size_t i = 0; i < profile->texts.count; i++)
        free(profile->texts.items[i]);
    array_free(&profile->texts);
    array_free(&profile->files);
    array_free(&profile->nodes);
    array_free(&profile->unselected);
    free(profile->name);
    free(profile);
}

uint32_t profile_job(const struct profile *profile)
{
    return profile->job;
}

const char *profile_name(const struct profile *profile)
{
    return profile->name;
}

size_t profile_unreadable_count(const struct profile *profile)
{
    return profile->unreadable_count;
}

static bool reads_file(const struct profile *profile, const char *path)
{
    struct stat wanted;
    struct stat read;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t i = 0; i < profile->files.count; i++)
        if (stat(profile->files.items[i], &read) == 0 && read.st_dev == wanted.st_dev &&
            read.st_ino == wanted.st_ino)
            return true;
    return false;
}

bool profile_open_output(const struct profile *profile, const char *path, struct output *output,
                         struct error *error)
{
    *output = (struct output){0};
    if (path && reads_file(profile, path))
        return fail(error, "%s: is an input, so it cannot be the output", path);
    return output_open_text(output, path, error);
}

size_t profile_node_count(const struct profile *profile)
{
    return profile->nodes.count;
}

const struct profile_node *profile_node(const struct profile *profile, size_t index)
{
    return &profile->nodes.items[index];
}
