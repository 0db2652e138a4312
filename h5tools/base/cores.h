/*
 * How many processes are worth starting. A batch job is often confined to a few of a node's cores,
 * so this counts those that the process may use, not those that the machine has.
 */
#ifndef H5TOOLS_BASE_CORES_H
#define H5TOOLS_BASE_CORES_H

#include <stddef.h>

/* How many cores this process may run on, up to `most`. */
size_t usable_cores(size_t most);

#endif
