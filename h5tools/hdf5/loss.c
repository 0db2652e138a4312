#include "h5tools/hdf5/loss.h"

#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "plugins/hdf5/include/h5prof.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

const char *table_name_in_path(const char *path, size_t *length)
{
    const char *end = path + strlen(path);
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    if (slash && slash > path && slash + 1 + strspn(slash + 1, "0123456789") == end) {
        end = slash;
        slash = memrchr(path, '/', (size_t)(end - path));
    }
    const char *const start = slash ? slash + 1 : path;
    *length = (size_t)(end - start);
    return start;
}

/* The length of QUALIFIER if `name` is "QUALIFIER.field"; 0 if it is "field"; else -1. */
static ptrdiff_t qualifier_length(const char *name, const char *field)
{
    const ptrdiff_t extra = (ptrdiff_t)strlen(name) - (ptrdiff_t)strlen(field);
    if (extra < 0 || strcmp(name + extra, field) != 0)
        return -1;
    if (extra == 0)
        return 0;
    return extra > 1 && name[extra - 1] == '.' ? extra - 1 : -1;
}

static bool names_path(const char *name, size_t length, const char *path)
{
    const char *const wanted = *name == '/' || *path != '/' ? path : path + 1;
    return strlen(wanted) == length && memcmp(name, wanted, length) == 0;
}

static bool names_table(const struct tolerances *asked, const char *name, size_t length,
                        const char *path)
{
    size_t table_length;
    const char *const table = table_name_in_path(path, &table_length);
    return (length == table_length && memcmp(name, table, length) == 0) ||
           (asked->is_alias && asked->is_alias(name, length, table, table_length));
}

/* 0 if the name does not match this leaf. The more specific the match, the higher the result. */
static int closeness(const struct tolerances *asked, const char *name, const char *path,
                     const struct leaf *leaf)
{
    if (!*leaf->name)
        return names_path(name, strlen(name), path);
    const ptrdiff_t length = qualifier_length(name, leaf->name);
    if (length <= 0)
        return length == 0;
    if (names_path(name, (size_t)length, path))
        return 3;
    return names_table(asked, name, (size_t)length, path) ? 2 : 0;
}

static const struct tolerance *closest(struct tolerances *asked, const char *path,
                                       const struct leaf *leaf, bool can_lose)
{
    const struct tolerance *best = NULL;
    int best_closeness = 0;
    for (size_t i = 0; i < asked->entries.count; i++) {
        struct tolerance *const entry = &asked->entries.items[i];
        const int found = closeness(asked, entry->field, path, leaf);
        if (found > 0)
            entry->match = MAX(entry->match, can_lose ? MATCHED_FLOAT : MATCHED_EXACT_TYPE);
        if (found > best_closeness) {
            best = entry;
            best_closeness = found;
        }
    }
    return best;
}

/*
 * A name in the Tolerance attribute refers to this dataset, whatever series or path it had when the
 * name was stored. It matches the leaves with the longest name that it ends in.
 */
static void apply_recorded(const struct tolerance *entry, struct element *element)
{
    const char *meant = "";
    for (size_t i = 0; i < element->leaves.count; i++) {
        const char *const name = element->leaves.items[i].name;
        if (strlen(name) > strlen(meant) && qualifier_length(entry->field, name) >= 0)
            meant = name;
    }
    for (size_t i = 0; i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->kind == LEAF_FLOAT && strcmp(leaf->name, meant) == 0)
            leaf->past_bound = MAX(leaf->past_bound, entry->bound);
    }
}

/*
 * Sets `foreign` for another program's attribute of that name, which is copied but not interpreted.
 */
static bool read_recorded_bounds(hid_t dataset, struct tolerances *recorded, bool *foreign,
                                 struct error *error)
{
    const htri_t exists = H5Aexists(dataset, TOLERANCE_ATTRIBUTE);
    if (exists <= 0)
        return exists == 0 || fail_hdf5(error, "cannot list its attributes");
    char *text = NULL;
    *foreign = !attribute_read_text(dataset, TOLERANCE_ATTRIBUTE, &text, error) ||
               !tolerances_parse(text, recorded, error);
    free(text);
    return true;
}

