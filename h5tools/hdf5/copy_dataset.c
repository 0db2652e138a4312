/* Creating a dataset's copy and filling it. Declared in copier.h. */
#include "h5tools/hdf5/copier.h"

#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/lean.h"

#include <string.h>

bool copier_start_dataset(struct copier *copier, hid_t dataset, const struct object *object,
                          struct loss *loss, struct error *error)
{
    struct source *const source = &copier->source;
    if (!source_start(source, dataset, copier->in_profile, error))
        return false;
    struct element *const element = &source->described.element;
    if (!loss_plan(dataset, object->path, element, &copier->asked, loss, error))
        return false;
    if (source->shape.rank > 0 || !loss->has_new)
        return true;
    /* Only chunks can take loss, so a scalar may be named, but stays exact. */
    free(loss->record);
    return loss_plan(dataset, object->path, element, NULL, loss, error);
}

static bool is_encoded_here(const struct source *source)
{
    return source->shape.rank > 0 && element_is_plain(&source->described.element);
}

static bool carry_properties(struct source *source, hid_t creation, struct error *error)
{
    unsigned order;
    H5D_fill_value_t fill;
    SCOPED hid_t old = H5Dget_create_plist(source->dataset);
    if (H5Pget_attr_creation_order(old, &order) < 0 || H5Pfill_value_defined(old, &fill) < 0 ||
        H5Pset_attr_creation_order(creation, order) < 0)
        return fail_hdf5(error, "cannot read its properties");
    if (fill != H5D_FILL_VALUE_USER_DEFINED || source->described.element.has_references)
        return true;
    void *value;
    return source_read_fill(source, &value, error) &&
           (H5Pset_fill_value(creation, source->type, value) >= 0 ||
            fail_hdf5(error, "cannot copy its fill value"));
}

/* What has a variable length lies outside the chunks, where no filter reaches it. */
static bool create_dataset(struct copier *copier, const struct shape *chunk,
                           const struct new_link *link, hid_t *copy, struct error *error)
{
    struct source *const source = &copier->source;
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    SCOPED hid_t space = shape_create_space(&source->shape);
    if (!carry_properties(source, creation, error))
        return false;
    const enum storage_codec codec = is_encoded_here(source) ? copier->encoder.codec : STORAGE_GZIP;
    const hid_t type = copier_type_for(copier, source->own_type);
    if (lean_set_dataset(creation) < 0 ||
        (chunk->rank > 0 && (H5Pset_chunk(creation, chunk->rank, chunk->dims) < 0 ||
                             encoder_set_filters(creation, codec) < 0)) ||
        (*copy = H5Dcreate2(link->group, link->name, type, space, link->creation, creation,
                            H5P_DEFAULT)) < 0)
        return fail_hdf5(error, "cannot create it");
    return true;
}

static bool write_encoded(struct copier *copier, const struct blocks *blocks, hid_t copy,
                          struct error *error)
{
    struct encoded_chunk chunk;
    return encoder_encode(&copier->encoder, blocks->offset, &chunk, error) &&
           (H5Dwrite_chunk(copy, H5P_DEFAULT, 0, blocks->offset, chunk.size, chunk.bytes) >= 0 ||
            fail_hdf5(error, "cannot write it"));
}

static bool write_through_hdf5(struct copier *copier, const struct blocks *blocks, hid_t copy,
                               struct error *error)
{
    struct source *const source = &copier->source;
    void *values;
    if (!source_read(source, &blocks->block, blocks->offset, &values, error) ||
        !copier_translate(copier, &source->described.element, values, blocks->block.count, error))
        return false;
    struct block_spaces spaces;
    const bool written =
        (block_spaces_select(&source->shape, &blocks->block, blocks->offset, &spaces) &&
         H5Dwrite(copy, source->type, spaces.memory, spaces.file, H5P_DEFAULT, values) >= 0) ||
        fail_hdf5(error, "cannot write it");
    block_spaces_close(&spaces);
    return written;
}

static bool copy_values(struct copier *copier, struct blocks *blocks, hid_t copy,
                        struct error *error)
{
    const bool is_encoded = is_encoded_here(&copier->source);
    while (blocks_next(blocks))
        if (!(is_encoded ? write_encoded : write_through_hdf5)(copier, blocks, copy, error))
            return false;
    return is_encoded || H5Dflush(copy) >= 0 || fail_hdf5(error, "cannot write it");
}

static bool store_dataset(struct copier *copier, const struct loss *loss,
                          const struct new_link *link, hid_t *copy, struct error *error)
{
    struct source *const source = &copier->source;
    struct blocks blocks;
    bool stored = blocks_start(&blocks, source, error);
    if (stored && is_encoded_here(source)) {
        stored = encoder_start(&copier->encoder, source, &blocks.block, loss, error);
        blocks.block = copier->encoder.chunk;
    }
    stored =
        stored && create_dataset(copier, &blocks.block, link, copy, error) &&
        (source->described.element.has_references || copy_values(copier, &blocks, *copy, error));
    blocks_free(&blocks);
    return stored;
}

/* Its header names the other files, which stay unopened. */
static bool copy_header(const struct copier *copier, const struct object *object,
                        const struct new_link *link, hid_t *copy, struct error *error)
{
    SCOPED hid_t options = H5Pcreate(H5P_OBJECT_COPY);
    return (H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG) >= 0 &&
            H5Ocopy(copier->input, object->path, link->group, link->name, options,
                    link->creation) >= 0 &&
            (*copy = H5Dopen2(link->group, link->name, H5P_DEFAULT)) >= 0) ||
           fail_hdf5(error, "cannot copy it");
}

bool copy_dataset(struct copier *copier, struct object *object, hid_t dataset,
                  const struct new_link *link, hid_t *copy, struct error *error)
{
    struct loss loss = {0};
    const bool copied =
        copier_start_dataset(copier, dataset, object, &loss, error) &&
        (copier->source.is_elsewhere ? copy_header(copier, object, link, copy, error)
                                     : store_dataset(copier, &loss, link, copy, error)) &&
        copy_attributes(copier, object, dataset, *copy, loss.record, error);
    object->is_pending |= copier->source.described.element.has_references;
    copier->spared_fields |= loss.spared;
    free(loss.record);
    return copied;
}

bool copy_dataset_references(struct copier *copier, struct object *object, hid_t dataset,
                             hid_t copy, struct error *error)
{
    struct source *const source = &copier->source;
    struct blocks blocks = {0};
    const bool copied =
        source_start(source, dataset, copier->in_profile, error) &&
        (!source->described.element.has_references ||
         (blocks_start(&blocks, source, error) && copy_values(copier, &blocks, copy, error))) &&
        copy_attributes(copier, object, dataset, copy, NULL, error);
    blocks_free(&blocks);
    return copied;
}
