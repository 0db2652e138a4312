/*
 * libh5prof's public functions, for programs that link HDF5 themselves. They bind the callbacks to
 * that HDF5, register them, and put a mode on a creation list or read it back.
 */
#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/parameters.h"

#define ADDRESS(name) &(name),

const struct prof_host prof_linked_host = {PROF_HOST_FUNCTIONS(ADDRESS)
                                               PROF_HOST_VARIABLES(ADDRESS)};

static herr_t set_local(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    return prof_set_local(&prof_linked_host, dcpl, type);
}

static size_t filter(unsigned flags, size_t value_count, const unsigned *values, size_t size,
                     size_t *capacity, void **buffer)
{
    return prof_filter(&prof_linked_host, flags, value_count, values, size, capacity, buffer);
}

herr_t h5prof_register(void)
{
    static const H5Z_class2_t filter_class = PROF_FILTER_CLASS(set_local, filter);
    return H5Zregister(&filter_class);
}

/* Positive if the list has the filter. Asking by id would raise an error where it does not. */
static htri_t find_filter(hid_t dcpl, size_t *count, unsigned values[PROF_USER_VALUES])
{
    const int filters = H5Pget_nfilters(dcpl);
    for (int i = 0; i < filters; i++) {
        *count = PROF_USER_VALUES;
        const H5Z_filter_t id =
            H5Pget_filter2(dcpl, (unsigned)i, NULL, count, values, 0, NULL, NULL);
        if (id < 0 || id == H5PROF_FILTER_ID)
            return id < 0 ? -1 : 1;
    }
    *count = 0;
    return filters < 0 ? -1 : 0;
}

static herr_t put_filter(hid_t dcpl, const unsigned values[PROF_USER_VALUES])
{
    size_t old_count;
    unsigned old_values[PROF_USER_VALUES];
    const htri_t present = h5prof_register() < 0 ? -1 : find_filter(dcpl, &old_count, old_values);
    if (present < 0)
        return -1;
    return (present ? H5Pmodify_filter : H5Pset_filter)(dcpl, H5PROF_FILTER_ID, H5Z_FLAG_MANDATORY,
                                                        PROF_USER_VALUES, values);
}

herr_t h5prof_set_lossless(hid_t dcpl)
{
    return put_filter(dcpl, (const unsigned[PROF_USER_VALUES]){H5PROF_LOSSLESS});
}

herr_t h5prof_set_fast(hid_t dcpl)
{
    return put_filter(dcpl, (const unsigned[PROF_USER_VALUES]){H5PROF_LOSSLESS, PROF_FAST_VALUE});
}

herr_t h5prof_set_tolerance(hid_t dcpl, enum h5prof_mode mode, double tolerance)
{
    unsigned values[PROF_USER_VALUES];
    if (prof_write_request((struct prof_request){mode, tolerance}, values))
        return put_filter(dcpl, values);
    if (H5open() >= 0)
        prof_host_report(&prof_linked_host,
                         "the mode must be H5PROF_GRID or H5PROF_ZFP, and the tolerance between "
                         "1e-300 and 4e9");
    return -1;
}

herr_t h5prof_get_tolerance(hid_t dcpl, enum h5prof_mode *mode, double *tolerance)
{
    size_t count;
    unsigned values[PROF_USER_VALUES];
    struct prof_request request;
    if (find_filter(dcpl, &count, values) < 0)
        return -1;
    if (!prof_read_request(count, values, &request)) {
        prof_host_report(&prof_linked_host, PROF_BAD_REQUEST);
        return -1;
    }
    *mode = request.mode;
    *tolerance = request.bound;
    return 0;
}
