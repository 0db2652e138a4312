#include "h5tools/hdf5/compare.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/dialect.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/loss.h"
#include "h5tools/hdf5/mapping.h"
#include "h5tools/hdf5/objects.h"
#include "h5tools/hdf5/source.h"
#include "h5tools/hdf5/values.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

struct compare_state {
    struct comparison *comparison;
    bool has_original;
    struct objects objects; /* The copy's; their counterparts are the original's. */
    struct source copy, original;
    ARRAY(double) largest_errors;
    /* The walk goes on past a wrong value, so that the largest errors are those of all values. */
    bool has_wrong_value;
    struct error wrong_value;
};

/* One object in both files. */
struct compared_pair {
    struct compare_state *state;
    const char *path; /* In the copy's file. */
    hid_t copy, original;
    bool has_bounds;
};

/* Says that the error so far is about reading the original, and returns false. */
static bool blame_original(const struct compare_state *state, struct error *error)
{
    return fail_within(error, "in the original, %s", state->comparison->original.file);
}

static bool same_target(void *context, enum leaf_kind leaf, const void *value, const void *original)
{
    const struct compared_pair *const pair = context;
    const H5R_type_t kind = leaf == LEAF_OBJECT_REFERENCE ? H5R_OBJECT : H5R_DATASET_REGION;
    const struct object *const target =
        objects_find_target(&pair->state->objects, pair->copy, kind, value);
    hobj_ref_t address;
    memcpy(&address, original, sizeof address);
    SCOPED hid_t original_target =
        address ? H5Rdereference2(pair->original, H5P_DEFAULT, kind, original) : H5I_INVALID_HID;
    if (!target || original_target < 0)
        return !target && original_target < 0;
    if (H5Rcreate(&address, original_target, ".", H5R_OBJECT, -1) < 0 ||
        address != target->counterpart)
        return false;
    if (kind == H5R_OBJECT)
        return true;
    SCOPED hid_t region = H5Rget_region(pair->copy, kind, value);
    SCOPED hid_t original_region = H5Rget_region(pair->original, kind, original);
    return same_region(region, original_region);
}

static const char *manner_of(const struct value_comparison *values)
{
    if (values->concerns_marker)
        return ", and one of the two is a fill value or otherwise marked as missing";
    return values->leaf->past_bound > 0 ? " by more than its bound" : "";
}

static void note_wrong_value(const struct compared_pair *pair, const struct blocks *blocks,
                             const struct value_comparison *values)
{
    struct compare_state *const state = pair->state;
    if (state->has_wrong_value)
        return;
    state->has_wrong_value = true;
    char position[H5S_MAX_RANK * 24] = "0";
    size_t stride = blocks->block.count, used = 0;
    for (int d = 0; d < blocks->block.rank; d++) {
        stride /= blocks->block.dims[d];
        const uintmax_t index = blocks->offset[d] + values->index / stride % blocks->block.dims[d];
        /* Past the edge, a block is padded with the fill value. */
        if (index >= state->copy.shape.dims[d]) {
            error_set(&state->wrong_value, "%s: has another fill value in %s", pair->path,
                      state->comparison->original.file);
            return;
        }
        used +=
            (size_t)snprintf(position + used, sizeof position - used, "%s%ju", d ? "," : "", index);
    }
    error_set(&state->wrong_value, "%s[%s]: %s differs from %s%s", pair->path, position,
              *values->leaf->name ? values->leaf->name : "the value",
              state->comparison->original.file, manner_of(values));
}

static bool compare_block(struct compared_pair *pair, const struct blocks *blocks,
                          struct error *error)
{
    struct compare_state *const state = pair->state;
    void *copy, *original;
    if (!source_read(&state->copy, &blocks->block, blocks->offset, &copy, error))
        return false;
    if (!state->has_original)
        return true;
    if (!source_read(&state->original, &blocks->block, blocks->offset, &original, error))
        return blame_original(state, error);
    struct value_comparison values = {.element = &state->copy.described.element,
                                      .allowance = ALLOW_PAST_BOUNDS,
                                      .largest_errors = state->largest_errors.items,
                                      .same_target = same_target,
                                      .context = pair};
    if (!values_match(&values, copy, original, blocks->block.count))
        note_wrong_value(pair, blocks, &values);
    return true;
}

static bool compare_blocks(struct compared_pair *pair, const struct source *source, bool *is_sparse,
                           struct error *error)
{
    struct blocks blocks;
    bool read = blocks_start(&blocks, source, error);
    while (read && blocks_next(&blocks))
        read = compare_block(pair, &blocks, error);
    *is_sparse = blocks.is_sparse;
    blocks_free(&blocks);
    return read;
}

