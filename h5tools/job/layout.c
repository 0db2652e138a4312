#include "h5tools/job/layout.h"

#include "h5tools/base/memory.h"
#include "h5tools/base/writers.h"
#include "h5tools/job/job.h"
#include "plugins/slurm/measurements.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Room for the longest path: /Steps/<step>/Nodes/<node>. */
#define PATH_BYTES (2 * MAX_NAME_BYTES + 32)

static bool has_attribute(hid_t file, const char *object, const char *name, bool *found,
                          struct error *error)
{
    const htri_t exists = H5Aexists_by_name(file, object, name, H5P_DEFAULT);
    *found = exists > 0;
    return exists >= 0 || fail_hdf5(error, "cannot read the attributes of %s", object);
}

/* What the root of any file shows, without following a link. */
struct root_survey {
    size_t members;
    bool has_steps;
    bool has_old_step;
    char hard_link[MAX_NAME_BYTES + 1];
};

static herr_t survey_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)root;
    struct root_survey *const survey = context;
    survey->members++;
    survey->has_steps |= strcmp(name, STEPS_GROUP) == 0;
    survey->has_old_step |= strncmp(name, "Step_", strlen("Step_")) == 0;
    if (link->type == H5L_TYPE_HARD && strlen(name) <= MAX_NAME_BYTES)
        snprintf(survey->hard_link, sizeof survey->hard_link, "%s", name);
    return 0;
}

static bool survey_root(hid_t file, struct root_survey *survey, struct error *error)
{
    *survey = (struct root_survey){0};
    return H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, survey_link, survey) >= 0 ||
           fail_hdf5(error, "cannot list its groups");
}

bool refuse_old_layout(struct error *error)
{
    return fail(error, "has the layout of Slurm before 15.08 (Time Series and Totals groups), "
                       "which h5prof does not read");
}

static bool check_node_layout(hid_t file, const char *node, struct error *error)
{
    hid_t group = H5I_INVALID_HID;
    if (!group_open(file, node, &group, error))
        return false;
    const bool is_old = H5Lexists(group, OLD_SERIES_GROUP, H5P_DEFAULT) > 0 ||
                        H5Lexists(group, OLD_TOTALS_GROUP, H5P_DEFAULT) > 0;
    H5Gclose(group);
    return !is_old || refuse_old_layout(error);
}

static bool identify(hid_t file, struct root_survey *root, enum file_kind *kind,
                     struct error *error)
{
    if (!survey_root(file, root, error))
        return false;
    *kind = root->has_steps ? FILE_KIND_JOB : FILE_KIND_OTHER;
    if (root->has_steps)
        return true;
    if (root->has_old_step)
        return refuse_old_layout(error);
    bool is_node = false;
    if (root->members == 1 && root->hard_link[0] &&
        !has_attribute(file, root->hard_link, NODE_NAME_ATTRIBUTE, &is_node, error))
        return false;
    if (is_node)
        *kind = FILE_KIND_NODE_STEP;
    return !is_node || check_node_layout(file, root->hard_link, error);
}

bool file_identify(hid_t file, enum file_kind *kind, struct error *error)
{
    struct root_survey root;
    return identify(file, &root, kind, error);
}

bool node_step_file_node(hid_t file, char **node, struct error *error)
{
    *node = NULL;
    const int descriptor = file_descriptor(file);
    if (descriptor >= 0 && file_has_writer(descriptor))
        return fail_as(ERROR_BUSY, error, "is still being written");
    struct root_survey root;
    enum file_kind kind = FILE_KIND_OTHER;
    if (!identify(file, &root, &kind, error))
        return false;
    if (kind != FILE_KIND_NODE_STEP)
        return fail(error, "not a Slurm node-step file");
    *node = copy_text(root.hard_link, error);
    return *node;
}

bool job_file_id(hid_t file, const char *path, uint32_t *job, struct error *error)
{
    int64_t stated = -1;
    if (!attribute_read_integer(file, JOB_ID_ATTRIBUTE, &stated, error))
        return false;
    *job = (uint32_t)stated;
    if (stated == -1 && !job_file_name_parse(path, job))
        *job = 0;
    return true;
}

static bool list_at(hid_t file, const char *path, struct name_list *members, struct error *error)
{
    hid_t group = H5I_INVALID_HID;
    if (!group_open(file, path, &group, error))
        return false;
    const bool listed = group_list(group, members, error) || fail_within(error, "%s", path);
    H5Gclose(group);
    return listed;
}

