/* Walking an open profile's tables. Declared in profile.h. */
#include "h5tools/job/profile_state.h"
#include "h5tools/job/table_reader.h"

#include <string.h>

void profile_close_file(struct profile *profile)
{
    if (profile->open_path)
        H5Fclose(profile->open_file);
    profile->open_path = NULL;
}

bool profile_switch_file(struct profile *profile, const char *path, struct error *error)
{
    if (path == profile->open_path)
        return true;
    profile_close_file(profile);
    if (!profile_file_open(path, &profile->open_file, error))
        return false;
    profile->open_path = path;
    return true;
}

bool profile_open_group(struct profile *profile, const struct profile_node *node, hid_t *group,
                        struct error *error)
{
    return profile_switch_file(profile, node->file, error) &&
           (group_open(profile->open_file, node->group, group, error) ||
            fail_within(error, "%s", node->file));
}

static bool fail_at_node(const struct profile_node *node, struct error *error)
{
    return fail_within(error, "%s: %s", node->file, node->group);
}

bool profile_node_attributes(struct profile *profile, const struct profile_node *node,
                             struct node_attributes *attributes, struct error *error)
{
    hid_t group = H5I_INVALID_HID;
    if (!profile_open_group(profile, node, &group, error))
        return false;
    const bool read = node_read_attributes(group, attributes, error);
    H5Gclose(group);
    return read || fail_at_node(node, error);
}

struct table_walk {
    struct profile *profile;
    const struct profile_node *node;
    table_visitor *visit;
    void *context;
};

static bool visit_table(void *context, const struct node_member *member, struct error *error)
{
    const struct table_walk *const walk = context;
    struct table table = {
        .node = walk->node, .series = member->series, .task = member->task, .dataset = member->id};
    struct table_reader *const reader =
        member->task ? walk->profile->task_tables : walk->profile->node_tables;
    return member->is_group ||
           (table_reader_start(reader, &table, error) &&
            walk->visit(walk->context, &table, error)) ||
           fail_within(error, "%s", member->path);
}

bool profile_visit_node(struct profile *profile, const struct profile_node *node,
                        const struct series_choice *series, table_visitor *visit, void *context,
                        struct error *error)
{
    hid_t group = H5I_INVALID_HID;
    if (!profile_open_group(profile, node, &group, error))
        return false;
    struct table_walk walk = {profile, node, visit, context};
    const bool visited = node_visit_series(group, series, visit_table, &walk, error);
    H5Gclose(group);
    return visited || fail_at_node(node, error);
}

bool profile_visit(struct profile *profile, const struct series_choice *series,
                   table_visitor *visit, void *context, struct error *error)
{
    for (size_t i = 0; i < profile->nodes.count; i++)
        if (!profile_visit_node(profile, &profile->nodes.items[i], series, visit, context, error))
            return false;
    return true;
}

bool profile_revisit(struct profile *profile, const struct profile_node *node, const char *series,
                     const char *task, table_visitor *visit, void *context, struct error *error)
{
    if (!profile_switch_file(profile, node->file, error))
        return false;
    char *const path =
        format_text(error, "%s/%s%s%s", node->group, series, task ? "/" : "", task ? task : "");
    if (!path)
        return false;
    const struct node_member member = {.id = H5Dopen2(profile->open_file, path, H5P_DEFAULT),
                                       .path = path + strlen(node->group) + 1,
                                       .series = series,
                                       .task = task};
    struct table_walk walk = {profile, node, visit, context};
    const bool visited = member.id >= 0 ? visit_table(&walk, &member, error)
                                        : fail_hdf5(error, "%s: cannot open it", member.path);
    if (member.id >= 0)
        H5Dclose(member.id);
    free(path);
    return visited || fail_at_node(node, error);
}