static bool add_field_error(struct comparison *comparison, struct field_error field,
                            struct error *error)
{
    for (size_t i = comparison->lossy_fields.count; i-- > 0;) {
        struct field_error *const known = &comparison->lossy_fields.items[i];
        if (known->bound == field.bound && strcmp(known->label, field.label) == 0) {
            known->largest = fmax(known->largest, field.largest);
            free(field.label);
            return true;
        }
    }
    if (array_push(&comparison->lossy_fields, field, error))
        return true;
    free(field.label);
    return false;
}

/* "/run/table.power", or in a profile, whose many tables are of a few kinds, "table.power". */
static char *field_label(const struct compared_pair *pair, const struct leaf *leaf,
                         struct error *error)
{
    size_t length = strlen(pair->path);
    const char *const table =
        pair->state->comparison->conventions ? table_name_in_path(pair->path, &length) : pair->path;
    return format_text(error, "%.*s%s%s", (int)length, table, *leaf->name ? "." : "", leaf->name);
}

static bool add_field_errors(const struct compared_pair *pair, struct error *error)
{
    struct comparison *const comparison = pair->state->comparison;
    const struct element *const element = &pair->state->copy.described.element;
    for (size_t i = 0; i < element->leaves.count; i++) {
        const struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->past_bound == 0)
            continue;
        const struct field_error field = {field_label(pair, leaf, error), leaf->past_bound,
                                          pair->state->largest_errors.items[i]};
        if (!field.label || !add_field_error(comparison, field, error))
            return false;
    }
    return true;
}

static bool start_original(struct compared_pair *pair, struct error *error)
{
    struct compare_state *const state = pair->state;
    const char *const file = state->comparison->original.file;
    struct element *const element = &state->copy.described.element;
    if (!source_start(&state->original, pair->original, state->comparison->conventions != NULL,
                      error))
        return blame_original(state, error);
    if (!element_cache_equal(&state->copy.described, &state->original.described))
        return fail(error, "has another type in %s", file);
    if (!shape_equal(&state->copy.shape, &state->original.shape))
        return fail(error, "has another shape in %s: %ju elements, not %ju", file,
                    (uintmax_t)state->original.shape.count, (uintmax_t)state->copy.shape.count);
    struct loss loss;
    const bool planned = loss_plan(pair->copy, pair->path, element, NULL, &loss, error);
    free(loss.bounds_text);
    pair->has_bounds = loss.has_past;
    if (planned && loss.has_past && !markers_load(pair->original, element, error))
        return blame_original(state, error);
    if (!planned || !array_reserve(&state->largest_errors, element->leaves.count + 1, error))
        return false;
    memset(state->largest_errors.items, 0, element->leaves.count * sizeof(double));
    return true;
}

/* Where neither file has written anything, each reads as its own fill value. */
static bool compare_fill(const struct compared_pair *pair, struct error *error)
{
    struct compare_state *const state = pair->state;
    void *copy, *original;
    if (!source_read_fill(&state->copy, &copy, error) ||
        !source_read_fill(&state->original, &original, error))
        return false;
    struct value_comparison values = {.element = &state->copy.described.element};
    return values.element->has_references || values_match(&values, copy, original, 1) ||
           fail(error, "has another fill value in %s", state->comparison->original.file);
}

/* Where a dataset's storage is part of its meaning, equal values are not enough. */
static bool compare_storage(const struct compared_pair *pair, struct error *error)
{
    const struct compare_state *const state = pair->state;
    const char *const file = state->comparison->original.file;
    SCOPED hid_t copy = H5Dget_create_plist(pair->copy);
    SCOPED hid_t original = H5Dget_create_plist(pair->original);
    if (copy < 0 || original < 0)
        return fail_hdf5(error, "cannot read its properties");
    if (state->copy.is_elsewhere || state->original.is_elsewhere) {
        return same_mapping(copy, original)
                   ? compare_fill(pair, error)
                   : fail(error, "takes its values from other files or datasets than in %s", file);
    }
    const enum dialect dialect = dialect_of(pair->original);
    if (dialect == DIALECT_NONE)
        return true;
    struct shape chunk, old_chunk;
    if (dialect == DIALECT_PYTABLES_INDEX && shape_of_chunks(original, &old_chunk) &&
        !(shape_of_chunks(copy, &chunk) && shape_equal(&chunk, &old_chunk)))
        return fail(error, "has other chunks than in %s, so PyTables cannot use this index", file);
    if (dialect == DIALECT_NETCDF && state->copy.described.element.has_pointers &&
        H5Pget_nfilters(copy) > 0 && H5Pget_nfilters(original) == 0)
        return fail(error, "has a filter, which netCDF refuses on values of variable length");
    if (memcmp(state->copy.shape.most, state->original.shape.most, sizeof chunk.most) != 0)
        return fail(error, "has another maximum shape in %s", file);
    return compare_fill(pair, error);
}

