#include "h5tools/hdf5/copier.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/lean.h"

#include <string.h>

static bool add_attribute_size(void *context, struct attribute *attribute, struct error *error)
{
    (void)error;
    ((struct group_size *)context)->attribute_bytes += attribute_header_bytes(attribute);
    return true;
}

/* netCDF numbers its variables and attributes by the order of their creation. */
static bool describe_group(hid_t group, hid_t creation, struct group_size *size,
                           struct error *error)
{
    unsigned link_order, attribute_order;
    SCOPED hid_t old = H5Gget_create_plist(group);
    if (H5Pget_link_creation_order(old, &link_order) < 0 ||
        H5Pget_attr_creation_order(old, &attribute_order) < 0 ||
        H5Pset_link_creation_order(creation, link_order) < 0 ||
        H5Pset_attr_creation_order(creation, attribute_order) < 0)
        return fail_hdf5(error, "cannot read its properties");
    struct links links;
    const bool listed = links_list(group, H5_INDEX_NAME, &links, error);
    *size = (struct group_size){.links = links.all.count};
    for (size_t i = 0; i < links.all.count; i++)
        size->name_bytes += strlen(links.all.items[i].name) + links.all.items[i].value_size;
    links_free(&links);
    return listed && attributes_visit(group, H5_INDEX_NAME, add_attribute_size, size, error);
}

static bool copy_group(struct copier *copier, struct object *object, hid_t group,
                       const struct new_link *link, hid_t *copy, struct error *error)
{
    struct group_size size;
    SCOPED hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    if (!describe_group(group, creation, &size, error))
        return false;
    if (lean_set_group(creation, &size) < 0 ||
        (*copy = H5Gcreate2(link->group, link->name, link->creation, creation, H5P_DEFAULT)) < 0)
        return fail_hdf5(error, "cannot create it");
    return copy_attributes(copier, object, group, *copy, NULL, error);
}

static bool note_counterpart(struct object *object, hid_t copy, struct error *error)
{
    return H5Rcreate(&object->counterpart, copy, ".", H5R_OBJECT, -1) >= 0 ||
           fail_hdf5(error, "cannot create it");
}

static bool copy_object(struct copier *copier, struct object *object, const struct new_link *link,
                        struct error *error)
{
    progress_update(copier->progress, copier->copied++, copier->objects.met.count);
    SCOPED hid_t original = object_open(copier->input, object);
    if (original < 0)
        return fail_hdf5(error, "cannot open it");
    SCOPED hid_t copy = H5I_INVALID_HID;
    return (object->type == H5O_TYPE_GROUP ? copy_group : copy_dataset)(copier, object, original,
                                                                        link, &copy, error) &&
           note_counterpart(object, copy, error);
}

static bool copy_hard_link(struct copier *copier, hid_t group, const struct new_link *link,
                           struct error *error)
{
    hobj_ref_t address;
    struct object *const object = H5Rcreate(&address, group, link->name, H5R_OBJECT, -1) < 0
                                      ? NULL
                                      : objects_find(&copier->objects, address);
    if (!object)
        return fail(error, "'%s' changed while it was read", link->name);
    if (!object->counterpart)
        return copy_object(copier, object, link, error) || fail_within(error, "%s", object->path);
    SCOPED hid_t copy =
        H5Rdereference2(copier->output, H5P_DEFAULT, H5R_OBJECT, &object->counterpart);
    return H5Olink(object->held > 0 ? object->held : copy, link->group, link->name, link->creation,
                   H5P_DEFAULT) >= 0 ||
           fail_hdf5(error, "cannot create the link '%s'", link->name);
}

