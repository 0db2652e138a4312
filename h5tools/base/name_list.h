/*
 * A set of names, such as a job's steps or a node's series, kept as a sorted array of copies. The
 * order is that of strcmp(), which is also the order in which HDF5 lists a group.
 */
#ifndef H5TOOLS_BASE_NAME_LIST_H
#define H5TOOLS_BASE_NAME_LIST_H

#include "h5tools/base/error.h"

#include <stddef.h>

/* Sorted as sh5util visits them: "10" before "2". */
struct name_list {
    char **names;
    size_t count;
    size_t capacity;
};

/* Adds a copy in its place, unless the name is there already. */
bool name_list_insert(struct name_list *list, const char *name, struct error *error);
/* For many names in any order: append them all, then sort, which also drops repeats. */
bool name_list_append(struct name_list *list, const char *name, struct error *error);
void name_list_sort(struct name_list *list);

bool name_list_contains(const struct name_list *list, const char *name);
void name_list_free(struct name_list *list);

struct phrase {
    char text[512];
};

/* "no steps", "step 0" or "steps 0, 1, 2, 3, 4, 5 and 9 more". */
struct phrase name_list_phrase(const struct name_list *list, const char *one, const char *several);

#endif
