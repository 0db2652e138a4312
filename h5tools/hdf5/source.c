#include "h5tools/hdf5/source.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/chunks.h"
#include "h5tools/hdf5/handles.h"

#include <string.h>

static void release_block(struct source *source)
{
    element_release_values(&source->described.element, source->block.items,
                           source->elements_to_release);
    source->elements_to_release = 0;
}

static void reset(struct source *source, hid_t dataset)
{
    release_block(source);
    handle_close(&source->own_type);
    source->dataset = dataset;
    source->is_table = false;
    source->masks.dataset = 0;
    source->described_as = H5I_INVALID_HID;
}

/* HDF5 does not reuse identifiers, so with the same one there is no need to compare the types. */
static bool take_table(struct source *source, hid_t type, uint64_t rows, struct error *error)
{
    release_block(source);
    source->is_table = true;
    source->is_elsewhere = false;
    source->type = type;
    source->shape = shape_of_rows(rows);
    if (source->described_as != type) {
        source->described_as = H5I_INVALID_HID;
        if (!element_cache_load(&source->described, type, error))
            return false;
        source->described_as = type;
    }
    return element_is_plain(&source->described.element) ||
           fail(error, "a table cannot hold references or values of variable length");
}

bool source_borrow_table(struct source *source, hid_t dataset, struct row_reader *rows,
                         const struct row_shape *shape, struct error *error)
{
    source->dataset = dataset;
    source->rows = rows;
    return take_table(source, shape->type, shape->rows, error);
}

static bool start_table(struct source *source, hid_t dataset, struct error *error)
{
    if (!source->own_rows && !(source->own_rows = row_reader_create()))
        return fail_memory(error);
    struct row_shape shape;
    return row_reader_start(source->own_rows, dataset, &shape, error) &&
           source_borrow_table(source, dataset, source->own_rows, &shape, error);
}

bool source_start(struct source *source, hid_t dataset, bool has_tables, struct error *error)
{
    reset(source, dataset);
    source->type = source->own_type = H5Dget_type(dataset);
    SCOPED hid_t creation = source->type < 0 ? H5I_INVALID_HID : H5Dget_create_plist(dataset);
    if (creation < 0)
        return fail_hdf5(error, "cannot read its type");
    if (H5Tget_size(source->type) > MAX_CHUNK_BYTES)
        return fail_as(ERROR_PAST_LIMIT, error, "its elements are larger than %u MiB",
                       MAX_CHUNK_BYTES >> 20);
    if (!element_cache_load(&source->described, source->type, error))
        return false;
    /* Even asking a virtual dataset for its size would open the files that it names. */
    const H5D_layout_t layout = H5Pget_layout(creation);
    source->is_elsewhere = layout == H5D_VIRTUAL || H5Pget_external_count(creation) != 0;
    source->shape = (struct shape){0};
    if (source->is_elsewhere)
        return true;
    SCOPED hid_t space = H5Dget_space(dataset);
    if (!shape_read(space, &source->shape, error))
        return false;
    stale_masks_start(&source->masks, dataset, creation, source->described.element.size);
    const bool is_table = has_tables && layout == H5D_CHUNKED && source->shape.rank == 1 &&
                          H5Tget_class(source->type) == H5T_COMPOUND &&
                          element_is_plain(&source->described.element);
    return !is_table || start_table(source, dataset, error);
}

void source_free(struct source *source)
{
    reset(source, H5I_INVALID_HID);
    element_cache_free(&source->described);
    row_reader_destroy(source->own_rows);
    stale_masks_free(&source->masks);
    array_free(&source->block);
}

