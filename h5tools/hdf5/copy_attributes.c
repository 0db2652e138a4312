/* Copying attributes, and the references and types that tie them to other objects. See copier.h. */
#include "h5tools/hdf5/copier.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"

#include <string.h>

hid_t copier_type_for(const struct copier *copier, hid_t type)
{
    hobj_ref_t address;
    if (H5Tcommitted(type) <= 0 || H5Rcreate(&address, type, ".", H5R_OBJECT, -1) < 0)
        return type;
    const struct object *const object = objects_find(&copier->objects, address);
    return object ? object->held : type;
}

/* A reference to an object that is gone becomes null. */
static bool translate_reference(const struct copier *copier, const struct leaf *leaf,
                                uint8_t *value, struct error *error)
{
    const H5R_type_t kind = leaf->kind == LEAF_OBJECT_REFERENCE ? H5R_OBJECT : H5R_DATASET_REGION;
    const struct object *const target =
        objects_find_target(&copier->objects, copier->input, kind, value);
    if (!target) {
        memset(value, 0, leaf->size);
        return true;
    }
    if (kind == H5R_OBJECT) {
        memcpy(value, &target->counterpart, sizeof target->counterpart);
        return true;
    }
    SCOPED hid_t region = H5Rget_region(copier->input, kind, value);
    return (region >= 0 && H5Rcreate(value, copier->output, target->path, kind, region) >= 0) ||
           fail_hdf5(error, "cannot copy a reference to %s", target->path);
}

static bool translate_value(const struct copier *copier, const struct leaf *leaf, uint8_t *value,
                            struct error *error)
{
    if (leaf->kind == LEAF_OBJECT_REFERENCE || leaf->kind == LEAF_REGION_REFERENCE)
        return translate_reference(copier, leaf, value, error);
    if (leaf->kind != LEAF_SEQUENCE)
        return true;
    hvl_t sequence;
    memcpy(&sequence, value, sizeof sequence);
    return copier_translate(copier, leaf->base, sequence.p, sequence.len, error);
}

bool copier_translate(const struct copier *copier, const struct element *element, void *values,
                      size_t count, struct error *error)
{
    for (size_t i = 0; element->has_references && i < count; i++)
        for (size_t l = 0; l < element->leaves.count; l++) {
            const struct leaf *const leaf = &element->leaves.items[l];
            uint8_t *const first = (uint8_t *)values + i * element->size + leaf->offset;
            for (size_t k = 0; k < leaf->count; k++)
                if (!translate_value(copier, leaf, first + k * leaf->size, error))
                    return false;
        }
    return true;
}

struct attribute_copy {
    const struct copier *copier;
    struct object *object;
    hid_t copy;
    bool skips_bounds;
};

/* From the first reference on, all wait for the second pass, and so keep their order. */
static bool copy_attribute(void *context, struct attribute *attribute, struct error *error)
{
    const struct attribute_copy *const job = context;
    const struct copier *const copier = job->copier;
    job->object->is_pending |= attribute->element.has_references;
    if (job->skips_bounds && strcmp(attribute->name, TOLERANCE_ATTRIBUTE) == 0)
        return true;
    if (job->object->is_pending &&
        (!copier->has_all_objects || H5Aexists(job->copy, attribute->name) > 0))
        return true;
    return copier_translate(copier, &attribute->element, attribute->values, attribute->shape.count,
                            error) &&
           attribute_store(job->copy, attribute, copier_type_for(copier, attribute->type), error);
}

static bool copy_comment(hid_t original, hid_t copy, struct error *error)
{
    const ssize_t length = H5Oget_comment(original, NULL, 0);
    if (length == 0)
        return true;
    char *const comment = allocate(length > 0 ? (size_t)length + 1 : 1, 1, error);
    const bool copied =
        comment && ((length > 0 && H5Oget_comment(original, comment, (size_t)length + 1) >= 0 &&
                     H5Oset_comment(copy, comment) >= 0) ||
                    fail_hdf5(error, "cannot copy its comment"));
    free(comment);
    return copied;
}

static bool store_bounds(hid_t copy, const char *bounds, struct error *error)
{
    struct attribute attribute;
    const bool stored = attribute_from_text(TOLERANCE_ATTRIBUTE, bounds, &attribute, error) &&
                        attribute_store(copy, &attribute, attribute.type, error);
    attribute_free(&attribute);
    return stored;
}

bool copy_attributes(struct copier *copier, struct object *object, hid_t original, hid_t copy,
                     const char *bounds, struct error *error)
{
    unsigned order;
    SCOPED hid_t creation = object->type == H5O_TYPE_GROUP     ? H5Gget_create_plist(original)
                            : object->type == H5O_TYPE_DATASET ? H5Dget_create_plist(original)
                                                               : H5Tget_create_plist(original);
    if (H5Pget_attr_creation_order(creation, &order) < 0)
        return fail_hdf5(error, "cannot read its properties");
    struct attribute_copy job = {copier, object, copy, bounds != NULL};
    return attributes_visit(original, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, copy_attribute,
                            &job, error) &&
           (!bounds || store_bounds(copy, bounds, error)) && copy_comment(original, copy, error);
}
