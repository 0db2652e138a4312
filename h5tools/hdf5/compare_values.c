/* Comparing one object's values and attributes. Declared in compare_state.h. */
#include "h5tools/hdf5/compare_state.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/blocks.h"
#include "h5tools/hdf5/dialect.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/loss.h"
#include "h5tools/hdf5/values.h"

#include <limits.h>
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

/* "/run/table.power", or in a record of samples, where tables come in kinds, "table.power". */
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

/* Closes both spaces. */
static bool same_selection(hid_t first, hid_t second)
{
    SCOPED hid_t a = first;
    SCOPED hid_t b = second;
    if (H5Sget_select_type(a) != H5Sget_select_type(b))
        return false;
    if (H5Sget_select_type(a) != H5S_SEL_HYPERSLABS)
        return a >= 0;
    if (H5Sis_regular_hyperslab(a) <= 0 || H5Sis_regular_hyperslab(b) <= 0)
        return same_region(a, b);
    hsize_t x[4][H5S_MAX_RANK] = {0}, y[4][H5S_MAX_RANK] = {0};
    return H5Sget_regular_hyperslab(a, x[0], x[1], x[2], x[3]) >= 0 &&
           H5Sget_regular_hyperslab(b, y[0], y[1], y[2], y[3]) >= 0 && memcmp(x, y, sizeof x) == 0;
}

typedef ssize_t name_getter(hid_t creation, size_t index, char *name, size_t size);

static bool same_name(name_getter *get, hid_t a, hid_t b, size_t index)
{
    char x[PATH_MAX] = "", y[PATH_MAX] = "";
    return get(a, index, x, sizeof x - 1) >= 0 && get(b, index, y, sizeof y - 1) >= 0 &&
           strcmp(x, y) == 0;
}

/* These two take creation lists. */
static bool same_virtual_sources(hid_t a, hid_t b)
{
    size_t count = 0, other_count = 0;
    bool same = H5Pget_virtual_count(a, &count) >= 0 &&
                H5Pget_virtual_count(b, &other_count) >= 0 && count == other_count;
    for (size_t i = 0; same && i < count; i++)
        same = same_name(H5Pget_virtual_filename, a, b, i) &&
               same_name(H5Pget_virtual_dsetname, a, b, i) &&
               same_selection(H5Pget_virtual_vspace(a, i), H5Pget_virtual_vspace(b, i)) &&
               same_selection(H5Pget_virtual_srcspace(a, i), H5Pget_virtual_srcspace(b, i));
    return same;
}

static bool same_external_files(hid_t a, hid_t b)
{
    const int count = H5Pget_external_count(a);
    bool same = count == H5Pget_external_count(b);
    for (int i = 0; same && i < count; i++) {
        char x[PATH_MAX] = "", y[PATH_MAX] = "";
        off_t offsets[2];
        hsize_t sizes[2];
        same = H5Pget_external(a, (unsigned)i, sizeof x - 1, x, &offsets[0], &sizes[0]) >= 0 &&
               H5Pget_external(b, (unsigned)i, sizeof y - 1, y, &offsets[1], &sizes[1]) >= 0 &&
               strcmp(x, y) == 0 && offsets[0] == offsets[1] && sizes[0] == sizes[1];
    }
    return same;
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
        const bool same = H5Pget_layout(original) == H5D_VIRTUAL
                              ? same_virtual_sources(copy, original)
                              : same_external_files(copy, original);
        return same ? compare_fill(pair, error)
                    : fail(error, "takes its values from elsewhere than in %s", file);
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

bool compare_dataset(struct compared_pair *pair, struct error *error)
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
    const bool is_in_both = H5Aexists(pair->original, copy->name) != 0;
    if (is_excused(pair, copy->name, is_in_both))
        return true;
    if (!is_in_both)
        return pair->state->comparison->allows_added_attributes ||
               fail(error, "has the attribute '%s', which %s lacks", copy->name, file);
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