static bool compare_dataset(struct compared_pair *pair, struct error *error)
{
    struct compare_state *const state = pair->state;
    bool is_sparse = false;
    if (!source_start(&state->copy, pair->copy, state->comparison->conventions != NULL, error) ||
        (state->has_original && !start_original(pair, error)) ||
        !compare_blocks(pair, &state->copy, &is_sparse, error))
        return false;
    if (!state->has_original)
        return true;
    if (is_sparse &&
        (!compare_blocks(pair, &state->original, &is_sparse, error) || !compare_fill(pair, error)))
        return false;
    return (state->copy.is_table || compare_storage(pair, error)) && add_field_errors(pair, error);
}

/* Attributes by which a faithful copy may differ: our own, and any that are optional. */
static bool is_excused(const struct compared_pair *pair, const char *name, bool is_in_both)
{
    if (strcmp(name, TOLERANCE_ATTRIBUTE) == 0)
        return pair->has_bounds;
    const struct conventions *const conventions = pair->state->comparison->conventions;
    return !is_in_both && conventions && conventions->is_optional_attribute(name);
}

static bool match_attribute(void *context, struct attribute *copy, struct error *error)
{
    struct compared_pair *const pair = context;
    if (!pair->state->has_original)
        return true;
    const char *const file = pair->state->comparison->original.file;
    const bool is_in_both = attribute_exists(pair->original, copy->name) != 0;
    if (is_excused(pair, copy->name, is_in_both))
        return true;
    if (!is_in_both)
        return pair->state->comparison->allows_added_attributes ||
               fail(error, "has %s, which %s lacks", attribute_label(copy->name).text, file);
    struct attribute original;
    struct value_comparison values = {
        .element = &copy->element, .same_target = same_target, .context = pair};
    const bool same = (attribute_load(pair->original, copy->name, &original, error) ||
                       blame_original(pair->state, error)) &&
                      ((copy->element.fingerprint == original.element.fingerprint &&
                        shape_equal(&copy->shape, &original.shape) &&
                        values_match(&values, copy->values, original.values, copy->shape.count)) ||
                       fail(error, "%s differs from %s", attribute_label(copy->name).text, file));
    attribute_free(&original);
    return same;
}

static bool require_attribute(void *context, struct attribute *original, struct error *error)
{
    const struct compared_pair *const pair = context;
    return attribute_exists(pair->copy, original->name) > 0 ||
           is_excused(pair, original->name, false) ||
           fail(error, "lacks %s, which %s has", attribute_label(original->name).text,
                pair->state->comparison->original.file);
}

static bool compare_attributes(struct compared_pair *pair, struct error *error)
{
    return attributes_visit(pair->copy, H5_INDEX_NAME, match_attribute, pair, error) &&
           (!pair->state->has_original ||
            attributes_visit(pair->original, H5_INDEX_NAME, require_attribute, pair, error));
}

static bool meet_member(struct compared_pair *pair, const struct object *parent, const char *name,
                        struct error *error)
{
    struct compare_state *const state = pair->state;
    struct object *member;
    bool is_new;
    if (!objects_meet(&state->objects, parent, pair->copy, name, &member, &is_new, error))
        return false;
    if (!state->has_original)
        return true;
    hobj_ref_t counterpart;
    H5O_type_t type;
    if (H5Rcreate(&counterpart, pair->original, name, H5R_OBJECT, -1) < 0 ||
        H5Rget_obj_type2(pair->original, H5R_OBJECT, &counterpart, &type) < 0) {
        error_set_hdf5(error, "cannot open '%s'", name);
        return blame_original(state, error);
    }
    if (is_new)
        member->counterpart = counterpart;
    return (member->counterpart == counterpart && member->type == type) ||
           fail(error, "'%s' is a different object in %s", name, state->comparison->original.file);
}

static bool match_links(const struct links *copy, const struct links *original, const char *file,
                        struct error *error)
{
    for (size_t i = 0; i < copy->all.count; i++) {
        const struct link *const a = &copy->all.items[i];
        const struct link *const b = i < original->all.count ? &original->all.items[i] : NULL;
        if (!b || strcmp(a->name, b->name) < 0)
            return fail(error, "holds '%s', which %s lacks", a->name, file);
        if (strcmp(a->name, b->name) > 0)
            return fail(error, "lacks '%s', which %s holds", b->name, file);
        if (a->type != b->type || a->value_size != b->value_size ||
            (a->value && memcmp(a->value, b->value, a->value_size) != 0))
            return fail(error, "the link '%s' leads elsewhere in %s", a->name, file);
    }
    return original->all.count <= copy->all.count ||
           fail(error, "lacks '%s', which %s holds", original->all.items[copy->all.count].name,
                file);
}

