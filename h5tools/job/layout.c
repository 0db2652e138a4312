/* The walk over a file's groups. file.c and attributes.c have the rest of layout.h. */
#include "h5tools/job/layout.h"

#include "h5tools/base/memory.h"

#include <stdio.h>
#include <string.h>

/* Room for the longest path: /Steps/<step>/Nodes/<node>. */
#define PATH_BYTES (2 * MAX_NAME_BYTES + 32)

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
        going = fail(error, "its steps hold more than the limit of %u nodes", MAX_NODE_STEPS);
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

struct member_walk {
    const struct series_choice *choice;
    node_member_visitor *visit;
    void *context;
};

static bool visit_children(const struct member_walk *walk, hid_t group, const char *series,
                           struct error *error);

static bool visit_open_member(const struct member_walk *walk, struct node_member *member,
                              struct error *error)
{
    const H5I_type_t type = H5Iget_type(member->id);
    member->is_group = type == H5I_GROUP;
    if (type == H5I_DATASET)
        return (walk->choice &&
                !series_choice_matches(walk->choice, member->series, member->task)) ||
               walk->visit(walk->context, member, error);
    if (member->is_group && !group_require_single_name(member->id, error))
        return fail_within(error, "%s", member->path);
    if (!member->is_group || member->task)
        return fail(error, "%s: not a table", member->path);
    return walk->visit(walk->context, member, error) &&
           visit_children(walk, member->id, member->series, error);
}

static bool visit_member(const struct member_walk *walk, hid_t group, const char *series,
                         const char *name, struct error *error)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s%s%s", series ? series : "", series ? "/" : "", name);
    struct node_member member = {.id = H5Oopen(group, name, H5P_DEFAULT),
                                 .path = path,
                                 .series = series ? series : name,
                                 .task = series ? name : NULL};
    if (member.id < 0)
        return fail_hdf5(error, "%s: cannot open it", path);
    const bool visited = visit_open_member(walk, &member, error);
    H5Oclose(member.id);
    return visited;
}

static bool is_chosen(const struct series_choice *choice, const char *series, const char *name)
{
    return !choice || (series ? series_choice_matches(choice, series, name)
                              : series_choice_names(choice, name));
}

/* `series` is NULL for the node's own group. */
static bool visit_children(const struct member_walk *walk, hid_t group, const char *series,
                           struct error *error)
{
    struct name_list names;
    if (!group_list_at_most(group, MAX_NODE_TABLES, &names, error))
        return series && fail_within(error, "%s", series);
    bool going = true;
    const struct series_choice *const choice = walk->choice;
    for (size_t i = 0; going && i < names.count; i++) {
        const char *const name = names.names[i];
        if (!series && strcmp(name, OLD_SERIES_GROUP) == 0)
            going = refuse_old_layout(error);
        else if (is_chosen(choice, series, name))
            going = visit_member(walk, group, series, name, error);
        else
            continue;
        if (series && choice && choice->first_task_only)
            break;
    }
    name_list_free(&names);
    return going;
}

bool node_visit_series(hid_t node, const struct series_choice *series, node_member_visitor *visit,
                       void *context, struct error *error)
{
    const struct member_walk walk = {series, visit, context};
    return group_require_single_name(node, error) && visit_children(&walk, node, NULL, error);
}
