/* Telling what a profile holds. Declared in profile.h. */
#include "h5tools/job/profile_state.h"

#include <sys/stat.h>

static bool note_series(void *series, const struct node_member *member, struct error *error)
{
    const struct name_list *const known = series;
    if (member->is_group || name_list_contains(known, member->series))
        return true;
    if (known->count == MAX_SERIES)
        return fail(error, "the job holds more than the limit of %u series", MAX_SERIES);
    return name_list_insert(series, member->series, error);
}

static bool add_series(struct profile *profile, const struct profile_node *node,
                       struct name_list *series, struct error *error)
{
    static const struct series_choice one_table_of_each = {.first_task_only = true};
    hid_t group = H5I_INVALID_HID;
    if (!profile_open_group(profile, node, &group, error))
        return false;
    const bool added = node_visit_series(group, &one_table_of_each, note_series, series, error);
    H5Gclose(group);
    return added || fail_within(error, "%s: %s", node->file, node->group);
}

bool profile_list_series(struct profile *profile, struct name_list *series, struct error *error)
{
    *series = (struct name_list){0};
    for (size_t i = 0; i < profile->nodes.count; i++) {
        if (!add_series(profile, &profile->nodes.items[i], series, error)) {
            name_list_free(series);
            return false;
        }
    }
    return true;
}

struct profile_size profile_size(const struct profile *profile)
{
    struct profile_size size = {0};
    bool saw_main_file = false;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const char *const path = profile->nodes.items[i].file;
        struct stat status;
        if ((saw_main_file && path == profile->main_file) || stat(path, &status) != 0)
            continue;
        saw_main_file |= path == profile->main_file;
        size.files++;
        size.bytes += (uint64_t)status.st_size;
    }
    return size;
}

void profile_explain_absence(struct profile *profile, const char *what, struct error *error)
{
    struct name_list steps = {0};
    struct name_list nodes = {0};
    struct name_list series = {0};
    const size_t selected = profile->nodes.count;
    /* The message is worth giving even if it lacks what cannot be read. */
    struct error ignored;
    for (size_t i = 0; i < selected + profile->unselected.count; i++) {
        const struct profile_node *const node =
            i < selected ? &profile->nodes.items[i] : &profile->unselected.items[i - selected];
        name_list_append(&steps, node->step, &ignored);
        name_list_append(&nodes, node->name, &ignored);
        add_series(profile, node, &series, &ignored);
    }
    name_list_sort(&steps);
    name_list_sort(&nodes);
    error_set(error, "%s: no %s%s; it holds %s; %s; %s", profile->name, what,
              selected && profile->unselected.count ? " in the selected steps and nodes" : "",
              name_list_phrase(&steps, "step", "steps").text,
              name_list_phrase(&nodes, "node", "nodes").text,
              name_list_phrase(&series, "series", "series").text);
    name_list_free(&steps);
    name_list_free(&nodes);
    name_list_free(&series);
}

void profile_explain_missing_series(struct profile *profile, const struct series_choice *series,
                                    struct error *error)
{
    struct error what;
    if (series->task[0])
        error_set(&what, "task %s", series->task);
    else
        error_set(&what, "series '%s'", series->series);
    profile_explain_absence(profile, what.message, error);
}
