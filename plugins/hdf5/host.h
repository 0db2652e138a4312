/*
 * The part of libhdf5 that the filter uses, as a table. The plugin fills it from whichever libhdf5
 * called it, and libh5prof from the one that it is linked with.
 */
#ifndef PLUGINS_HDF5_HOST_H
#define PLUGINS_HDF5_HOST_H

#include "filter/codec.h"

#include <hdf5.h>

#define PROF_HOST_FUNCTIONS(X) \
    X(H5allocate_memory)       \
    X(H5free_memory)           \
    X(H5Epush2)                \
    X(H5Pexist)                \
    X(H5Pfill_value_defined)   \
    X(H5Pget_chunk)            \
    X(H5Pget_fill_value)       \
    X(H5Pget_filter2)          \
    X(H5Pget_nfilters)         \
    X(H5Pmodify_filter)        \
    X(H5Tclose)                \
    X(H5Tcreate)               \
    X(H5Tget_class)            \
    X(H5Tget_ebias)            \
    X(H5Tget_fields)           \
    X(H5Tget_member_name)      \
    X(H5Tget_member_offset)    \
    X(H5Tget_member_type)      \
    X(H5Tget_nmembers)         \
    X(H5Tget_order)            \
    X(H5Tget_sign)             \
    X(H5Tget_size)             \
    X(H5Tget_super)            \
    X(H5Tinsert)               \
    X(H5Tis_variable_str)

#define PROF_HOST_VARIABLES(X) X(H5E_ERR_CLS_g) X(H5E_PLINE_g) X(H5E_CANTFILTER_g)

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name. */
#define PROF_HOST_FUNCTION(name) __typeof__(name) *name;
#define PROF_HOST_VARIABLE(name) const hid_t *name;
/* NOLINTEND(bugprone-macro-parentheses) */

struct prof_host {
    PROF_HOST_FUNCTIONS(PROF_HOST_FUNCTION)
    PROF_HOST_VARIABLES(PROF_HOST_VARIABLE)
};

/* Only in libh5prof. */
extern const struct prof_host prof_linked_host;

/* Decoding takes only H5allocate_memory and H5free_memory, so it works in a cut-down libhdf5. */
enum prof_host_need {
    PROF_HOST_MEMORY,
    PROF_HOST_WHOLE
};

/*
 * Only in the plugin: finds the libhdf5 that holds the code address `caller`. It fails if that
 * lacks something that is needed. Whatever else it lacks is NULL in the table.
 */
bool prof_find_host(const void *caller, enum prof_host_need need, struct prof_host *host);

/* H5allocate_memory and H5free_memory. `host` must outlive the result. */
struct prof_allocator prof_host_allocator(const struct prof_host *host);

/* Leaves `cause` on the host's error stack, if the host lets us reach that. */
void prof_host_report(const struct prof_host *host, const char *cause);

#endif
