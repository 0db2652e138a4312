#include "h5tools/hdf5/copier.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/chunking.h"
#include "h5tools/hdf5/creation.h"
#include "h5tools/hdf5/dialect.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"

#include <string.h>

/* Room for the index of a group with many thousand links. */
#define METADATA_CACHE_BYTES (1U << 20)

/* Where a new object is to be linked. */
struct new_link {
    hid_t group;
    const char *name;
    hid_t creation;
};

/* The output's own version of a committed type, or else `type` itself. */
static hid_t output_type(const struct copier *copier, hid_t type)
{
    hobj_ref_t address;
    if (H5Tcommitted(type) <= 0 || H5Rcreate(&address, type, ".", H5R_OBJECT, -1) < 0)
        return type;
    const struct object *const object = objects_find(&copier->objects, address);
    return object ? object->held : type;
}

/* A reference to an object that is gone becomes null. */
static bool translate_reference(const struct copier *copier, const struct leaf *leaf,
                                uint8_t *value, struct error *error)
{
    const H5R_type_t kind = leaf->kind == LEAF_OBJECT_REFERENCE ? H5R_OBJECT : H5R_DATASET_REGION;
    const struct object *const target =
        objects_find_target(&copier->objects, copier->input, kind, value);
    if (!target) {
        memset(value, 0, leaf->size);
        return true;
    }
    if (kind == H5R_OBJECT) {
        memcpy(value, &target->counterpart, sizeof target->counterpart);
        return true;
    }
    SCOPED hid_t region = H5Rget_region(copier->input, kind, value);
    return (region >= 0 && H5Rcreate(value, copier->output, target->path, kind, region) >= 0) ||
           fail_hdf5(error, "cannot copy a reference to %s", target->path);
}

static bool translate_references(const struct copier *copier, const struct element *element,
                                 void *values, size_t count, struct error *error);

static bool translate_value(const struct copier *copier, const struct leaf *leaf, uint8_t *value,
                            struct error *error)
{
    if (leaf->kind == LEAF_OBJECT_REFERENCE || leaf->kind == LEAF_REGION_REFERENCE)
        return translate_reference(copier, leaf, value, error);
    if (leaf->kind != LEAF_SEQUENCE)
        return true;
    hvl_t sequence;
    memcpy(&sequence, value, sizeof sequence);
    return translate_references(copier, leaf->base, sequence.p, sequence.len, error);
}

/* Makes the references among `count` elements point into the output. */
static bool translate_references(const struct copier *copier, const struct element *element,
                                 void *values, size_t count, struct error *error)
{
    for (size_t i = 0; element->has_references && i < count; i++)
        for (size_t l = 0; l < element->leaves.count; l++) {
            const struct leaf *const leaf = &element->leaves.items[l];
            uint8_t *const first = (uint8_t *)values + i * element->size + leaf->offset;
            for (size_t k = 0; k < leaf->count; k++)
                if (!translate_value(copier, leaf, first + k * leaf->size, error))
                    return false;
        }
    return true;
}

struct attribute_copy {
    const struct copier *copier;
    struct object *object;
    hid_t copy;
    bool skips_bounds;
};

/*
 * Once one attribute holds a reference, it and all later ones wait for the second pass, so that
 * they keep their order.
 */
static bool copy_attribute(void *context, struct attribute *attribute, struct error *error)
{
    const struct attribute_copy *const job = context;
    const struct copier *const copier = job->copier;
    job->object->is_pending |= attribute->element.has_references;
    if (job->skips_bounds && strcmp(attribute->name, TOLERANCE_ATTRIBUTE) == 0)
        return true;
    if (job->object->is_pending &&
        (!copier->has_all_objects || attribute_exists(job->copy, attribute->name) > 0))
        return true;
    return translate_references(copier, &attribute->element, attribute->values,
                                attribute->shape.count, error) &&
           attribute_store(job->copy, attribute, output_type(copier, attribute->type), error);
}

