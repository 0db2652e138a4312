#include "h5tools/hdf5/compare_state.h"

#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"

#include <string.h>
#include <unistd.h>

bool blame_original(const struct compare_state *state, struct error *error)
{
    return fail_within(error, "in the original, %s", state->comparison->original.file);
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
           fail(error, "'%s' is another object in %s", name, state->comparison->original.file);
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
        return fail(error, "is another type in %s", pair->state->comparison->original.file);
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
                                  .has_original = comparison->original.id > 0};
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
