/* Both checks count equal neighbours in a sorted list. A field's entry is "SERIES/KIND NAME". */
#include "h5tools/merge/capacity.h"

#include "h5tools/base/limits.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/merge/plan.h"

#include <string.h>

bool capacity_check_nodes(const struct plan *plan, struct error *error)
{
    const struct plan_node *const nodes = plan->nodes.items;
    if (plan->nodes.count > MAX_NODE_STEPS)
        return fail_as(ERROR_PAST_LIMIT, error,
                       "it would hold more than the limit of %u node-steps", MAX_NODE_STEPS);
    for (size_t i = 0, steps = 0, in_step = 0; i < plan->nodes.count; i++) {
        const bool is_new_step = i == 0 || strcmp(nodes[i - 1].step, nodes[i].step) != 0;
        steps += is_new_step;
        in_step = is_new_step ? 1 : in_step + 1;
        if (steps > MAX_GROUP_MEMBERS)
            return fail_as(ERROR_PAST_LIMIT, error, "it would hold more than the limit of %u steps",
                           MAX_GROUP_MEMBERS);
        if (in_step > MAX_GROUP_MEMBERS)
            return fail_as(ERROR_PAST_LIMIT, error,
                           "step %s would hold more than the limit of %u nodes", nodes[i].step,
                           MAX_GROUP_MEMBERS);
    }
    return true;
}

/* Readers treat two fields of one name as different if their kinds of number differ. */
static char kind_of(hid_t type, unsigned field)
{
    SCOPED hid_t member = H5Tget_member_type(type, field);
    if (H5Tget_class(member) != H5T_INTEGER)
        return 'f';
    return H5Tget_sign(member) == H5T_SGN_NONE ? 'u' : 'i';
}

bool capacity_add_fields(struct name_list *fields, const char *table_path, hid_t type,
                         struct error *error)
{
    const int count = H5Tget_nmembers(type);
    bool added = true;
    for (int i = 0; added && i < count; i++) {
        char *const name = H5Tget_member_name(type, (unsigned)i);
        char *const entry = format_text(error, "%.*s/%c %s", (int)strcspn(table_path, "/"),
                                        table_path, kind_of(type, (unsigned)i), name ? name : "");
        added = entry && name_list_append(fields, entry, error);
        free(entry);
        H5free_memory(name);
    }
    return added;
}

bool capacity_check_fields(const struct name_list *fields, struct error *error)
{
    for (size_t i = 0, series = 0, in_series = 0; i < fields->count; i++) {
        const char *const entry = fields->names[i];
        const size_t length = strcspn(entry, "/");
        const bool is_new_series = i == 0 || strncmp(fields->names[i - 1], entry, length + 1) != 0;
        series += is_new_series;
        in_series = is_new_series ? 1 : in_series + 1;
        if (series > MAX_SERIES)
            return fail_as(ERROR_PAST_LIMIT, error,
                           "the job would hold more than the limit of %u series", MAX_SERIES);
        if (in_series > MAX_FIELDS)
            return fail_as(ERROR_PAST_LIMIT, error,
                           "the series %.*s would hold more than the limit of %u fields",
                           (int)length, entry, MAX_FIELDS);
    }
    return true;
}
