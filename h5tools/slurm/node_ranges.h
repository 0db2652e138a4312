/* Node names in Slurm's notation, as -N takes it. */
#ifndef H5TOOLS_SLURM_NODE_RANGES_H
#define H5TOOLS_SLURM_NODE_RANGES_H

#include <stddef.h>

/* Gives "gpu7,n[01-04,09]", and sorts `names`. NULL means out of memory. The caller frees it. */
char *node_ranges(const char **names, size_t count);

#endif
