/* Comparing one object's values and attributes. Declared in compare_state.h. */
#include "h5tools/hdf5/compare_state.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/loss.h"
#include "h5tools/hdf5/values.h"
#include "h5tools/job/layout.h"

#include <math.h>
#include <string.h>

static bool same_region(hid_t a, hid_t b)
{
    hsize_t a_bounds[2][H5S_MAX_RANK] = {0}, b_bounds[2][H5S_MAX_RANK] = {0};
    const hssize_t count = H5Sget_select_npoints(a);
    return count == H5Sget_select_npoints(b) &&
           (count == 0 || (H5Sget_select_bounds(a, a_bounds[0], a_bounds[1]) >= 0 &&
                           H5Sget_select_bounds(b, b_bounds[0], b_bounds[1]) >= 0 &&
                           memcmp(a_bounds, b_bounds, sizeof a_bounds) == 0));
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
        return ", and one of the two is marked as missing";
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

static bool add_field_errors(const struct compared_pair *pair, struct error *error)
{
    struct comparison *const comparison = pair->state->comparison;
    const struct element *const element = &pair->state->copy.described.element;
    for (size_t i = 0; i < element->leaves.count; i++) {
        const struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->past_bound == 0)
            continue;
        const struct field_error field = {
            loss_field_label(pair->path, leaf, comparison->in_profile, error), leaf->past_bound,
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
    if (!source_start(&state->original, pair->original, state->comparison->in_profile, error))
        return blame_original(state, error);
    if (!element_cache_equal(&state->copy.described, &state->original.described))
        return fail(error, "has another type in %s", file);
    if (!shape_equal(&state->copy.shape, &state->original.shape))
        return fail(error, "has another shape in %s: %ju elements, not %ju", file,
                    (uintmax_t)state->original.shape.count, (uintmax_t)state->copy.shape.count);
    struct loss loss;
    const bool planned = loss_plan(pair->copy, pair->path, element, NULL, &loss, error);
    free(loss.record);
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

bool compare_dataset(struct compared_pair *pair, struct error *error)
{
    struct compare_state *const state = pair->state;
    bool is_sparse = false;
    if (!source_start(&state->copy, pair->copy, state->comparison->in_profile, error) ||
        (state->has_original && !start_original(pair, error)) ||
        !compare_blocks(pair, &state->copy, &is_sparse, error))
        return false;
    if (!state->has_original)
        return true;
    if (is_sparse &&
        (!compare_blocks(pair, &state->original, &is_sparse, error) || !compare_fill(pair, error)))
        return false;
    return add_field_errors(pair, error);
}

/* Attributes by which a faithful copy may differ: our own, and one that sh5util may leave out. */
static bool is_excused(const struct compared_pair *pair, const char *name, bool is_in_both)
{
    if (strcmp(name, TOLERANCE_ATTRIBUTE) == 0)
        return pair->has_bounds;
    return !is_in_both && pair->state->comparison->in_profile &&
           (strcmp(name, JOB_ID_ATTRIBUTE) == 0 || strcmp(name, NODE_COUNT_ATTRIBUTE) == 0);
}

static bool match_attribute(void *context, struct attribute *copy, struct error *error)
{
    struct compared_pair *const pair = context;
    if (!pair->state->has_original)
        return true;
    const char *const file = pair->state->comparison->original.file;
    const bool is_in_both = H5Aexists(pair->original, copy->name) != 0;
    if (is_excused(pair, copy->name, is_in_both))
        return true;
    if (!is_in_both)
        return fail(error, "has the attribute '%s', which %s lacks", copy->name, file);
    struct attribute original;
    struct value_comparison values = {
        .element = &copy->element, .same_target = same_target, .context = pair};
    const bool same = (attribute_load(pair->original, copy->name, &original, error) ||
                       blame_original(pair->state, error)) &&
                      ((copy->element.fingerprint == original.element.fingerprint &&
                        shape_equal(&copy->shape, &original.shape) &&
                        values_match(&values, copy->values, original.values, copy->shape.count)) ||
                       fail(error, "the attribute '%s' differs from %s", copy->name, file));
    attribute_free(&original);
    return same;
}

static bool require_attribute(void *context, struct attribute *original, struct error *error)
{
    const struct compared_pair *const pair = context;
    return H5Aexists(pair->copy, original->name) > 0 || is_excused(pair, original->name, false) ||
           fail(error, "lacks the attribute '%s', which %s has", original->name,
                pair->state->comparison->original.file);
}

bool compare_attributes(struct compared_pair *pair, struct error *error)
{
    return attributes_visit(pair->copy, H5_INDEX_NAME, match_attribute, pair, error) &&
           (!pair->state->has_original ||
            attributes_visit(pair->original, H5_INDEX_NAME, require_attribute, pair, error));
}
