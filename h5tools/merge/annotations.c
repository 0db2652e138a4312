/* Attributes are kept here packed, as workers send them, so that they depend on no open file. */
#include "h5tools/merge/annotations.h"

#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/missing.h"
#include "h5tools/merge/errand.h"

#include <search.h>
#include <string.h>

bool attribute_is_merges_own(const char *name)
{
    return strcmp(name, JOB_ID_ATTRIBUTE) == 0 || strcmp(name, STEP_COUNT_ATTRIBUTE) == 0 ||
           strcmp(name, NODE_COUNT_ATTRIBUTE) == 0 || strcmp(name, MISSING_NODES_ATTRIBUTE) == 0;
}

static int compare_annotations(const void *left, const void *right)
{
    const struct annotation *const a = left;
    const struct annotation *const b = right;
    const int order = strcmp(a->group, b->group);
    return order ? order : strcmp(a->name, b->name);
}

static void annotation_free(void *item)
{
    struct annotation *const annotation = item;
    packet_free(&annotation->packed);
    free(annotation->group);
    free(annotation);
}

bool annotations_add(struct annotations *annotations, const char *group,
                     const struct attribute *attribute, struct error *error)
{
    struct annotation *const added = allocate(1, sizeof *added, error);
    if (!added)
        return false;
    added->hash = attribute_hash(attribute, 0);
    added->header_bytes = attribute_header_bytes(attribute);
    added->group = format_text(error, "%s%c%s", group, '\0', attribute->name);
    if (added->group && attribute_put(&added->packed, attribute, error) &&
        array_reserve(&annotations->all, annotations->all.count + 1, error)) {
        added->name = added->group + strlen(group) + 1;
        struct annotation *const *const entered =
            added->packed.failed ? NULL
                                 : tsearch(added, &annotations->by_name, compare_annotations);
        if (entered && *entered == added) {
            annotations->all.items[annotations->all.count++] = added;
            return true;
        }
        error_set(error, "cannot keep %s", attribute_label(attribute->name).text);
    }
    annotation_free(added);
    return false;
}

/* "NAME (step STEP, NODE)", and if that is taken too, with a number from 2 on. */
static char *name_after_clash(const char *name, const char *step, const char *node,
                              unsigned clashes, struct error *error)
{
    if (strcmp(name, COMMENT_AS_ATTRIBUTE) == 0)
        name = "Comment";
    return clashes == 0 ? format_text(error, "%s (step %s, %s)", name, step, node)
                        : format_text(error, "%s (step %s, %s, %u)", name, step, node, clashes + 1);
}

bool annotations_require_from_input(hid_t job_file, const struct attribute *attribute,
                                    const char *step, const char *node, struct error *error)
{
    char *name = copy_text(attribute->name, error);
    bool is_there = false;
    for (unsigned clashes = 0; name && !is_there; clashes++) {
        struct attribute stored;
        const bool exists = attribute_load(job_file, name, &stored, error);
        is_there = exists && attribute_hash(&stored, 0) == attribute_hash(attribute, 0);
        attribute_free(&stored);
        const bool is_taken = exists || attribute_is_merges_own(name);
        free(name);
        name = is_taken ? name_after_clash(attribute->name, step, node, clashes, error) : NULL;
    }
    free(name);
    return is_there || fail(error, "lacks %s", attribute_label(attribute->name).text);
}

static size_t find(const struct annotations *annotations, const char *group, const char *name)
{
    struct annotation *const *const all = annotations->all.items;
    size_t i = 0;
    while (i < annotations->all.count &&
           (strcmp(all[i]->group, group) != 0 || strcmp(all[i]->name, name) != 0))
        i++;
    return i;
}

bool annotations_hold(const struct annotations *annotations, const char *group, const char *name)
{
    return find(annotations, group, name) < annotations->all.count;
}

size_t annotations_header_bytes(const struct annotations *annotations, const char *group)
{
    size_t bytes = 0;
    for (size_t i = 0; i < annotations->all.count; i++)
        if (strcmp(annotations->all.items[i]->group, group) == 0)
            bytes += annotations->all.items[i]->header_bytes;
    return bytes;
}

void annotations_remove(struct annotations *annotations, const char *group, const char *name)
{
    const size_t i = find(annotations, group, name);
    if (i == annotations->all.count)
        return;
    struct annotation **const all = annotations->all.items;
    tdelete(all[i], &annotations->by_name, compare_annotations);
    annotation_free(all[i]);
    all[i] = all[--annotations->all.count];
}

bool annotations_add_from_input(struct annotations *annotations, const struct attribute *attribute,
                                const char *step, const char *node, struct error *error)
{
    char root[] = "/";
    char *new_name = NULL;
    struct attribute renamed = *attribute;
    bool added = false;
    /* A requeued job can bring another value from the same step and node. */
    for (unsigned clashes = 0; renamed.name; clashes++) {
        struct annotation *const *const known =
            tfind(&(struct annotation){root, .name = renamed.name}, &annotations->by_name,
                  compare_annotations);
        if (known ? (*known)->hash == attribute_hash(attribute, 0)
                  : !attribute_is_merges_own(renamed.name)) {
            added = known || annotations_add(annotations, root, &renamed, error);
            break;
        }
        free(new_name);
        renamed.name = new_name = name_after_clash(attribute->name, step, node, clashes, error);
    }
    free(new_name);
    return added;
}

typedef bool annotation_action(const struct annotation *annotation, hid_t group,
                               struct error *error);

static bool for_each(const struct annotations *annotations, hid_t file, annotation_action *act,
                     struct error *error)
{
    for (size_t i = 0; i < annotations->all.count; i++) {
        const struct annotation *const annotation = annotations->all.items[i];
        SCOPED hid_t group = H5Gopen2(file, annotation->group, H5P_DEFAULT);
        if (group >= 0 && !act(annotation, group, error))
            return false;
    }
    return true;
}

static bool store(const struct annotation *annotation, hid_t group, struct error *error)
{
    struct packet packed = annotation->packed;
    struct attribute attribute;
    const bool stored = attribute_take(&packed, &attribute, error) &&
                        attribute_store(group, &attribute, attribute.type, error);
    attribute_free(&attribute);
    return stored;
}

static bool check(const struct annotation *annotation, hid_t group, struct error *error)
{
    struct attribute attribute;
    const bool is_same = attribute_load(group, annotation->name, &attribute, error) &&
                         (attribute_hash(&attribute, 0) == annotation->hash ||
                          fail(error, "%s differs", attribute_label(annotation->name).text));
    attribute_free(&attribute);
    return is_same;
}

bool annotations_store(const struct annotations *annotations, hid_t file, struct error *error)
{
    return for_each(annotations, file, store, error);
}

bool annotations_check(const struct annotations *annotations, hid_t file, struct error *error)
{
    return for_each(annotations, file, check, error);
}

void annotations_free(struct annotations *annotations)
{
    tdestroy(annotations->by_name, annotation_free);
    array_free(&annotations->all);
    annotations->by_name = NULL;
}