bool block_spaces_select(const struct shape *array, const struct shape *block,
                         const hsize_t *offset, struct block_spaces *spaces)
{
    static const hsize_t origin[H5S_MAX_RANK];
    *spaces = (struct block_spaces){shape_create_space(block), shape_create_space(array)};
    if (spaces->memory < 0 || spaces->file < 0)
        return false;
    const struct shape inside = shape_clip_chunk(array, block, offset);
    return array->rank == 0 || (H5Sselect_hyperslab(spaces->memory, H5S_SELECT_SET, origin, NULL,
                                                    inside.dims, NULL) >= 0 &&
                                H5Sselect_hyperslab(spaces->file, H5S_SELECT_SET, offset, NULL,
                                                    inside.dims, NULL) >= 0);
}

void block_spaces_close(struct block_spaces *spaces)
{
    handle_close(&spaces->memory);
    handle_close(&spaces->file);
}

/* When an array grows, the padding of its last chunks becomes values. */
static bool fill_block(struct source *source, size_t count, struct error *error)
{
    const size_t size = source->described.element.size;
    H5D_fill_value_t fill;
    SCOPED hid_t creation = H5Dget_create_plist(source->dataset);
    if (creation < 0 || H5Pfill_value_defined(creation, &fill) < 0)
        return fail_hdf5(error, "cannot read its fill value");
    if (fill != H5D_FILL_VALUE_USER_DEFINED)
        return true;
    if (H5Pget_fill_value(creation, source->type, source->block.items) < 0)
        return fail_hdf5(error, "cannot read its fill value");
    for (size_t i = 1; i < count; i++)
        memcpy(source->block.items + i * size, source->block.items, size);
    return true;
}

bool source_read_fill(struct source *source, void **value, struct error *error)
{
    release_block(source);
    if (!array_reserve(&source->block, source->described.element.size, error))
        return false;
    *value = memset(source->block.items, 0, source->described.element.size);
    source->elements_to_release = 1;
    return fill_block(source, 1, error);
}

static bool read_array(struct source *source, const struct shape *block, const hsize_t *offset,
                       bool is_partial, bool mends, struct error *error)
{
    const struct element *const element = &source->described.element;
    memset(source->block.items, 0, block->count * element->size);
    if (is_partial && element_is_plain(element) && !fill_block(source, block->count, error))
        return false;
    if (mends)
        return element_is_plain(element)
                   ? stale_masks_read(&source->masks,
                                      (struct array_part){&source->shape, block, offset},
                                      source->type, source->block.items, error)
                   : fail(error, "a chunk has a stale filter mask, which cannot be mended among "
                                 "references or values of variable length");
    source->elements_to_release = block->count;
    struct block_spaces spaces;
    const bool read = (block_spaces_select(&source->shape, block, offset, &spaces) &&
                       H5Dread(source->dataset, source->type, spaces.memory, spaces.file,
                               H5P_DEFAULT, source->block.items) >= 0) ||
                      fail_hdf5(error, "cannot read it");
    block_spaces_close(&spaces);
    if (!read)
        chunk_explain_missing_filter(source->dataset, error);
    return read;
}

bool source_has_right_masks(struct source *source, const struct shape *block, const hsize_t *offset)
{
    struct error ignored;
    bool has_stale_mask;
    return stale_masks_find(&source->masks, (struct array_part){&source->shape, block, offset},
                            &has_stale_mask, &ignored) &&
           !has_stale_mask;
}

bool source_read(struct source *source, const struct shape *block, const hsize_t *offset,
                 void **values, struct error *error)
{
    const size_t size = source->described.element.size;
    const size_t inside = shape_clip_chunk(&source->shape, block, offset).count;
    release_block(source);
    if (!array_reserve(&source->block, block->count * size, error))
        return false;
    *values = source->block.items;
    bool mends;
    if (!stale_masks_find(&source->masks, (struct array_part){&source->shape, block, offset},
                          &mends, error))
        return false;
    if (!source->is_table || mends)
        return read_array(source, block, offset, inside < block->count, mends, error);
    memset(source->block.items + inside * size, 0, (block->count - inside) * size);
    return row_reader_read(source->rows, offset[0], inside, *values, error);
}
