/*
 * Serving a job that is open: reaching each node-step's group, and answering questions about the
 * job. opening.c has listed its node-steps. A job may have a million files, so only the one that
 * was used last is kept open.
 */
#include "h5tools/job/job.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/job_private.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/node_groups.h"
#include "h5tools/job/table.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

const char *job_keep(struct job *job, char *text, struct error *error)
{
    if (text && array_push(&job->texts, text, error))
        return text;
    free(text);
    return NULL;
}

/* Reaching a node-step's group */

void job_release_file(struct job *job)
{
    handle_close(&job->open_file);
    job->open_path = NULL;
}

bool job_switch_file(struct job *job, const char *path, struct error *error)
{
    if (path == job->open_path)
        return true;
    job_release_file(job);
    if (!profile_file_open(path, &job->open_file, error))
        return false;
    job->open_path = path;
    return true;
}

bool file_has_gone(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 && errno == ENOENT;
}

/*
 * Whether `path` is the job file into which this node-step's file was merged. A job file that is
 * older than that file does not count, since its group of the same name may be of an earlier run.
 */
static bool holds_merged(struct job *job, const char *path, const struct node_step *node,
                         const char *group_path)
{
    struct error ignored;
    struct stat status;
    uint32_t id = 0;
    SCOPED hid_t group = H5I_INVALID_HID;
    return path && stat(path, &status) == 0 && status.st_ctime >= node->written &&
           job_switch_file(job, path, &ignored) &&
           job_file_id(job->open_file, path, &id, &ignored) && id == job->id &&
           group_open(job->open_file, group_path, &group, &ignored);
}

bool job_follow_merge(struct job *job, struct node_step *node, struct error *error)
{
    const char *const group = job_keep(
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
        /*
         * Try the job file that we opened, and then job_ID.h5 in the current folder, in the removed
         * file's folder, and in the folder above that.
         */
        char *const path = place == 0
                               ? copy_text(job->main_file ? job->main_file : name.text, error)
                           : place == 1 ? copy_text(name.text, error)
                                        : format_text(error, "%.*s%s%s", folder, node->file,
                                                      place == 3 ? "../" : "", name.text);
        if (!(job->merged_to = job_keep(job, path, error)))
            return false;
    }
    node->file = job->merged_to;
    node->group = group;
    return true;
}

bool job_open_node(struct job *job, const struct node_step *node, hid_t *file, hid_t *group,
                   struct error *error)
{
    /* `node` is const only for callers. The job owns it, and may redirect it to the job file. */
    struct node_step *const own = (struct node_step *)(uintptr_t)node; // NOLINT(*-no-int-to-ptr)
    if (!node->snapshot && !job_switch_file(job, node->file, error) &&
        !(node->written && file_has_gone(node->file) && job_follow_merge(job, own, error)))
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
    /* A running step's journal has no end record either, but that step has not been cut short. */
    attributes->is_cut_short &= node->state != NODE_RUNNING;
    return true;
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
    free(job->cluster);
    free(job);
}

/* Questions about the job */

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

const char *job_stored_cluster(const struct job *job)
{
    return job->cluster;
}

bool job_has_earlier_run(const struct job *job)
{
    return job->has_earlier_run;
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

struct sighting job_sighting(struct job *job)
{
    /* A step whose file could not be read may have gone on after all the others. */
    struct sighting all = {.is_open = job->unread.count > 0};
    for (const struct node_step *node = job->nodes.items;
         node < job->nodes.items + job->nodes.count; node++) {
        struct error ignored;
        hid_t file;
        SCOPED hid_t group = H5I_INVALID_HID;
        if (!job_open_node(job, node, &file, &group, &ignored))
            continue;
        const struct inspection found = inspect_merged_node(group, node->file);
        struct sighting seen = inspection_sighting(&found, node->step);
        seen.is_open = node->state == NODE_UNFINISHED;
        sighting_add(&all, &seen);
    }
    return all;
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

/* Adds the names of a node-step's series, or if `node` is NULL, of every selected node-step's. */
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
    /* Errors are ignored here: a list that omits an unreadable part still helps the user. */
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
