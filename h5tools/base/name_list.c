#include "h5tools/base/name_list.h"

#include "h5tools/base/memory.h"

#include <stdio.h>
#include <string.h>

/* A message names this many of each kind, and counts the rest. */
#define NAMES_SHOWN 6U

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool name_list_append(struct name_list *list, const char *name, struct error *error)
{
    if (!array_grow(&list->names, &list->capacity, list->count + 1, sizeof *list->names, error))
        return false;
    char *const copy = copy_text(name, error);
    if (copy)
        list->names[list->count++] = copy;
    return copy;
}

bool name_list_contains(const struct name_list *list, const char *name)
{
    return list->count > 0 &&
           bsearch(&name, list->names, list->count, sizeof *list->names, compare_names);
}

bool name_list_insert(struct name_list *list, const char *name, struct error *error)
{
    if (name_list_contains(list, name))
        return true;
    if (!name_list_append(list, name, error))
        return false;
    char *const copy = list->names[list->count - 1];
    size_t place = list->count - 1;
    for (; place > 0 && strcmp(list->names[place - 1], copy) > 0; place--)
        list->names[place] = list->names[place - 1];
    list->names[place] = copy;
    return true;
}

void name_list_free(struct name_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (struct name_list){0};
}

void name_list_sort(struct name_list *list)
{
    if (list->count == 0)
        return;
    qsort(list->names, list->count, sizeof *list->names, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (strcmp(list->names[i], list->names[kept - 1]) == 0)
            free(list->names[i]);
        else
            list->names[kept++] = list->names[i];
    }
    list->count = kept;
}

struct phrase name_list_phrase(const struct name_list *list, const char *one, const char *several)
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
    return phrase;
}