/* Lists `parent`/`child`, once it is known that no link on the way leaves the file. */
static bool list_child(hid_t file, const char *parent, const char *child, struct name_list *members,
                       struct error *error)
{
    if (!list_at(file, *parent ? parent : "/", members, error))
        return false;
    name_list_free(members);
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%.300s/%s", parent, child);
    return list_at(file, path, members, error);
}

static bool visit_step(hid_t file, const char *step, size_t *visited, node_group_visitor *visit,
                       void *context, struct error *error)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/" STEPS_GROUP "/%s", step);
    struct name_list nodes = {0};
    bool going = list_child(file, path, NODES_GROUP, &nodes, error);
    *visited += nodes.count;
    if (*visited > MAX_NODE_STEPS)
        going = fail_as(ERROR_PAST_LIMIT, error, "holds more than the limit of %u node-steps",
                        MAX_NODE_STEPS);
    for (size_t i = 0; going && i < nodes.count; i++) {
        snprintf(path, sizeof path, "/" STEPS_GROUP "/%s/" NODES_GROUP "/%s", step, nodes.names[i]);
        going = visit(context, step, nodes.names[i], path, error);
    }
    name_list_free(&nodes);
    return going;
}

bool job_file_visit_nodes(hid_t file, node_group_visitor *visit, void *context, struct error *error)
{
    struct name_list steps = {0};
    bool going = list_child(file, "", STEPS_GROUP, &steps, error);
    size_t visited = 0;
    for (size_t i = 0; going && i < steps.count; i++)
        going = visit_step(file, steps.names[i], &visited, visit, context, error);
    name_list_free(&steps);
    return going;
}

int64_t node_read_fact(hid_t node, const char *name)
{
    struct error ignored;
    int64_t number = -1;
    return attribute_read_integer(node, name, &number, &ignored) && number >= 0 ? number : -1;
}

static void read_measurements(hid_t node, struct node_attributes *attributes)
{
    struct error ignored;
    char *state = NULL;
    attributes->is_command = attribute_exists(node, COMMAND_ATTRIBUTE) > 0;
    attributes->peak_memory = node_read_fact(node, PEAK_MEMORY_ATTRIBUTE);
    attributes->cpu_microseconds = node_read_fact(node, CPU_TIME_ATTRIBUTE);
    const struct {
        const char *name;
        int64_t *number;
    } of_command[] = {
        {WALL_TIME_ATTRIBUTE, &attributes->wall_microseconds},
        {NEEDED_MEMORY_ATTRIBUTE, &attributes->needed_memory},
        {SCRIPT_START_ATTRIBUTE, &attributes->script_start},
        {COUNTED_MEMORY_ATTRIBUTE, &attributes->counted_memory},
        {EARLIER_PEAK_ATTRIBUTE, &attributes->earlier_peak},
        {TOUCHED_BEFORE_ATTRIBUTE, &attributes->touched_before},
        {TOUCHED_AFTER_ATTRIBUTE, &attributes->touched_after},
    };
    for (size_t i = 0; i < COUNT_OF(of_command); i++)
        *of_command[i].number =
            attributes->is_command ? node_read_fact(node, of_command[i].name) : -1;
    attributes->left_running =
        attributes->is_command && node_read_fact(node, LEFT_RUNNING_ATTRIBUTE) > 0;
    const bool has_state =
        attribute_read_text(node, END_STATE_ATTRIBUTE, &state, &ignored) && state;
    snprintf(attributes->end_state, sizeof attributes->end_state, "%s",
             has_state && state_is_final(state) ? state : "");
    free(state);
}

bool node_read_attributes(hid_t node, struct node_attributes *attributes, struct error *error)
{
    char *start_time = NULL;
    int64_t cut_short = -1;
    if (!attribute_read_integer(node, CUT_SHORT_ATTRIBUTE, &cut_short, error) ||
        !attribute_read_integer(node, LOST_ROWS_ATTRIBUTE, &attributes->lost_rows, error) ||
        !attribute_read_integer(node, "Node Index", &attributes->index, error) ||
        !attribute_read_integer(node, "Number of Tasks", &attributes->task_count, error) ||
        !attribute_read_integer(node, "CPUs per Task", &attributes->cpus_per_task, error) ||
        !attribute_read_text(node, START_TIME_ATTRIBUTE, &start_time, error))
        return false;
    attributes->job_memory = node_read_fact(node, "Job Memory Bytes");
    attributes->step_gpus = node_read_fact(node, "Step GPUs");
    attributes->is_cut_short = cut_short > 0;
    read_measurements(node, attributes);
    struct tm wall_clock = {0};
    const bool is_date = start_time && strptime(start_time, "%a %b %d %T %Y", &wall_clock);
    attributes->local_start = is_date ? timegm(&wall_clock) : -1;
    free(start_time);
    return true;
}
