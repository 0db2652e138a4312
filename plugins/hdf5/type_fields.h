/*
 * Turns an HDF5 datatype and chunk shape into the codec's terms.
 *
 * A chunk holds elements as the file lays them out, and set_local gets the type in that layout. But
 * HDF5 returns each member and base type as laid out in memory, where a variable-length value or a
 * reference has another size, and moves all that follows it. So only the outermost compound's
 * offsets are sure, and a member that holds such a value is opaque as a whole.
 */
#ifndef PLUGINS_HDF5_TYPE_FIELDS_H
#define PLUGINS_HDF5_TYPE_FIELDS_H

#include "plugins/hdf5/host.h"

struct prof_field_list {
    struct prof_field *fields; /* From the host's allocator; the caller frees it. */
    uint32_t count;
    uint32_t capacity;
};

/* Whether the type has the same layout in memory as in a file. False where that is not certain. */
bool prof_has_fixed_layout(const struct prof_host *host, hid_t type);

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
