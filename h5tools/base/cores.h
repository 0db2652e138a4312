#ifndef H5TOOLS_BASE_CORES_H
#define H5TOOLS_BASE_CORES_H

#include <stddef.h>

/* How many cores this process may run on, up to `most`. */
size_t usable_cores(size_t most);

#endif
