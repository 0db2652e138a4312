/*
 * The entry points of the plugin, which HDF5 finds on HDF5_PLUGIN_PATH. Each callback first
 * finds the libhdf5 that called it, and then does what libh5prof's does.
 */
#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/system.h"

#include <H5PLextern.h>

static herr_t set_local(hid_t dcpl, hid_t type, hid_t space)
{
    struct prof_host host;
    if (!prof_find_host(__builtin_return_address(0), PROF_HOST_WHOLE, &host))
        return -1;
    (void)space;
    return prof_set_local(&host, dcpl, type);
}

static size_t filter(unsigned flags, size_t value_count, const unsigned *values, size_t size,
                     size_t *capacity, void **buffer)
{
    struct prof_host host;
    const enum prof_host_need need = flags & H5Z_FLAG_REVERSE ? PROF_HOST_MEMORY : PROF_HOST_WHOLE;
    if (!prof_find_host(__builtin_return_address(0), need, &host))
        return 0;
    return prof_filter(&host, flags, value_count, values, size, capacity, buffer);
}

PROF_ENTRY_POINT H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

PROF_ENTRY_POINT const void *H5PLget_plugin_info(void)
{
    static const H5Z_class2_t filter_class = PROF_FILTER_CLASS(set_local, filter);
    return &filter_class;
}
