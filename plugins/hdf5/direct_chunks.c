#include "plugins/hdf5/direct_chunks.h"

#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/type_fields.h"

struct prof_codec *prof_direct_codec_create(void)
{
    return prof_host_codec_create(&prof_linked_host);
}

enum prof_status prof_direct_layout_init(struct prof_direct_layout *direct, hid_t type, int rank,
                                         const hsize_t *chunk_dims)
{
    *direct = (struct prof_direct_layout){.layout.lossy_codecs = PROF_LOSSY_BOTH};
    struct prof_field_list list;
    enum prof_status status = prof_list_fields(&prof_linked_host, type, &list);
    if (status != PROF_OK)
        return status;
    direct->layout.fields = direct->fields = list.fields;
    direct->layout.field_count = list.count;
    status = prof_set_shape(&direct->layout, H5Tget_size(type), rank, chunk_dims);
    if (status != PROF_OK)
        prof_direct_layout_free(direct);
    return status;
}

void prof_direct_layout_allow_loss(struct prof_direct_layout *direct, size_t offset, size_t size,
                                   struct prof_direct_loss loss)
{
    size_t start = 0;
    for (uint32_t i = 0; i < direct->layout.field_count; i++) {
        struct prof_field *const field = &direct->fields[i];
        const size_t end = start + (size_t)field->count * field->width;
        if (field->kind == PROF_FIELD_FLOAT && start >= offset && end - offset <= size) {
            field->bound = loss.bound;
            field->markers = loss.markers;
            field->marker_count = loss.marker_count;
        }
        start = end;
    }
}

void prof_direct_layout_free(struct prof_direct_layout *direct)
{
    H5free_memory(direct->fields);
    *direct = (struct prof_direct_layout){0};
}

herr_t prof_direct_keep_description(hid_t dcpl)
{
    return H5Pinsert2(dcpl, PROF_DESCRIBED_PROPERTY, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}
