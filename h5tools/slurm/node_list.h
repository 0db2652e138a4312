/* Node lists in Slurm's notation, such as "n[01-04,9],gpu7" or "r[1-2]n[1-8]", never expanded. */
#ifndef H5TOOLS_SLURM_NODE_LIST_H
#define H5TOOLS_SLURM_NODE_LIST_H

#include "h5tools/base/error.h"

#include <stdint.h>

/* Checks the notation. Unless `count` is NULL, it gets the number of names, repeats included. */
bool node_list_check(const char *list, uint64_t *count, struct error *error);
/* `list` must have passed the check. NULL stands for every node. */
bool node_list_contains(const char *list, const char *node);

#endif
