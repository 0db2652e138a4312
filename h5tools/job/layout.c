/* The walk over a file's groups. file.c and attributes.c have the rest of layout.h. */
#include "h5tools/job/layout.h"

#include "h5tools/base/memory.h"

#include <stdio.h>
#include <string.h>

/* Room for the longest path: /Steps/<step>/Nodes/<node>. */
#define PATH_BYTES (2 * MAX_NAME_BYTES + 32)
#define LARGE_GROUP_MEMBERS 1000U
#define LISTING_CACHE_BYTES (64U << 20)

struct member_listing {
    struct name_list *members;
    hsize_t stated_count;
    struct error *error;
};

static bool check_link(const char *name, const H5L_info_t *link, struct error *error)
{
    if (link->type != H5L_TYPE_HARD)
        return fail(error, "'%s' is %s, which no profile holds", name,
                    link->type == H5L_TYPE_SOFT ? "a soft link" : "a link to another file");
    /* HDF5 would take such a name for a path. */
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0)
        return fail(error, "'%s' is not a valid name", name);
    return strlen(name) <= MAX_NAME_BYTES ||
           fail(error, "holds a name longer than the limit of %u bytes", MAX_NAME_BYTES);
}

static herr_t take_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group;
    const struct member_listing *const listing = context;
    const bool taken = (listing->members->count < listing->stated_count ||
                        fail(listing->error, "its list of members is damaged")) &&
                       check_link(name, link, listing->error) &&
                       name_list_append(listing->members, name, listing->error);
    return taken ? H5_ITER_CONT : H5_ITER_STOP;
}

static bool take_links(hid_t group, struct member_listing *listing)
{
    const herr_t result =
        H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, take_link, listing);
    return result == 0 || (result < 0 && fail_hdf5(listing->error, "cannot list its members"));
}

/*
 * An indexed group gives its names in the order of their hashes. Unless all the blocks that hold
 * them stay in the cache, a block is read and checked again for each name.
 */
static bool take_links_with_large_cache(hid_t group, struct member_listing *listing)
{
    const hid_t file = H5Iget_file_id(group);
    H5AC_cache_config_t usual = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    const bool is_known = H5Fget_mdc_config(file, &usual) >= 0;
    H5AC_cache_config_t large = usual;
    large.set_initial_size = usual.set_initial_size = true;
    large.initial_size = large.min_size = large.max_size = LISTING_CACHE_BYTES;
    const bool is_enlarged = is_known && H5Fset_mdc_config(file, &large) >= 0;
    const bool taken = take_links(group, listing);
    if (is_enlarged)
        H5Fset_mdc_config(file, &usual);
    H5Fclose(file);
    return taken;
}

static bool list_members(hid_t group, unsigned limit, struct name_list *members,
                         struct error *error)
{
    *members = (struct name_list){0};
    H5G_info_t info;
    if (H5Gget_info(group, &info) < 0)
        return fail_hdf5(error, "cannot list its members");
    if (info.nlinks > limit)
        return fail(error, "holds more than the limit of %u members", limit);
    struct member_listing listing = {members, info.nlinks, error};
    const bool is_large =
        info.storage_type == H5G_STORAGE_TYPE_DENSE && info.nlinks > LARGE_GROUP_MEMBERS;
    const bool listed = (is_large ? take_links_with_large_cache : take_links)(group, &listing);
    if (!listed)
        name_list_free(members);
    name_list_sort(members);
    return listed;
}

bool group_list(hid_t group, struct name_list *members, struct error *error)
{
    return list_members(group, MAX_GROUP_MEMBERS, members, error);
}

static bool require_single_name(hid_t group, struct error *error)
{
    H5O_info_t info;
#if H5_VERSION_GE(1, 12, 0)
    const herr_t result = H5Oget_info3(group, &info, H5O_INFO_BASIC);
#else
    const herr_t result = H5Oget_info2(group, &info, H5O_INFO_BASIC);
#endif
    if (result < 0)
        return fail_hdf5(error, "cannot read the group");
    return info.rc <= 1 || fail(error, "several links lead to this group, as in a cycle");
}

bool group_open(hid_t parent, const char *path, hid_t *group, struct error *error)
{
    *group = H5Gopen2(parent, path, H5P_DEFAULT);
    if (*group < 0)
        return fail_hdf5(error, "%s: cannot open the group", path);
    if (require_single_name(*group, error))
        return true;
    H5Gclose(*group);
    *group = H5I_INVALID_HID;
    return fail_within(error, "%s", path);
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
    if (member->is_group && !require_single_name(member->id, error))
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
    if (!list_members(group, MAX_NODE_TABLES, &names, error))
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
    return require_single_name(node, error) && visit_children(&walk, node, NULL, error);
}
