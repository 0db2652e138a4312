#include "h5tools/hdf5/group.h"

#include "h5tools/base/limits.h"

#include <string.h>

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
        return fail(error, "'%s' is %s, which is not followed", name,
                    link->type == H5L_TYPE_SOFT ? "a soft link" : "a link to another file");
    /* HDF5 would take such a name for a path. */
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0)
        return fail(error, "'%s' is not a valid name", name);
    return strlen(name) <= MAX_NAME_BYTES ||
           fail_as(ERROR_PAST_LIMIT, error, "holds a name longer than the limit of %u bytes",
                   MAX_NAME_BYTES);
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

bool group_list_at_most(hid_t group, unsigned limit, struct name_list *members, struct error *error)
{
    *members = (struct name_list){0};
    H5G_info_t info;
    if (H5Gget_info(group, &info) < 0)
        return fail_hdf5(error, "cannot list its members");
    if (info.nlinks > limit)
        return fail_as(ERROR_PAST_LIMIT, error, "holds more than the limit of %u members", limit);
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
    return group_list_at_most(group, MAX_GROUP_MEMBERS, members, error);
}

bool group_require_single_name(hid_t group, struct error *error)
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
    if (group_require_single_name(*group, error))
        return true;
    H5Gclose(*group);
    *group = H5I_INVALID_HID;
    return fail_within(error, "%s", path);
}
