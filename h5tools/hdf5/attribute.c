#include "h5tools/hdf5/attribute.h"

#include "h5tools/hdf5/handles.h"

#include <stdio.h>
#include <string.h>

#define MAX_ATTRIBUTE_BYTES (256U << 20)

static bool is_comment(const char *name)
{
    return strcmp(name, COMMENT_AS_ATTRIBUTE) == 0;
}

struct attribute_label attribute_label(const char *name)
{
    struct attribute_label label = {"the comment"};
    if (!is_comment(name))
        snprintf(label.text, sizeof label.text, "the attribute '%s'", name);
    return label;
}

htri_t attribute_exists(hid_t object, const char *name)
{
    if (!is_comment(name))
        return H5Aexists(object, name);
    const ssize_t length = H5Oget_comment(object, NULL, 0);
    return length < 0 ? -1 : length > 0;
}

static bool load_comment(hid_t object, struct attribute *attribute, struct error *error)
{
    const ssize_t length = H5Oget_comment(object, NULL, 0);
    if (length <= 0)
        return length == 0 ? fail(error, "has no comment")
                           : fail_hdf5(error, "cannot read its comment");
    char *const text = allocate((size_t)length + 1, 1, error);
    const bool loaded = text &&
                        (H5Oget_comment(object, text, (size_t)length + 1) >= 0 ||
                         fail_hdf5(error, "cannot read its comment")) &&
                        attribute_from_text(COMMENT_AS_ATTRIBUTE, text, attribute, error);
    free(text);
    return loaded;
}

static bool load(hid_t object, struct attribute *attribute, struct error *error)
{
    H5A_info_t info;
    SCOPED hid_t id = H5Aopen(object, attribute->name, H5P_DEFAULT);
    if (id < 0 || H5Aget_info(id, &info) < 0 || (attribute->type = H5Aget_type(id)) < 0)
        return fail_hdf5(error, "cannot open it");
    attribute->name_encoding = info.cset;
    SCOPED hid_t space = H5Aget_space(id);
    if (!shape_read(space, &attribute->shape, error) ||
        !element_describe(attribute->type, &attribute->element, error))
        return false;
    if (attribute->shape.count > MAX_ATTRIBUTE_BYTES / attribute->element.size)
        return fail_as(ERROR_PAST_LIMIT, error, "it claims more than %u MiB",
                       MAX_ATTRIBUTE_BYTES >> 20);
    attribute->values = allocate(attribute->shape.count, attribute->element.size, error);
    if (!attribute->values)
        return false;
    return attribute->shape.count == 0 || H5Aread(id, attribute->type, attribute->values) >= 0 ||
           fail_hdf5(error, "cannot read it");
}

bool attribute_load(hid_t object, const char *name, struct attribute *attribute,
                    struct error *error)
{
    *attribute = (struct attribute){.name = name};
    if (is_comment(name))
        return load_comment(object, attribute, error);
    return load(object, attribute, error) || fail_within(error, "attribute '%s'", name);
}

bool attribute_from_text(const char *name, const char *text, struct attribute *attribute,
                         struct error *error)
{
    *attribute = (struct attribute){.name = name, .type = H5Tcopy(H5T_C_S1), .shape.count = 1};
    if (H5Tset_size(attribute->type, strlen(text) + 1) < 0)
        return fail_hdf5(error, "attribute '%s'", name);
    attribute->values = copy_text(text, error);
    return attribute->values && element_describe(attribute->type, &attribute->element, error);
}

bool attribute_from_integer(const char *name, int64_t number, struct attribute *attribute,
                            struct error *error)
{
    *attribute =
        (struct attribute){.name = name, .type = H5Tcopy(H5T_NATIVE_INT64), .shape.count = 1};
    if (!(attribute->values = allocate(1, sizeof number, error)))
        return false;
    memcpy(attribute->values, &number, sizeof number);
    return element_describe(attribute->type, &attribute->element, error);
}

void attribute_free(struct attribute *attribute)
{
    if (attribute->values)
        element_release_values(&attribute->element, attribute->values, attribute->shape.count);
    free(attribute->values);
    element_free(&attribute->element);
    handle_close(&attribute->type);
}

bool attribute_store(hid_t object, const struct attribute *attribute, hid_t type,
                     struct error *error)
{
    if (is_comment(attribute->name))
        return H5Oset_comment(object, attribute->values) >= 0 ||
               fail_hdf5(error, "cannot write its comment");
    SCOPED hid_t space = shape_create_space(&attribute->shape);
    SCOPED hid_t creation = H5P_DEFAULT;
    if (attribute->name_encoding != H5T_CSET_ASCII) {
        creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
        H5Pset_char_encoding(creation, attribute->name_encoding);
    }
    SCOPED hid_t id = H5Acreate2(object, attribute->name, type, space, creation, H5P_DEFAULT);
    if (id < 0 ||
        (attribute->shape.count > 0 && H5Awrite(id, attribute->type, attribute->values) < 0))
        return fail_hdf5(error, "cannot write attribute '%s'", attribute->name);
    return true;
}

