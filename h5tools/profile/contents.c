/* Telling what a profile holds. Declared in profile.h. */
#include "h5tools/profile/profile_state.h"

#include <string.h>

/* A message names this many of each kind, and counts the rest. */
#define NAMES_SHOWN 6U

static bool add_series(struct profile *profile, const struct profile_node *node,
                       struct name_list *series, struct error *error)
{
    hid_t group = H5I_INVALID_HID;
    if (!profile_open_group(profile, node, &group, error))
        return false;
    struct name_list members;
    bool added =
        group_list(group, &members, error) || fail_within(error, "%s: %s", node->file, node->group);
    H5Gclose(group);
    for (size_t i = 0; added && i < members.count; i++)
        added = name_list_insert(series, members.names[i], error);
    name_list_free(&members);
    return added;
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

struct phrase {
    char text[512];
};

/* "no steps", "step 0" or "steps 0, 1 and 9 more". Frees the list. */
static struct phrase phrase_of(struct name_list *list, const char *one, const char *several)
{
    struct phrase phrase;
    const size_t room = sizeof phrase.text;
    size_t used = (size_t)snprintf(phrase.text, room, "%s%s", list->count ? "" : "no ",
                                   list->count == 1 ? one : several);
    for (size_t i = 0; i < list->count && i < NAMES_SHOWN; i++)
        used += (size_t)snprintf(phrase.text + used, room - used, "%s %.64s", i ? "," : "",
                                 list->names[i]);
    if (list->count > NAMES_SHOWN)
        snprintf(phrase.text + used, room - used, " and %zu more", list->count - NAMES_SHOWN);
    name_list_free(list);
    return phrase;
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
        name_list_insert(&steps, node->step, &ignored);
        name_list_insert(&nodes, node->name, &ignored);
        add_series(profile, node, &series, &ignored);
    }
    error_set(error, "%s: no %s%s; it holds %s; %s; %s", profile->name, what,
              selected && profile->unselected.count ? " in the selected steps and nodes" : "",
              phrase_of(&steps, "step", "steps").text, phrase_of(&nodes, "node", "nodes").text,
              phrase_of(&series, "series", "series").text);
}
