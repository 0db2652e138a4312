/* Reading Slurm's attributes. Declared in layout.h. */
#include "h5tools/job/layout.h"

#include "h5tools/base/memory.h"

#include <stdio.h>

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
    /* Slurm's strings have no terminator, and a conversion would cut off their last letter. */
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

bool node_read_attributes(hid_t node, struct node_attributes *attributes, struct error *error)
{
    char *start_time = NULL;
    if (!attribute_read_integer(node, "Node Index", &attributes->index, error) ||
        !attribute_read_integer(node, "Number of Tasks", &attributes->task_count, error) ||
        !attribute_read_integer(node, "CPUs per Task", &attributes->cpus_per_task, error) ||
        !attribute_read_text(node, "Start Time", &start_time, error))
        return false;
    snprintf(attributes->start_time, sizeof attributes->start_time, "%s",
             start_time ? start_time : "");
    free(start_time);
    return true;
}
