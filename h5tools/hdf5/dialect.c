#include "h5tools/hdf5/dialect.h"

#include "h5tools/hdf5/attribute.h"

#include <string.h>

static enum dialect dialect_of_class(hid_t dataset, const char *class_name)
{
    static const struct {
        const char *name;
        enum dialect dialect;
    } classes[] = {
        {"CARRAY", DIALECT_PYTABLES},           {"EARRAY", DIALECT_PYTABLES},
        {"VLARRAY", DIALECT_PYTABLES},          {"INDEXARRAY", DIALECT_PYTABLES_INDEX},
        {"CACHEARRAY", DIALECT_PYTABLES_INDEX}, {"LASTROWARRAY", DIALECT_PYTABLES_INDEX},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(class_name, classes[i].name) == 0)
            return classes[i].dialect;
    /* HDF5's own table library writes the same class, but no count of rows. */
    return strcmp(class_name, "TABLE") == 0 && H5Aexists(dataset, "NROWS") > 0 ? DIALECT_PYTABLES
                                                                               : DIALECT_NONE;
}

enum dialect dialect_of(hid_t dataset)
{
    /* Older releases of netCDF leave out one or another of these. */
    if (H5Aexists(dataset, "_Netcdf4Coordinates") > 0 || H5Aexists(dataset, "_Netcdf4Dimid") > 0 ||
        (H5Aexists(dataset, "DIMENSION_LIST") > 0 &&
         H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0))
        return DIALECT_NETCDF;
    struct error ignored;
    char *class_name = NULL;
    if (!attribute_read_text(dataset, "CLASS", &class_name, &ignored) || !class_name)
        return DIALECT_NONE;
    const enum dialect dialect = dialect_of_class(dataset, class_name);
    free(class_name);
    return dialect;
}

/* The index of /run/table's field position.x is the group /run/_i_table/position/x. */
bool dialect_has_index(hid_t file, const char *path, const char *field, bool *has_index,
                       struct error *error)
{
    const char *const table = basename(path);
    char *const index = format_text(error, "%.*s_i_%s/%s", (int)(table - path), path, table, field);
    if (!index)
        return false;
    *has_index = *field && H5Lexists(file, index, H5P_DEFAULT) > 0;
    for (char *c = index + strlen(index) - strlen(field); *c; c++)
        if (*c == '.')
            *c = '/';
    *has_index |= *field && H5Lexists(file, index, H5P_DEFAULT) > 0;
    free(index);
    return true;
}