static bool copy_link(struct copier *copier, hid_t group, hid_t copy, const struct link *old,
                      struct error *error)
{
    SCOPED hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(creation, old->name_encoding);
    if (old->type == H5L_TYPE_HARD)
        return copy_hard_link(copier, group, &(struct new_link){copy, old->name, creation}, error);
    const herr_t status = old->type == H5L_TYPE_SOFT
                              ? H5Lcreate_soft(old->value, copy, old->name, creation, H5P_DEFAULT)
                              : H5Lcreate_ud(copy, old->name, old->type, old->value,
                                             old->value_size, creation, H5P_DEFAULT);
    return status >= 0 || fail_hdf5(error, "cannot create the link '%s'", old->name);
}

static bool copy_links(struct copier *copier, const struct object *object, struct error *error)
{
    unsigned order;
    SCOPED hid_t group = object_open(copier->input, object);
    SCOPED hid_t copy = object_open(copier->output, object);
    SCOPED hid_t creation = H5Gget_create_plist(group);
    if (copy < 0 || H5Pget_link_creation_order(creation, &order) < 0)
        return fail_hdf5(error, "cannot open the group %s", object->path);
    struct links links;
    bool copied = links_list(group, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, &links, error);
    for (size_t i = 0; copied && i < links.all.count; i++)
        copied = copy_link(copier, group, copy, &links.all.items[i], error);
    links_free(&links);
    return copied;
}

/* Types come first and get their names later, since a dataset may use one from any group. */
static bool copy_type(struct copier *copier, struct object *object, struct error *error)
{
    SCOPED hid_t type = object_open(copier->input, object);
    SCOPED hid_t creation = H5Tget_create_plist(type);
    object->held = H5Tcopy(type);
    if (H5Pset_obj_track_times(creation, false) < 0 ||
        H5Tcommit_anon(copier->output, object->held, creation, H5P_DEFAULT) < 0)
        return fail_hdf5(error, "cannot copy the type %s", object->path);
    object->is_pending = true;
    return note_counterpart(object, object->held, error);
}

static bool finish_object(struct copier *copier, struct object *object, struct error *error)
{
    SCOPED hid_t original = object_open(copier->input, object);
    SCOPED hid_t copy = object_open(copier->output, object);
    if (original < 0 || copy < 0)
        return fail_hdf5(error, "cannot open it");
    return object->type == H5O_TYPE_DATASET
               ? copy_dataset_references(copier, object, original, copy, error)
               : copy_attributes(copier, object, original, copy, NULL, error);
}

static bool copy_objects(struct copier *copier, struct error *error)
{
    struct object *const *const objects = copier->objects.met.items;
    const size_t count = copier->objects.met.count;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->type == H5O_TYPE_NAMED_DATATYPE && !copy_type(copier, objects[i], error))
            return false;
    SCOPED hid_t root = object_open(copier->input, objects[0]);
    if (!note_counterpart(objects[0], copier->output, error) ||
        !copy_attributes(copier, objects[0], root, copier->output, NULL, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->type == H5O_TYPE_GROUP && !copy_links(copier, objects[i], error))
            return false;
    copier->has_all_objects = true;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->is_pending && !finish_object(copier, objects[i], error))
            return fail_within(error, "%s", *objects[i]->path ? objects[i]->path : "/");
    return true;
}

bool copier_copy(struct copier *copier, const char *path, hid_t creation, struct error *error)
{
    struct group_size size;
    SCOPED hid_t root = H5Gopen2(copier->input, "/", H5P_DEFAULT);
    if (!describe_group(root, creation, &size, error))
        return false;
    copier->output = lean_create_file(path, creation, &size);
    if (copier->output < 0)
        return fail_hdf5(error, "cannot create it");
    const bool copied = copy_objects(copier, error);
    /* The file stays open for as long as one of its types does. */
    objects_free(&copier->objects);
    const bool closed = lean_close_file(&copier->output) >= 0;
    return copied && (closed || fail_hdf5(error, "cannot close it"));
}

void copier_free(struct copier *copier)
{
    objects_free(&copier->objects);
    tolerances_free(&copier->asked);
    encoder_free(&copier->encoder);
    source_free(&copier->source);
    handle_close(&copier->input);
}