static bool read_filter_bound(hid_t dataset, double *bound, struct error *error)
{
    enum h5prof_mode mode;
    SCOPED hid_t creation = H5Dget_create_plist(dataset);
    return (creation >= 0 && h5prof_get_tolerance(creation, &mode, bound) >= 0) ||
           fail_hdf5(error, "cannot read its filters");
}

static bool is_first_of_its_name(const struct element *element, const struct leaf *leaf)
{
    for (const struct leaf *earlier = element->leaves.items; earlier < leaf; earlier++)
        if (strcmp(earlier->name, leaf->name) == 0)
            return false;
    return true;
}

static bool append_entry(char **text, const char *field, const char *bound, struct error *error)
{
    char *const longer =
        format_text(error, "%s%s%s=%s", *text ? *text : "", *text ? "," : "", field, bound);
    free(*text);
    *text = longer;
    return longer != NULL;
}

/* The filter's bound goes into the Tolerance attribute, since the copy's filter is lossless. */
static bool apply_filter_bound(double bound, const char *path, struct element *element,
                               struct loss *loss, struct error *error)
{
    for (size_t i = 0; i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->kind != LEAF_FLOAT)
            continue;
        /*
         * If the attribute has a bound too, another program has added loss to ours, so they add up.
         */
        leaf->past_bound += bound;
        char text[32];
        snprintf(text, sizeof text, "%.15g", leaf->past_bound);
        if (is_first_of_its_name(element, leaf) &&
            !append_entry(&loss->bounds_text, *leaf->name ? leaf->name : path, text, error))
            return false;
    }
    return true;
}

static bool apply_asked(struct tolerances *asked, const struct tolerances *recorded,
                        const char *path, struct element *element, struct loss *loss,
                        struct error *error)
{
    for (size_t i = 0; i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        const bool can_lose = leaf->kind == LEAF_FLOAT && element_is_plain(element);
        const struct tolerance *const entry = closest(asked, path, leaf, can_lose);
        if (!entry || !can_lose)
            continue;
        if (leaf->past_bound > 0) {
            loss->spared |= leaf->past_bound != entry->bound;
            continue;
        }
        for (size_t r = 0; !loss->has_new && r < recorded->entries.count; r++) {
            const struct tolerance *const old = &recorded->entries.items[r];
            if (!append_entry(&loss->bounds_text, old->field, old->bound_text, error))
                return false;
        }
        leaf->new_bound = entry->bound;
        loss->has_new = true;
        if (is_first_of_its_name(element, leaf) &&
            !append_entry(&loss->bounds_text, entry->field, entry->bound_text, error))
            return false;
    }
    return true;
}

bool loss_plan(hid_t dataset, const char *path, struct element *element, struct tolerances *asked,
               struct loss *loss, struct error *error)
{
    *loss = (struct loss){0};
    for (size_t i = 0; i < element->leaves.count; i++)
        element->leaves.items[i].past_bound = element->leaves.items[i].new_bound = 0;
    struct tolerances recorded = {0};
    bool foreign = false;
    double filter_bound = 0;
    if (dataset >= 0 && (!read_filter_bound(dataset, &filter_bound, error) ||
                         !read_recorded_bounds(dataset, &recorded, &foreign, error)))
        return false;
    for (size_t i = 0; i < recorded.entries.count; i++)
        apply_recorded(&recorded.entries.items[i], element);
    loss->has_past = filter_bound > 0 || recorded.entries.count > 0;
    const bool planned =
        (filter_bound == 0 || apply_filter_bound(filter_bound, path, element, loss, error)) &&
        (!asked || apply_asked(asked, &recorded, path, element, loss, error));
    tolerances_free(&recorded);
    if (planned && foreign && loss->bounds_text)
        return fail(error, "cannot record its bounds: it has an unrelated attribute named %s",
                    TOLERANCE_ATTRIBUTE);
    return planned;
}
