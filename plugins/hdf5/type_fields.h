/* Turns an HDF5 datatype and chunk shape into the codec's terms. */
#ifndef PLUGINS_HDF5_TYPE_FIELDS_H
#define PLUGINS_HDF5_TYPE_FIELDS_H

#include "plugins/hdf5/host.h"

struct prof_field_list {
    struct prof_field *fields; /* From the host's allocator; the caller frees it. */
    uint32_t count;
    uint32_t capacity;
};

/*
 * Lists one field per member, or per array of numbers, in the order of their offsets. Padding and
 * whatever is not a plain number become unsigned words. On failure there is nothing to free.
 */
enum prof_status prof_list_fields(const struct prof_host *host, hid_t type,
                                  struct prof_field_list *list);

/* Sets rank and dims from a chunk's, dropping dimensions of 1 and folding those past the fourth. */
enum prof_status prof_set_shape(struct prof_layout *layout, size_t element_size, int rank,
                                const hsize_t *dims);

#endif
