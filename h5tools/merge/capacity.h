/*
 * Keeps a merge from writing a job file that is past base/limits.h. Each input can be within the
 * limits while their sum is not, and the other commands would then refuse the only copy.
 */
#ifndef H5TOOLS_MERGE_CAPACITY_H
#define H5TOOLS_MERGE_CAPACITY_H

#include "h5tools/base/name_list.h"

#include <hdf5.h>

struct plan;

/* The limits on steps and nodes. */
bool capacity_check_nodes(const struct plan *plan, struct error *error);

/* `fields` is a set with an entry for each field of each series. This adds those of one table. */
bool capacity_add_fields(struct name_list *fields, const char *table_path, hid_t type,
                         struct error *error);
/* The limits on series, and on the fields of each. The set must be sorted. */
bool capacity_check_fields(const struct name_list *fields, struct error *error);

#endif
