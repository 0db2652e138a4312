#include "h5tools/hdf5/markers.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/parse.h"
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/values.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum meaning {
    MEANS_MISSING,
    MEANS_MINIMUM,
    MEANS_MAXIMUM,
    MEANS_RANGE, /* A minimum, then a maximum. */
};

static const struct {
    const char *name;
    enum meaning meaning;
} conventions[] = {
    {"_FillValue", MEANS_MISSING}, {"missing_value", MEANS_MISSING}, {"valid_min", MEANS_MINIMUM},
    {"valid_max", MEANS_MAXIMUM},  {"valid_range", MEANS_RANGE},
};

static bool has_bound(const struct leaf *leaf)
{
    return leaf->past_bound > 0 || leaf->new_bound > 0;
}

/* What an attribute's number at `index` means. */
static enum meaning meaning_at(enum meaning meaning, size_t index)
{
    if (meaning != MEANS_RANGE)
        return meaning;
    return index == 0 ? MEANS_MINIMUM : MEANS_MAXIMUM;
}

static bool add_exactly(struct markers *markers, enum meaning meaning, double value,
                        struct error *error)
{
    if (!isfinite(value))
        return true;
    if (meaning == MEANS_MINIMUM) {
        markers->minimum = markers->has_minimum ? fmax(markers->minimum, value) : value;
        markers->has_minimum = true;
    } else if (meaning == MEANS_MAXIMUM) {
        markers->maximum = markers->has_maximum ? fmin(markers->maximum, value) : value;
        markers->has_maximum = true;
    }
    return (meaning != MEANS_MISSING || array_push(&markers->missing, value, error)) &&
           array_push(&markers->all, value, error);
}

/* The double that a float was most likely typed as: -999.9 for -999.900024. */
static double as_typed(float value)
{
    char text[32];
    for (int digits = 1; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value)
            break;
    }
    return strtod(text, NULL);
}

/* An attribute's type may be wider or narrower than that of the values that it describes. */
static bool add_in_leaf_type(struct leaf *leaf, enum meaning meaning, double value, bool was_narrow,
                             struct error *error)
{
    if (leaf->size == sizeof(float))
        return add_exactly(&leaf->markers, meaning, (double)(float)value, error);
    return add_exactly(&leaf->markers, meaning, value, error) &&
           (!was_narrow || add_exactly(&leaf->markers, meaning, as_typed((float)value), error));
}

/* Adds the floats of the leaf `from` in `values`, which is element `index` of its array. */
static bool add_floats(struct leaf *leaf, enum meaning meaning, const struct leaf *from,
                       const uint8_t *values, size_t index, struct error *error)
{
    for (size_t k = 0; k < from->count; k++)
        if (!add_in_leaf_type(leaf, meaning_at(meaning, index * from->count + k),
                              values_float_at(from, values + from->offset + k * from->size),
                              from->size == sizeof(float), error))
            return false;
    return true;
}

static bool add_fill_value(hid_t dataset, struct element *element, struct error *error)
{
    H5D_fill_value_t state;
    SCOPED hid_t creation = H5Dget_create_plist(dataset);
    SCOPED hid_t type = H5Dget_type(dataset);
    if (creation < 0 || type < 0 || H5Pfill_value_defined(creation, &state) < 0)
        return fail_hdf5(error, "cannot read its fill value");
    /*
     * HDF5's default fill value of zero was nobody's choice, so it does not mark a value as
     * missing.
     */
    if (state != H5D_FILL_VALUE_USER_DEFINED)
        return true;
    uint8_t *const fill = allocate(1, element->size, error);
    if (!fill)
        return false;
    bool added = H5Pget_fill_value(creation, type, fill) >= 0 ||
                 fail_hdf5(error, "cannot read its fill value");
    for (size_t i = 0; added && i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        added = !has_bound(leaf) || add_floats(leaf, MEANS_MISSING, leaf, fill, 0, error);
    }
    element_release_values(element, fill, 1);
    free(fill);
    return added;
}

/* A member of a compound attribute applies to the field of its name, and a bare number to all. */
static bool add_float_attribute(const struct attribute *attribute, enum meaning meaning,
                                struct leaf *leaf, struct error *error)
{
    const struct element *const element = &attribute->element;
    for (size_t l = 0; l < element->leaves.count; l++) {
        const struct leaf *const from = &element->leaves.items[l];
        if (from->kind != LEAF_FLOAT || (*from->name && strcmp(from->name, leaf->name) != 0))
            continue;
        for (size_t i = 0; i < attribute->shape.count; i++)
            if (!add_floats(leaf, meaning, from,
                            (const uint8_t *)attribute->values + i * element->size, i, error))
                return false;
    }
    return true;
}