static bool store_bounds(hid_t copy, const char *bounds, struct error *error)
{
    struct attribute attribute;
    const bool stored = attribute_from_text(TOLERANCE_ATTRIBUTE, bounds, &attribute, error) &&
                        attribute_store(copy, &attribute, attribute.type, error);
    attribute_free(&attribute);
    return stored;
}

/* Copies an object's attributes and comment, or leaves it pending. `bounds` may be NULL. */
static bool copy_attributes(struct copier *copier, struct object *object, hid_t original,
                            hid_t copy, const char *bounds, struct error *error)
{
    unsigned order;
    SCOPED hid_t creation = object->type == H5O_TYPE_GROUP     ? H5Gget_create_plist(original)
                            : object->type == H5O_TYPE_DATASET ? H5Dget_create_plist(original)
                                                               : H5Tget_create_plist(original);
    if (H5Pget_attr_creation_order(creation, &order) < 0)
        return fail_hdf5(error, "cannot read its properties");
    struct attribute_copy job = {copier, object, copy, bounds != NULL};
    return attributes_visit(original, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, copy_attribute,
                            &job, error) &&
           (!bounds || store_bounds(copy, bounds, error));
}

/* Lossy coding would make a column disagree with its index, and queries would then miss rows. */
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

/* Starts the copier's source on a dataset, and plans which of its floats may be stored lossily. */
static bool start_dataset(struct copier *copier, hid_t dataset, const struct object *object,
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
    /*
     * Only chunked data can be stored lossily, so a scalar stays exact even if --tolerance names
     * it.
     */
    free(loss->bounds_text);
    return loss_plan(dataset, object->path, element, NULL, loss, error);
}

static bool match_fields(struct copier *copier, const struct object *object, struct error *error)
{
    SCOPED hid_t dataset = object_open(copier->input, object);
    if (dataset < 0)
        return fail_hdf5(error, "cannot open it");
    struct loss loss = {0};
    const bool planned = start_dataset(copier, dataset, object, &loss, error);
    free(loss.bounds_text);
    return planned;
}

bool copier_check_tolerances(struct copier *copier, struct error *error)
{
    for (size_t i = 0; copier->asked.entries.count > 0 && i < copier->objects.met.count; i++) {
        const struct object *const object = copier->objects.met.items[i];
        if (object->type == H5O_TYPE_DATASET && !match_fields(copier, object, error))
            return fail_within(error, "%s", object->path);
    }
    return tolerances_all_matched(&copier->asked, error);
}

static bool is_encoded_here(const struct source *source)
{
    return source->shape.rank > 0 && element_is_plain(&source->described.element);
}

/* A copy's chunks are at least this large, unless the array has few rows or its program chose them.
 */
#define SMALL_CHUNK_BYTES (16U << 10)

static bool blocks_appending(const struct source *source)
{
    const struct shape *const shape = &source->shape;
    if (source->is_table ||
        memcmp(shape->dims, shape->most, (size_t)shape->rank * sizeof *shape->dims) == 0)
        return false;
    SCOPED hid_t creation = H5Dget_create_plist(source->dataset);
    return encoder_blocks_appending(creation);
}

static bool has_right_masks(struct source *source)
{
    if (source->masks.dataset <= 0)
        return true;
    struct error ignored;
    struct blocks blocks;
    bool are_right = blocks_start(&blocks, source, &ignored);
    while (are_right && blocks_next(&blocks))
        are_right = source_has_right_masks(source, &blocks.block, blocks.offset);
    blocks_free(&blocks);
    return are_right;
}

