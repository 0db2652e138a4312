#include "h5tools/hdf5/mapping.h"

#include "h5tools/hdf5/handles.h"

#include <limits.h>
#include <string.h>

bool same_region(hid_t a, hid_t b)
{
    hsize_t a_bounds[2][H5S_MAX_RANK] = {0}, b_bounds[2][H5S_MAX_RANK] = {0};
    const hssize_t count = H5Sget_select_npoints(a);
    return count == H5Sget_select_npoints(b) &&
           (count == 0 || (H5Sget_select_bounds(a, a_bounds[0], a_bounds[1]) >= 0 &&
                           H5Sget_select_bounds(b, b_bounds[0], b_bounds[1]) >= 0 &&
                           memcmp(a_bounds, b_bounds, sizeof a_bounds) == 0));
}

/* Closes both spaces. */
static bool same_selection(hid_t first, hid_t second)
{
    SCOPED hid_t a = first;
    SCOPED hid_t b = second;
    if (H5Sget_select_type(a) != H5Sget_select_type(b))
        return false;
    if (H5Sget_select_type(a) != H5S_SEL_HYPERSLABS)
        return a >= 0;
    if (H5Sis_regular_hyperslab(a) <= 0 || H5Sis_regular_hyperslab(b) <= 0)
        return same_region(a, b);
    hsize_t x[4][H5S_MAX_RANK] = {0}, y[4][H5S_MAX_RANK] = {0};
    return H5Sget_regular_hyperslab(a, x[0], x[1], x[2], x[3]) >= 0 &&
           H5Sget_regular_hyperslab(b, y[0], y[1], y[2], y[3]) >= 0 && memcmp(x, y, sizeof x) == 0;
}

typedef ssize_t name_getter(hid_t creation, size_t index, char *name, size_t size);

static bool same_name(name_getter *get, hid_t a, hid_t b, size_t index)
{
    char x[PATH_MAX] = "", y[PATH_MAX] = "";
    return get(a, index, x, sizeof x - 1) >= 0 && get(b, index, y, sizeof y - 1) >= 0 &&
           strcmp(x, y) == 0;
}

/* These two take creation lists. */
static bool same_virtual_sources(hid_t a, hid_t b)
{
    size_t count = 0, other_count = 0;
    bool same = H5Pget_virtual_count(a, &count) >= 0 &&
                H5Pget_virtual_count(b, &other_count) >= 0 && count == other_count;
    for (size_t i = 0; same && i < count; i++)
        same = same_name(H5Pget_virtual_filename, a, b, i) &&
               same_name(H5Pget_virtual_dsetname, a, b, i) &&
               same_selection(H5Pget_virtual_vspace(a, i), H5Pget_virtual_vspace(b, i)) &&
               same_selection(H5Pget_virtual_srcspace(a, i), H5Pget_virtual_srcspace(b, i));
    return same;
}

static bool same_external_files(hid_t a, hid_t b)
{
    const int count = H5Pget_external_count(a);
    bool same = count == H5Pget_external_count(b);
    for (int i = 0; same && i < count; i++) {
        char x[PATH_MAX] = "", y[PATH_MAX] = "";
        off_t offsets[2];
        hsize_t sizes[2];
        same = H5Pget_external(a, (unsigned)i, sizeof x - 1, x, &offsets[0], &sizes[0]) >= 0 &&
               H5Pget_external(b, (unsigned)i, sizeof y - 1, y, &offsets[1], &sizes[1]) >= 0 &&
               strcmp(x, y) == 0 && offsets[0] == offsets[1] && sizes[0] == sizes[1];
    }
    return same;
}

bool same_mapping(hid_t a, hid_t b)
{
    const bool is_virtual = H5Pget_layout(a) == H5D_VIRTUAL || H5Pget_layout(b) == H5D_VIRTUAL;
    return is_virtual ? same_virtual_sources(a, b) : same_external_files(a, b);
}
