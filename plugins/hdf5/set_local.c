/*
 * The set_local callback. The filter is never told a dataset's type, chunk shape or fill value, so
 * this records them in cd_values when the dataset is created. It keeps the user's three values and
 * writes the rest anew, since the creation list may come from another dataset.
 */
#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/fill_value.h"
#include "plugins/hdf5/parameters.h"
#include "plugins/hdf5/type_fields.h"

/* Our place in the pipeline. */
struct stage {
    unsigned flags;
    unsigned values[PROF_MAX_VALUES];
    size_t value_count;
    unsigned shuffles_before;
    unsigned others_before;
    bool repeated;
    bool has_compressor_beside; /* Another filter, whose output varies in size. */
};

static bool find_stage(const struct prof_host *host, hid_t dcpl, struct stage *ours)
{
    bool found = false;
    const int count = host->H5Pget_nfilters(dcpl);
    for (int i = 0; i < count; i++) {
        struct stage stage = *ours;
        stage.value_count = PROF_USER_VALUES;
        const H5Z_filter_t id = host->H5Pget_filter2(
            dcpl, (unsigned)i, &stage.flags, &stage.value_count, stage.values, 0, NULL, NULL);
        if (id < 0)
            return false;
        const bool has_fixed_size = id == H5Z_FILTER_SHUFFLE || id == H5Z_FILTER_FLETCHER32;
        ours->has_compressor_beside |= id != H5PROF_FILTER_ID && !has_fixed_size;
        if (found) {
            ours->repeated |= id == H5PROF_FILTER_ID;
        } else if (id == H5PROF_FILTER_ID) {
            *ours = stage;
            found = true;
        } else if (id == H5Z_FILTER_SHUFFLE) {
            ours->shuffles_before++;
        } else {
            ours->others_before++;
        }
    }
    return found;
}

static bool has_floats(const struct prof_field_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->fields[i].kind == PROF_FIELD_FLOAT)
            return true;
    return false;
}

static enum prof_status describe(const struct prof_host *host, hid_t dcpl, hid_t type,
                                 struct prof_dataset *dataset, struct stage *stage)
{
    struct prof_field_list list;
    enum prof_status status = prof_list_fields(host, type, &list);
    if (status != PROF_OK)
        return status;
    dataset->layout.fields = list.fields;
    dataset->layout.field_count = list.count;
    dataset->element_size = (uint32_t)host->H5Tget_size(type);

    hsize_t dims[H5S_MAX_RANK];
    const int rank = host->H5Pget_chunk(dcpl, H5S_MAX_RANK, dims);
    status = prof_set_shape(&dataset->layout, dataset->element_size, rank, dims);
    uint8_t *fill = NULL;
    /* With an unknown fill value, no float is sure to be data. */
    if (status == PROF_OK && dataset->takes_loss && has_floats(&list))
        dataset->takes_loss = prof_read_fill_value(host, dcpl, type, &fill);
    if (status == PROF_OK) {
        dataset->fill = fill;
        dataset->chunk_size = stage->others_before ? 0 : dataset->element_size;
        for (int i = 0; i < rank; i++)
            dataset->chunk_size *= (uint32_t)dims[i];
        stage->value_count = prof_write_dataset(dataset, stage->values);
    }
    if (fill)
        host->H5free_memory(fill);
    host->H5free_memory(list.fields);
    return status;
}

herr_t prof_set_local(const struct prof_host *host, hid_t dcpl, hid_t type)
{
    if (host->H5Pexist(dcpl, PROF_DESCRIBED_PROPERTY) > 0)
        return 0;
    struct stage stage = {0};
    struct prof_request request;
    if (!find_stage(host, dcpl, &stage))
        return -1;
    /* HDF5 lets us change only the first, and the second would keep another dataset's values. */
    if (stage.repeated) {
        prof_host_report(host, "the filter is in the pipeline twice");
        return -1;
    }
    if (!prof_read_request(stage.value_count, stage.values, &request)) {
        prof_host_report(host, PROF_BAD_REQUEST);
        return -1;
    }
    struct prof_dataset dataset = {.layout = {.shuffled = stage.shuffles_before > 0},
                                   .takes_loss = request.mode != H5PROF_LOSSLESS};
    const enum prof_status status = describe(host, dcpl, type, &dataset, &stage);
    if (status != PROF_OK) {
        prof_host_report(host, prof_status_text(status));
        return -1;
    }
    /*
     * HDF5 skips an optional filter in a process that has not loaded it, and either of two wrong
     * values could follow. A lossy filter would keep this description in a reused creation list,
     * and round another type as floats. Beside another compressor, a chunk that skipped us could
     * have the size of one that did not, and HDF5 would then keep its old filter mask.
     */
    if (dataset.takes_loss || stage.has_compressor_beside)
        stage.flags &= ~(unsigned)H5Z_FLAG_OPTIONAL;
    return host->H5Pmodify_filter(dcpl, H5PROF_FILTER_ID, stage.flags, stage.value_count,
                                  stage.values);
}