bool attribute_is_text(const struct attribute *attribute)
{
    return H5Tis_variable_str(attribute->type) > 0;
}

size_t attribute_header_bytes(const struct attribute *attribute)
{
    enum {
        MESSAGE_BYTES = 14,
        SPACE_BYTES = 4,
        BYTES_PER_DIMENSION = 16,
        STRING_TYPE_BYTES = 8,
        NUMBER_TYPE_BYTES = 12,
    };
    const bool is_string = H5Tget_class(attribute->type) == H5T_STRING;
    return MESSAGE_BYTES + strlen(attribute->name) + SPACE_BYTES +
           BYTES_PER_DIMENSION * (size_t)attribute->shape.rank +
           (is_string ? STRING_TYPE_BYTES : NUMBER_TYPE_BYTES) +
           attribute->shape.count * attribute->element.size;
}

struct visit {
    attribute_visitor *visit;
    void *context;
    struct error *error;
};

/* A positive result stops the iteration without adding to HDF5's error stack. */
static herr_t visit_one(hid_t object, const char *name, const H5A_info_t *info, void *user)
{
    (void)info;
    const struct visit *const visit = user;
    struct attribute attribute;
    const bool visited = attribute_load(object, name, &attribute, visit->error) &&
                         visit->visit(visit->context, &attribute, visit->error);
    attribute_free(&attribute);
    return visited ? 0 : 1;
}

bool attributes_visit(hid_t object, H5_index_t index, attribute_visitor *visit, void *context,
                      struct error *error)
{
    struct visit state = {visit, context, error};
    herr_t result = H5Aiterate2(object, index, H5_ITER_INC, NULL, visit_one, &state);
    if (result == 0 && attribute_exists(object, COMMENT_AS_ATTRIBUTE) != 0)
        result = visit_one(object, COMMENT_AS_ATTRIBUTE, NULL, &state);
    return result < 0 ? fail_hdf5(error, "cannot list its attributes") : result == 0;
}

/* Leaves `attribute` negative if there is none of that name. */
static bool open_single(hid_t object, const char *name, hid_t *attribute, struct error *error)
{
    *attribute = H5I_INVALID_HID;
    const htri_t exists = H5Aexists(object, name);
    if (exists == 0)
        return true;
    if (exists < 0 || (*attribute = H5Aopen(object, name, H5P_DEFAULT)) < 0)
        return fail_hdf5(error, "cannot open the attribute '%s'", name);
    const hid_t space = H5Aget_space(*attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    if (count == 1)
        return true;
    H5Aclose(*attribute);
    return fail(error, "the attribute '%s' is not a single value", name);
}

bool attribute_read_integer(hid_t object, const char *name, int64_t *value, struct error *error)
{
    *value = -1;
    hid_t attribute = H5I_INVALID_HID;
    if (!open_single(object, name, &attribute, error))
        return false;
    if (attribute < 0)
        return true;
    const bool read = H5Aread(attribute, H5T_NATIVE_INT64, value) >= 0 ||
                      fail_hdf5(error, "cannot read the attribute '%s'", name);
    H5Aclose(attribute);
    return read;
}

static bool read_string(hid_t attribute, hid_t type, char **text, struct error *error)
{
    if (H5Tget_class(type) != H5T_STRING)
        return fail(error, "not text");
    if (H5Tis_variable_str(type) > 0) {
        char *held = NULL;
        if (H5Aread(attribute, type, &held) < 0)
            return fail_hdf5(error, "cannot read it");
        *text = copy_text(held ? held : "", error);
        H5free_memory(held);
        return *text;
    }
    /* A string may fill its type with no terminator, and a conversion would cut its last letter. */
    *text = allocate(H5Tget_size(type) + 1, 1, error);
    return *text && (H5Aread(attribute, type, *text) >= 0 || fail_hdf5(error, "cannot read it"));
}

bool attribute_read_text(hid_t object, const char *name, char **text, struct error *error)
{
    *text = NULL;
    hid_t attribute = H5I_INVALID_HID;
    if (!open_single(object, name, &attribute, error))
        return false;
    if (attribute < 0)
        return true;
    const hid_t type = H5Aget_type(attribute);
    const bool read = read_string(attribute, type, text, error);
    H5Tclose(type);
    H5Aclose(attribute);
    if (read)
        return true;
    free(*text);
    *text = NULL;
    return fail_within(error, "the attribute '%s'", name);
}
