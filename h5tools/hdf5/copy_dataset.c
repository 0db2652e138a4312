/* Creating a dataset's copy and filling it. Declared in copier.h. */
#include "h5tools/hdf5/copier.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/dialect.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/lean.h"

#include <math.h>
#include <string.h>

/* Loss would put a column at odds with its index, and queries would then miss rows. */
static bool spare_indexed_fields(const struct copier *copier, const struct object *object,
                                 struct error *error)
{
    const struct element *const element = &copier->source.described.element;
    for (size_t i = 0; i < element->leaves.count; i++) {
        const struct leaf *const leaf = &element->leaves.items[i];
        bool has_index = false;
        if (leaf->new_bound > 0 &&
            !dialect_has_index(copier->input, object->path, leaf->name, &has_index, error))
            return false;
        if (has_index)
            return fail(error, "'%s' must stay exact, because PyTables keeps an index of it",
                        leaf->name);
    }
    return true;
}

bool copier_start_dataset(struct copier *copier, hid_t dataset, const struct object *object,
                          struct loss *loss, struct error *error)
{
    struct source *const source = &copier->source;
    if (!source_start(source, dataset, copier->conventions != NULL, error))
        return false;
    struct element *const element = &source->described.element;
    if (!loss_plan(dataset, object->path, element, &copier->asked, loss, error))
        return false;
    if (!loss->has_new)
        return true;
    if (source->shape.rank > 0)
        return copier->conventions || spare_indexed_fields(copier, object, error);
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

/* How a dataset's copy is stored. */
struct layout {
    bool is_chunked, is_filtered;
    bool keeps_chunks; /* They have the original's shape. */
};

static bool chunks_fit(const struct source *source, const struct shape *chunk)
{
    for (int d = 0; d < chunk->rank; d++)
        if (chunk->dims[d] > source->shape.most[d])
            return false;
    return chunk->count <= MAX_CHUNK_BYTES / source->described.element.size;
}

/*
 * Plain values get the chunks that suit the codec, unless their program relies on its own. Values
 * of variable length lie outside the chunks, where no filter reaches them, so their datasets stay
 * as they were: contiguous or in the same chunks, and with gzip only in place of another filter.
 */
static struct layout choose_layout(const struct source *source, struct blocks *blocks)
{
    if (source->is_table || source->shape.rank == 0)
        return (struct layout){.is_chunked = source->is_table, .is_filtered = source->is_table};
    SCOPED hid_t old = H5Dget_create_plist(source->dataset);
    struct shape chunk;
    const bool was_chunked = shape_of_chunks(old, &chunk);
    const enum dialect dialect = was_chunked ? dialect_of(source->dataset) : DIALECT_NONE;
    const bool has_pointers = source->described.element.has_pointers;
    const struct layout layout = {
        .is_chunked = !has_pointers || was_chunked,
        .is_filtered = !has_pointers || (H5Pget_nfilters(old) > 0 && dialect != DIALECT_NETCDF),
        .keeps_chunks =
            was_chunked && chunks_fit(source, &chunk) &&
            (has_pointers || dialect == DIALECT_PYTABLES || dialect == DIALECT_PYTABLES_INDEX),
    };
    if (layout.keeps_chunks)
        blocks->block = chunk;
    return layout;
}

/*
 * HDF5 1.10 indexes chunks by an array, with a slot for each one that the dataset could ever have.
 * That is the smallest index for a full dataset, but ten values that may grow to 10^11 would take
 * over a gigabyte. The B-tree of the older format costs about 200 slots, plus three for each chunk
 * that exists. With two unlimited dimensions, HDF5 takes a tree by itself.
 */
static bool needs_tree_index(const struct shape *array, const struct blocks *blocks)
{
    enum {
        TREE_SLOTS = 200,
        TREE_SLOTS_PER_CHUNK = 3
    };
    double slots = 1, chunks = 1;
    int unlimited = 0;
    for (int d = 0; d < array->rank; d++) {
        const double side = (double)blocks->block.dims[d];
        const double now = fmax(ceil((double)array->dims[d] / side), 1);
        unlimited += array->most[d] == H5S_UNLIMITED;
        slots *= array->most[d] == H5S_UNLIMITED ? now : ceil((double)array->most[d] / side);
        chunks *= now;
    }
    if (blocks->is_sparse)
        chunks = (double)blocks->stored_offsets.count / array->rank;
    return unlimited < 2 && slots > TREE_SLOTS + TREE_SLOTS_PER_CHUNK * chunks;
}

static bool create_dataset(struct copier *copier, struct layout layout, const struct blocks *blocks,
                           const struct new_link *link, hid_t *copy, struct error *error)
{
    struct source *const source = &copier->source;
    const struct shape *const chunk = &blocks->block;
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    SCOPED hid_t space = shape_create_space(&source->shape);
    if (!carry_properties(source, creation, error))
        return false;
    const enum storage_codec codec = is_encoded_here(source) ? copier->encoder.codec : STORAGE_GZIP;
    const hid_t type = copier_type_for(copier, source->own_type);
    const bool needs_tree = layout.is_chunked && needs_tree_index(&source->shape, blocks);
    if (lean_set_dataset(creation) < 0 ||
        (layout.is_chunked && H5Pset_chunk(creation, chunk->rank, chunk->dims) < 0) ||
        (layout.is_filtered && encoder_set_filters(creation, codec) < 0) ||
        (needs_tree && lean_use_tree_indexes(copier->output, true) < 0) ||
        (*copy = H5Dcreate2(link->group, link->name, type, space, link->creation, creation,
                            H5P_DEFAULT)) < 0 ||
        (needs_tree && lean_use_tree_indexes(copier->output, false) < 0))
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

static bool is_stored(hid_t dataset, const hsize_t *offset)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(dataset, offset, &size) >= 0 && size > 0;
}

static bool copy_values(struct copier *copier, struct layout layout, struct blocks *blocks,
                        hid_t copy, struct error *error)
{
    const bool is_encoded = is_encoded_here(&copier->source);
    while (blocks_next(blocks)) {
        if (layout.keeps_chunks && !is_stored(copier->source.dataset, blocks->offset))
            continue;
        if (!(is_encoded ? write_encoded : write_through_hdf5)(copier, blocks, copy, error))
            return false;
    }
    return is_encoded || H5Dflush(copy) >= 0 || fail_hdf5(error, "cannot write it");
}

static bool store_dataset(struct copier *copier, const struct loss *loss,
                          const struct new_link *link, hid_t *copy, struct error *error)
{
    struct source *const source = &copier->source;
    struct blocks blocks;
    bool stored = blocks_start(&blocks, source, error);
    const struct layout layout = choose_layout(source, &blocks);
    if (stored && is_encoded_here(source)) {
        stored = encoder_start(&copier->encoder, source, &blocks.block, loss, error);
        blocks.block = copier->encoder.chunk;
    }
    stored = stored && create_dataset(copier, layout, &blocks, link, copy, error) &&
             (source->described.element.has_references ||
              copy_values(copier, layout, &blocks, *copy, error));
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
        source_start(source, dataset, copier->conventions != NULL, error) &&
        (!source->described.element.has_references ||
         (blocks_start(&blocks, source, error) &&
          copy_values(copier, choose_layout(source, &blocks), &blocks, copy, error))) &&
        copy_attributes(copier, object, dataset, copy, NULL, error);
    blocks_free(&blocks);
    return copied;
}
