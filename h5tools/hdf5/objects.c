#include "h5tools/hdf5/objects.h"

#include "h5tools/hdf5/handles.h"

#include <search.h>
#include <string.h>

#define CHUNK_CACHE_BYTES (64U << 20)
#define CHUNK_CACHE_SLOTS 1009U

struct link_listing {
    struct links *links;
    struct error *error;
};

static bool add_link(struct links *links, hid_t group, const char *name, const H5L_info_t *info,
                     struct error *error)
{
    /* HDF5 would take such a name for a path. */
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0)
        return fail(error, "'%s' is not a valid name", name);
    const struct link blank = {.type = info->type,
                               .name_encoding = info->cset,
                               .creation_order = info->corder_valid ? info->corder : 0};
    if (!array_push(&links->all, blank, error))
        return false;
    struct link *const link = &links->all.items[links->all.count - 1];
    link->name = copy_text(name, error);
    if (!link->name || link->type == H5L_TYPE_HARD)
        return link->name != NULL;
    link->value_size = info->u.val_size;
    link->value = allocate(link->value_size + 1, 1, error);
    return link->value &&
           (H5Lget_val(group, name, link->value, link->value_size, H5P_DEFAULT) >= 0 ||
            fail_hdf5(error, "cannot read the link '%s'", name));
}

static herr_t take_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const struct link_listing *const listing = context;
    return add_link(listing->links, group, name, info, listing->error) ? H5_ITER_CONT
                                                                       : H5_ITER_STOP;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct link *)left)->name, ((const struct link *)right)->name);
}

static int compare_creation(const void *left, const void *right)
{
    const struct link *const a = left;
    const struct link *const b = right;
    return (a->creation_order > b->creation_order) - (a->creation_order < b->creation_order);
}

bool links_list(hid_t group, H5_index_t index, struct links *links, struct error *error)
{
    *links = (struct links){0};
    struct link_listing listing = {links, error};
    /* Asked to sort a damaged group, libhdf5 1.10 frees pointers that it never set. */
    const herr_t result =
        H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, take_link, &listing);
    if (links->all.count > 1)
        qsort(links->all.items, links->all.count, sizeof *links->all.items,
              index == H5_INDEX_NAME ? compare_names : compare_creation);
    return result < 0 ? fail_hdf5(error, "cannot list its members") : result == 0;
}

void links_free(struct links *links)
{
    for (size_t i = 0; i < links->all.count; i++) {
        free(links->all.items[i].name);
        free(links->all.items[i].value);
    }
    array_free(&links->all);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct object *const a = left;
    const struct object *const b = right;
    return (a->address > b->address) - (a->address < b->address);
}

struct object *objects_find(const struct objects *objects, hobj_ref_t address)
{
    struct object *const *const found =
        tfind(&(struct object){.address = address}, &objects->by_address, compare_addresses);
    return found ? *found : NULL;
}

struct object *objects_find_target(const struct objects *objects, hid_t file, H5R_type_t kind,
                                   const void *reference)
{
    hobj_ref_t address;
    memcpy(&address, reference, sizeof address);
    if (kind == H5R_OBJECT || address == 0)
        return objects_find(objects, address);
    SCOPED hid_t target = H5Rdereference2(file, H5P_DEFAULT, kind, reference);
    return H5Rcreate(&address, target, ".", H5R_OBJECT, -1) < 0 ? NULL
                                                                : objects_find(objects, address);
}

bool objects_meet(struct objects *objects, const struct object *parent, hid_t group,
                  const char *name, struct object **object, bool *is_new, struct error *error)
{
    struct object met = {0};
    if (H5Rcreate(&met.address, group, name, H5R_OBJECT, -1) < 0 ||
        H5Rget_obj_type2(group, H5R_OBJECT, &met.address, &met.type) < 0)
        return fail_hdf5(error, "cannot open '%s'", name);
    *object = objects_find(objects, met.address);
    *is_new = !*object;
    if (*object)
        return true;
    if (!array_grow(&objects->met.items, &objects->met.capacity, objects->met.count + 1,
                    sizeof(struct object *), error) ||
        !(*object = allocate(1, sizeof **object, error)))
        return false;
    objects->met.items[objects->met.count++] = *object;
    met.path = parent ? format_text(error, "%s/%s", parent->path, name) : copy_text("", error);
    **object = met;
    return met.path &&
           (tsearch(*object, &objects->by_address, compare_addresses) || fail_memory(error));
}

static bool meet_members(struct objects *objects, hid_t file, const struct object *parent,
                         struct error *error)
{
    SCOPED hid_t group = object_open(file, parent);
    if (group < 0)
        return fail_hdf5(error, "cannot open it");
    struct links links;
    struct object *member;
    bool is_new;
    bool met = links_list(group, H5_INDEX_NAME, &links, error);
    for (size_t i = 0; met && i < links.all.count; i++)
        met =
            links.all.items[i].type != H5L_TYPE_HARD ||
            objects_meet(objects, parent, group, links.all.items[i].name, &member, &is_new, error);
    links_free(&links);
    return met;
}

bool objects_list(struct objects *objects, hid_t file, struct error *error)
{
    struct object *root;
    bool is_new;
    if (!objects_meet(objects, NULL, file, ".", &root, &is_new, error))
        return false;
    for (size_t i = 0; i < objects->met.count; i++) {
        const struct object *const object = objects->met.items[i];
        if (object->type == H5O_TYPE_GROUP && !meet_members(objects, file, object, error))
            return fail_within(error, "%s", *object->path ? object->path : "/");
    }
    return true;
}

static void leave_alone(void *object)
{
    (void)object;
}

void objects_free(struct objects *objects)
{
    tdestroy(objects->by_address, leave_alone);
    for (size_t i = 0; i < objects->met.count; i++) {
        handle_close(&objects->met.items[i]->held);
        free(objects->met.items[i]->path);
        free(objects->met.items[i]);
    }
    array_free(&objects->met);
    objects->by_address = NULL;
}

hid_t object_open(hid_t root, const struct object *object)
{
    static hid_t access;
    const char *const path = *object->path ? object->path + 1 : ".";
    if (object->type != H5O_TYPE_DATASET)
        return H5Oopen(root, path, H5P_DEFAULT);
    if (access <= 0) {
        access = H5Pcreate(H5P_DATASET_ACCESS);
        H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
    }
    return H5Dopen2(root, path, access);
}
