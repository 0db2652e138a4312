/*
 * Reading and writing attributes. An attribute is small and is always read whole, so `struct
 * attribute` holds one of any type and shape in memory, to be copied or compared. For the common
 * case of one number or one text there are two short cuts. Errors name the attribute.
 */
#ifndef H5TOOLS_HDF5_ATTRIBUTE_H
#define H5TOOLS_HDF5_ATTRIBUTE_H

#include "h5tools/hdf5/element.h"
#include "h5tools/hdf5/shape.h"

/* Text on a dataset whose floats were stored within bounds. */
#define TOLERANCE_ATTRIBUTE "Tolerance"

/*
 * An object's comment (H5Oset_comment) is treated as a text attribute with this name, which no real
 * attribute can have. So any code that copies or compares attributes does the same for comments.
 */
#define COMMENT_AS_ATTRIBUTE ""

/* For messages: "the attribute 'NAME'", or "the comment". */
struct attribute_label {
    char text[512];
};
struct attribute_label attribute_label(const char *name);

/* As H5Aexists. */
htri_t attribute_exists(hid_t object, const char *name);
/* -1 if the object has no such attribute. */
bool attribute_read_integer(hid_t object, const char *name, int64_t *value, struct error *error);
/* NULL if the object has no such attribute. The caller frees the text. */
bool attribute_read_text(hid_t object, const char *name, char **text, struct error *error);

struct attribute {
    const char *name; /* Not owned. */
    H5T_cset_t name_encoding;
    hid_t type;
    struct element element;
    struct shape shape;
    void *values;
};

/* These three need attribute_free() even after a failure. */
bool attribute_load(hid_t object, const char *name, struct attribute *attribute,
                    struct error *error);
bool attribute_from_text(const char *name, const char *text, struct attribute *attribute,
                         struct error *error);
bool attribute_from_integer(const char *name, int64_t number, struct attribute *attribute,
                            struct error *error);
void attribute_free(struct attribute *attribute);

/* `type` is the attribute's own, or its committed counterpart in the object's file. */
bool attribute_store(hid_t object, const struct attribute *attribute, hid_t type,
                     struct error *error);
/* Its values are an array of `char *`, as scripts tend to write. */
bool attribute_is_text(const struct attribute *attribute);
/* Roughly how many bytes the attribute adds to an object's header. */
size_t attribute_header_bytes(const struct attribute *attribute);

typedef bool attribute_visitor(void *context, struct attribute *attribute, struct error *error);

/* Loads each in turn, in the order of `index`, and then the comment. */
bool attributes_visit(hid_t object, H5_index_t index, attribute_visitor *visit, void *context,
                      struct error *error);

#endif