/* Integers, and floats other than IEEE's two. */
static bool add_converted_attribute(const struct attribute *attribute, enum meaning meaning,
                                    struct leaf *leaf, struct error *error)
{
    const size_t count = attribute->shape.count, size = attribute->element.size;
    double *const numbers = allocate(count, size > sizeof *numbers ? size : sizeof *numbers, error);
    if (!numbers)
        return false;
    memcpy(numbers, attribute->values, count * size);
    bool added =
        H5Tconvert(attribute->type, H5T_NATIVE_DOUBLE, count, numbers, NULL, H5P_DEFAULT) >= 0 ||
        fail_hdf5(error, "attribute '%s'", attribute->name);
    for (size_t i = 0; added && i < count; i++)
        added = add_in_leaf_type(leaf, meaning_at(meaning, i), numbers[i], false, error);
    free(numbers);
    return added;
}

/* Some programs write the number as text. Other text marks no float. */
static bool add_text_attribute(const struct attribute *attribute, enum meaning meaning,
                               struct leaf *leaf, struct error *error)
{
    const size_t size = attribute->element.size;
    bool added = true;
    for (size_t i = 0; added && i < attribute->shape.count; i++) {
        const char *const pointed =
            attribute_is_text(attribute) ? ((char **)attribute->values)[i] : NULL;
        char *const text =
            attribute_is_text(attribute)
                ? copy_text(pointed ? pointed : "", error)
                : format_text(error, "%.*s", (int)size, (char *)attribute->values + i * size);
        struct error ignored;
        double number;
        added = text && (!parse_number(trim_space(text), &number, &ignored) ||
                         add_in_leaf_type(leaf, meaning_at(meaning, i), number, false, error));
        free(text);
    }
    return added;
}

static bool add_to_leaf(const struct attribute *attribute, enum meaning meaning, struct leaf *leaf,
                        struct error *error)
{
    const H5T_class_t class = H5Tget_class(attribute->type);
    if (class == H5T_STRING)
        return add_text_attribute(attribute, meaning, leaf, error);
    if (class == H5T_INTEGER ||
        (class == H5T_FLOAT && attribute->element.leaves.items[0].kind != LEAF_FLOAT))
        return add_converted_attribute(attribute, meaning, leaf, error);
    return add_float_attribute(attribute, meaning, leaf, error);
}

static bool add_attribute(hid_t dataset, const char *name, enum meaning meaning,
                          struct element *element, struct error *error)
{
    const htri_t exists = H5Aexists(dataset, name);
    if (exists <= 0)
        return exists == 0 || fail_hdf5(error, "cannot list its attributes");
    struct attribute attribute;
    bool added = attribute_load(dataset, name, &attribute, error);
    for (size_t i = 0; added && i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        added = !has_bound(leaf) || add_to_leaf(&attribute, meaning, leaf, error);
    }
    attribute_free(&attribute);
    return added;
}

static int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void sort(marker_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_numbers);
}

bool markers_load(hid_t dataset, struct element *element, struct error *error)
{
    for (size_t i = 0; i < element->leaves.count; i++)
        markers_free(&element->leaves.items[i].markers);
    if (dataset < 0)
        return true;
    if (!add_fill_value(dataset, element, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if (!add_attribute(dataset, conventions[i].name, conventions[i].meaning, element, error))
            return false;
    for (size_t i = 0; i < element->leaves.count; i++) {
        sort(&element->leaves.items[i].markers.missing);
        sort(&element->leaves.items[i].markers.all);
    }
    return true;
}

void markers_free(struct markers *markers)
{
    array_free(&markers->missing);
    array_free(&markers->all);
    *markers = (struct markers){0};
}

static bool is_missing_value(const struct markers *markers, double value)
{
    return markers->missing.count > 0 && !isnan(value) &&
           bsearch(&value, markers->missing.items, markers->missing.count, sizeof value,
                   compare_numbers);
}

static bool is_in_range(const struct markers *markers, double value)
{
    return !(markers->has_minimum && value < markers->minimum) &&
           !(markers->has_maximum && value > markers->maximum);
}

bool markers_tell_apart(const struct markers *markers, double a, double b)
{
    return is_missing_value(markers, a) || is_missing_value(markers, b) ||
           is_in_range(markers, a) != is_in_range(markers, b);
}