static bool is_stored_as_asked(struct copier *copier, hid_t dataset)
{
    struct error ignored;
    struct source *const source = &copier->source;
    if (!source_start(source, dataset, copier->conventions != NULL, &ignored) ||
        blocks_appending(source) || !has_right_masks(source))
        return false;
    if (source->is_elsewhere || !is_encoded_here(source) || source->shape.count == 0)
        return true;
    struct shape chunk;
    SCOPED hid_t creation = H5Dget_create_plist(dataset);
    /* Chunks that skipped the filter have their raw size. */
    const hsize_t raw = source->shape.count * source->described.element.size;
    return encoder_has_filters(creation, copier->encoder.codec) &&
           (raw < SMALL_CHUNK_BYTES || H5Dget_storage_size(dataset) < raw) &&
           shape_of_chunks(creation, &chunk) &&
           (chunk.count >= source->shape.count || dialect_of(dataset) != DIALECT_NONE ||
            chunk.count * source->described.element.size >= SMALL_CHUNK_BYTES);
}

/*
 * A file that is larger than twice its data plus this much for each object has dead space, such as
 * SWMR leaves.
 */
#define MOST_OBJECT_BYTES (8U << 10)

bool copier_has_nothing_to_do(struct copier *copier)
{
    hsize_t size = 0, most = (copier->objects.met.count + 1) * MOST_OBJECT_BYTES;
    for (size_t i = 0; i < copier->objects.met.count; i++) {
        const struct object *const object = copier->objects.met.items[i];
        if (object->type != H5O_TYPE_DATASET)
            continue;
        SCOPED hid_t dataset = object_open(copier->input, object);
        if (dataset < 0 || !is_stored_as_asked(copier, dataset))
            return false;
        most += 2 * H5Dget_storage_size(dataset);
    }
    return H5Fget_filesize(copier->input, &size) >= 0 && size <= most;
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

static bool create_dataset(struct copier *copier, struct chunking chunking,
                           const struct blocks *blocks, const struct new_link *link, hid_t *copy,
                           struct error *error)
{
    struct source *const source = &copier->source;
    const struct shape *const chunk = &blocks->block;
    SCOPED hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    SCOPED hid_t space = shape_create_space(&source->shape);
    if (!carry_properties(source, creation, error))
        return false;
    const enum storage_codec codec = is_encoded_here(source) ? copier->encoder.codec : STORAGE_GZIP;
    const hid_t type = output_type(copier, source->own_type);
    const bool needs_tree = chunking.is_chunked && chunking_needs_tree(&source->shape, blocks);
    if (minimize_dataset_header(creation) < 0 ||
        (chunking.is_chunked && H5Pset_chunk(creation, chunk->rank, chunk->dims) < 0) ||
        (chunking.is_filtered && encoder_set_filters(creation, codec) < 0) ||
        (needs_tree && file_use_tree_indexes(copier->output, true) < 0) ||
        (*copy = H5Dcreate2(link->group, link->name, type, space, link->creation, creation,
                            H5P_DEFAULT)) < 0 ||
        (needs_tree && file_use_tree_indexes(copier->output, false) < 0))
        return fail_hdf5(error, "cannot create it");
    return true;
}

static bool write_encoded(struct copier *copier, const struct blocks *blocks, hid_t copy,
                          struct error *error)
{
    struct encoded_chunk chunk;
    if (!encoder_encode(&copier->encoder, blocks->offset, &chunk, error))
        return false;
    const size_t size = copier->trial ? 1 : chunk.size;
    copier->omitted_bytes += chunk.size - size;
    return H5Dwrite_chunk(copy, H5P_DEFAULT, 0, blocks->offset, size, chunk.bytes) >= 0 ||
           fail_hdf5(error, "cannot write it");
}

static bool write_through_hdf5(struct copier *copier, const struct blocks *blocks, hid_t copy,
                               struct error *error)
{
    struct source *const source = &copier->source;
    void *values;
    if (!source_read(source, &blocks->block, blocks->offset, &values, error) ||
        !translate_references(copier, &source->described.element, values, blocks->block.count,
                              error))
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

static bool copy_values(struct copier *copier, struct chunking chunking, struct blocks *blocks,
                        hid_t copy, struct error *error)
{
    const bool is_encoded = is_encoded_here(&copier->source);
    while (blocks_next(blocks)) {
        if (chunking.keeps_chunks && !is_stored(copier->source.dataset, blocks->offset))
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
    const struct chunking chunking = chunking_choose(source, &blocks);
    if (stored && is_encoded_here(source)) {
        stored = encoder_start(&copier->encoder, source, &blocks.block, loss, error);
        blocks.block = copier->encoder.chunk;
    }
    stored = stored && create_dataset(copier, chunking, &blocks, link, copy, error) &&
             (source->described.element.has_references ||
              copy_values(copier, chunking, &blocks, *copy, error));
    blocks_free(&blocks);
    return stored;
}

/*
 * Copies a virtual or external dataset. Its header names the other files, which are never opened.
 */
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

/* Leaves the object pending if its values hold references. `copy` must be closed either way. */
static bool copy_dataset(struct copier *copier, struct object *object, hid_t dataset,
                         const struct new_link *link, hid_t *copy, struct error *error)
{
    struct loss loss = {0};
    const uint64_t omitted_before = copier->omitted_bytes;
    const bool copied =
        start_dataset(copier, dataset, object, &loss, error) &&
        (copier->source.is_elsewhere ? copy_header(copier, object, link, copy, error)
                                     : store_dataset(copier, &loss, link, copy, error)) &&
        copy_attributes(copier, object, dataset, *copy, loss.bounds_text, error);
    object->is_pending |= copier->source.described.element.has_references;
    object->omitted_bytes = copier->omitted_bytes - omitted_before;
    copier->spared_fields |= loss.spared;
    copier->allows_appending_again |= copied && blocks_appending(&copier->source);
    free(loss.bounds_text);
    return copied;
}

static bool copy_dataset_references(struct copier *copier, struct object *object, hid_t dataset,
                                    hid_t copy, struct error *error)
{
    struct source *const source = &copier->source;
    struct blocks blocks = {0};
    const bool copied =
        source_start(source, dataset, copier->conventions != NULL, error) &&
        (!source->described.element.has_references ||
         (blocks_start(&blocks, source, error) &&
          copy_values(copier, chunking_choose(source, &blocks), &blocks, copy, error))) &&
        copy_attributes(copier, object, dataset, copy, NULL, error);
    blocks_free(&blocks);
    return copied;
}

static bool add_attribute_size(void *context, struct attribute *attribute, struct error *error)
{
    (void)error;
    ((struct group_size *)context)->attribute_bytes += attribute_header_bytes(attribute);
    return true;
}

/* netCDF numbers its variables and attributes by the order of their creation. */
static bool describe_group(hid_t group, hid_t creation, struct group_size *size,
                           struct error *error)
{
    unsigned link_order, attribute_order;
    SCOPED hid_t old = H5Gget_create_plist(group);
    if (H5Pget_link_creation_order(old, &link_order) < 0 ||
        H5Pget_attr_creation_order(old, &attribute_order) < 0 ||
        H5Pset_link_creation_order(creation, link_order) < 0 ||
        H5Pset_attr_creation_order(creation, attribute_order) < 0)
        return fail_hdf5(error, "cannot read its properties");
    struct links links;
    const bool listed = links_list(group, H5_INDEX_NAME, &links, error);
    *size = (struct group_size){.links = links.all.count};
    for (size_t i = 0; i < links.all.count; i++)
        size->name_bytes += strlen(links.all.items[i].name) + links.all.items[i].value_size;
    links_free(&links);
    return listed && attributes_visit(group, H5_INDEX_NAME, add_attribute_size, size, error);
}

static bool copy_group(struct copier *copier, struct object *object, hid_t group,
                       const struct new_link *link, hid_t *copy, struct error *error)
{
    struct group_size size;
    SCOPED hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    if (!describe_group(group, creation, &size, error))
        return false;
    if (minimize_group_header(creation, &size) < 0 ||
        (*copy = H5Gcreate2(link->group, link->name, link->creation, creation, H5P_DEFAULT)) < 0)
        return fail_hdf5(error, "cannot create it");
    return copy_attributes(copier, object, group, *copy, NULL, error);
}

static bool note_counterpart(struct object *object, hid_t copy, struct error *error)
{
    return H5Rcreate(&object->counterpart, copy, ".", H5R_OBJECT, -1) >= 0 ||
           fail_hdf5(error, "cannot create it");
}

static bool copy_object(struct copier *copier, struct object *object, const struct new_link *link,
                        struct error *error)
{
    progress_update(copier->progress, copier->copied++, copier->objects.met.count);
    SCOPED hid_t original = object_open(copier->input, object);
    if (original < 0)
        return fail_hdf5(error, "cannot open it");
    SCOPED hid_t copy = H5I_INVALID_HID;
    return (object->type == H5O_TYPE_GROUP ? copy_group : copy_dataset)(copier, object, original,
                                                                        link, &copy, error) &&
           note_counterpart(object, copy, error);
}

static bool copy_hard_link(struct copier *copier, hid_t group, const struct new_link *link,
                           struct error *error)
{
    hobj_ref_t address;
    struct object *const object = H5Rcreate(&address, group, link->name, H5R_OBJECT, -1) < 0
                                      ? NULL
                                      : objects_find(&copier->objects, address);
    if (!object)
        return fail(error, "'%s' changed while it was read", link->name);
    if (!object->counterpart)
        return copy_object(copier, object, link, error) || fail_within(error, "%s", object->path);
    SCOPED hid_t copy =
        H5Rdereference2(copier->output, H5P_DEFAULT, H5R_OBJECT, &object->counterpart);
    return H5Olink(object->held > 0 ? object->held : copy, link->group, link->name, link->creation,
                   H5P_DEFAULT) >= 0 ||
           fail_hdf5(error, "cannot create the link '%s'", link->name);
}

static bool copy_link(struct copier *copier, hid_t group, hid_t copy, const struct link *old,
                      struct error *error)
{
    SCOPED hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(creation, old->name_encoding);
    if (old->type == H5L_TYPE_HARD)
        return copy_hard_link(copier, group, &(struct new_link){copy, old->name, creation}, error);
    const herr_t status = old->type == H5L_TYPE_SOFT
                              ? H5Lcreate_soft(old->value, copy, old->name, creation, H5P_DEFAULT)
                              : H5Lcreate_ud(copy, old->name, old->type, old->value,
                                             old->value_size, creation, H5P_DEFAULT);
    return status >= 0 || fail_hdf5(error, "cannot create the link '%s'", old->name);
}

static bool copy_links(struct copier *copier, const struct object *object, struct error *error)
{
    unsigned order;
    SCOPED hid_t group = object_open(copier->input, object);
    SCOPED hid_t copy = object_open(copier->output, object);
    SCOPED hid_t creation = H5Gget_create_plist(group);
    if (copy < 0 || H5Pget_link_creation_order(creation, &order) < 0)
        return fail_hdf5(error, "cannot open the group %s", object->path);
    struct links links;
    bool copied = links_list(group, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, &links, error);
    for (size_t i = 0; copied && i < links.all.count; i++)
        copied = copy_link(copier, group, copy, &links.all.items[i], error);
    links_free(&links);
    return copied;
}

/* Types come first and get their names later, since a dataset may use one from any group. */
static bool copy_type(struct copier *copier, struct object *object, struct error *error)
{
    SCOPED hid_t type = object_open(copier->input, object);
    SCOPED hid_t creation = H5Tget_create_plist(type);
    object->held = H5Tcopy(type);
    if (H5Pset_obj_track_times(creation, false) < 0 ||
        H5Tcommit_anon(copier->output, object->held, creation, H5P_DEFAULT) < 0)
        return fail_hdf5(error, "cannot copy the type %s", object->path);
    object->is_pending = true;
    return note_counterpart(object, object->held, error);
}

static bool finish_object(struct copier *copier, struct object *object, struct error *error)
{
    SCOPED hid_t original = object_open(copier->input, object);
    SCOPED hid_t copy = object_open(copier->output, object);
    if (original < 0 || copy < 0)
        return fail_hdf5(error, "cannot open it");
    return object->type == H5O_TYPE_DATASET
               ? copy_dataset_references(copier, object, original, copy, error)
               : copy_attributes(copier, object, original, copy, NULL, error);
}

static bool copy_objects(struct copier *copier, struct error *error)
{
    struct object *const *const objects = copier->objects.met.items;
    const size_t count = copier->objects.met.count;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->type == H5O_TYPE_NAMED_DATATYPE && !copy_type(copier, objects[i], error))
            return false;
    SCOPED hid_t root = object_open(copier->input, objects[0]);
    if (!note_counterpart(objects[0], copier->output, error) ||
        !copy_attributes(copier, objects[0], root, copier->output, NULL, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->type == H5O_TYPE_GROUP && !copy_links(copier, objects[i], error))
            return false;
    copier->has_all_objects = true;
    for (size_t i = 0; i < count; i++)
        if (objects[i]->is_pending && !finish_object(copier, objects[i], error))
            return fail_within(error, "%s", *objects[i]->path ? objects[i]->path : "/");
    return true;
}

/* HDF5 counts external storage too, which is no part of the file. */
static uint64_t stored_bytes(hid_t dataset)
{
    SCOPED hid_t creation = H5Dget_create_plist(dataset);
    return H5Pget_external_count(creation) > 0 ? 0 : H5Dget_storage_size(dataset);
}

static bool measure_trial(const struct copier *copier, struct error *error)
{
    for (size_t i = 0; i < copier->objects.met.count; i++) {
        const struct object *const object = copier->objects.met.items[i];
        if (object->type != H5O_TYPE_DATASET)
            continue;
        SCOPED hid_t original = object_open(copier->input, object);
        SCOPED hid_t copy = object_open(copier->output, object);
        if (original < 0 || copy < 0)
            return fail_hdf5(error, "cannot open %s", object->path);
        const struct size_change bytes = {stored_bytes(original),
                                          stored_bytes(copy) + object->omitted_bytes};
        if (!sizes_add_dataset(copier->trial, object->path, bytes, error))
            return false;
    }
    /* Without a buffer, this gives only the length, which leaves out the user block. */
    const ssize_t length = H5Fflush(copier->output, H5F_SCOPE_LOCAL) < 0
                               ? -1
                               : H5Fget_file_image(copier->output, NULL, 0);
    copier->trial->file.after =
        file_user_block_size(copier->output) + (uint64_t)length + copier->omitted_bytes;
    return length >= 0 || fail_hdf5(error, "cannot measure it");
}

bool copier_copy(struct copier *copier, const char *path, hid_t creation, struct error *error)
{
    struct group_size size;
    SCOPED hid_t root = H5Gopen2(copier->input, "/", H5P_DEFAULT);
    if (!describe_group(root, creation, &size, error))
        return false;
    copier->output = file_create(path, creation, &size, METADATA_CACHE_BYTES);
    if (copier->output < 0)
        return fail_hdf5(error, "cannot create it");
    const bool copied =
        copy_objects(copier, error) && (!copier->trial || measure_trial(copier, error));
    /* The file stays open for as long as one of its types does. */
    objects_free(&copier->objects);
    const bool closed = file_close(&copier->output) >= 0;
    return copied && (closed || fail_hdf5(error, "cannot close it"));
}

bool copier_try(struct copier *copier, hid_t creation, struct repack_sizes *sizes,
                struct error *error)
{
    copier->trial = sizes;
    return copier_copy(copier, NULL, creation, error);
}

void copier_free(struct copier *copier)
{
    objects_free(&copier->objects);
    tolerances_free(&copier->asked);
    encoder_free(&copier->encoder);
    source_free(&copier->source);
    handle_close(&copier->input);
}