static bool compare_links(struct compared_pair *pair, const struct object *group,
                          struct error *error)
{
    const struct compare_state *const state = pair->state;
    struct links copy, original = {0};
    bool same = links_list(pair->copy, H5_INDEX_NAME, &copy, error);
    if (same && state->has_original)
        same = (links_list(pair->original, H5_INDEX_NAME, &original, error) ||
                blame_original(state, error)) &&
               match_links(&copy, &original, state->comparison->original.file, error);
    links_free(&original);
    for (size_t i = 0; same && i < copy.all.count; i++)
        same = copy.all.items[i].type != H5L_TYPE_HARD ||
               meet_member(pair, group, copy.all.items[i].name, error);
    links_free(&copy);
    return same;
}

static bool compare_contents(struct compared_pair *pair, const struct object *object,
                             struct error *error)
{
    if (object->type == H5O_TYPE_DATASET && !compare_dataset(pair, error))
        return false;
    if (object->type == H5O_TYPE_NAMED_DATATYPE && pair->state->has_original &&
        H5Tequal(pair->copy, pair->original) <= 0)
        return fail(error, "is a different type in %s", pair->state->comparison->original.file);
    return compare_attributes(pair, error);
}

typedef bool pair_check(struct compared_pair *pair, const struct object *object,
                        struct error *error);

static bool open_pair(struct compared_pair *pair, const struct object *object, struct error *error)
{
    const struct comparison *const comparison = pair->state->comparison;
    pair->copy = object_open(comparison->copy.id, object);
    if (pair->copy < 0)
        return fail_hdf5(error, "cannot open it");
    if (!pair->state->has_original ||
        (pair->original = object_open(comparison->original.id, object)) >= 0)
        return true;
    error_set_hdf5(error, "cannot open it");
    return blame_original(pair->state, error);
}

static bool check_object(struct compare_state *state, const struct object *object,
                         pair_check *check, struct error *error)
{
    const struct compared_group *const copy = &state->comparison->copy;
    char *const path =
        format_text(error, "%s%s", copy->path, *copy->path || *object->path ? object->path : "/");
    if (!path)
        return false;
    struct compared_pair pair = {.state = state, .path = path};
    const bool passed = (open_pair(&pair, object, error) && check(&pair, object, error)) ||
                        fail_within(error, "%s", path);
    handle_close(&pair.copy);
    handle_close(&pair.original);
    free(path);
    return passed;
}

/* Values come second, since a reference may point to any object. */
static bool walk(struct compare_state *state, struct error *error)
{
    const struct comparison *const comparison = state->comparison;
    const struct objects *const objects = &state->objects;
    struct compared_pair roots = {state, "", comparison->copy.id, comparison->original.id, false};
    if (!meet_member(&roots, NULL, ".", error))
        return false;
    for (size_t i = 0; i < objects->met.count; i++)
        if (objects->met.items[i]->type == H5O_TYPE_GROUP &&
            !check_object(state, objects->met.items[i], compare_links, error))
            return false;
    for (size_t i = 0; i < objects->met.count; i++) {
        progress_update(comparison->progress, i, objects->met.count);
        if (!check_object(state, objects->met.items[i], compare_contents, error))
            return false;
    }
    return true;
}

bool compare_groups(struct comparison *comparison, struct error *error)
{
    struct compare_state state = {.comparison = comparison,
                                  .has_original = comparison->original.id > 0,
                                  .original.masks.mending = MEND_ALL};
    const bool walked = walk(&state, error);
    if (state.has_wrong_value)
        *error = state.wrong_value;
    objects_free(&state.objects);
    source_free(&state.copy);
    source_free(&state.original);
    array_free(&state.largest_errors);
    return (walked && !state.has_wrong_value) || fail_within(error, "%s", comparison->copy.file);
}

bool compare_user_blocks(const struct comparison *comparison, struct error *error)
{
    const struct compared_group *const copy = &comparison->copy;
    const struct compared_group *const original = &comparison->original;
    const hsize_t size = file_user_block_size(original->id);
    const hsize_t copy_size = file_user_block_size(copy->id);
    for (hsize_t at = 0; at < size; at += USER_BLOCK_UNIT) {
        char held[USER_BLOCK_UNIT] = {0}, wanted[USER_BLOCK_UNIT] = {0};
        if (pread(file_descriptor(original->id), wanted, sizeof wanted, (off_t)at) < 0 ||
            (at < copy_size && pread(file_descriptor(copy->id), held, sizeof held, (off_t)at) < 0))
            return fail_errno(error, "cannot compare the user blocks of %s and %s", copy->file,
                              original->file);
        if (memcmp(held, wanted, sizeof held) != 0)
            return fail(error, "%s: its user block differs from %s", copy->file, original->file);
    }
    return true;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->lossy_fields.count; i++)
        free(comparison->lossy_fields.items[i].label);
    array_free(&comparison->lossy_fields);
}
