/* The largest profiles that the tools read. docs/extract.md states them for users. */
#ifndef H5TOOLS_PROFILE_LIMITS_H
#define H5TOOLS_PROFILE_LIMITS_H

#include <stdint.h>

#define MAX_FIELDS 1024U
#define MAX_ROW_BYTES (64U << 10)
#define MAX_CHUNK_BYTES (64U << 20)
#define MAX_TABLE_ROWS (UINT64_C(1) << 32)
/* Of one group: a job's steps, a step's nodes, or a node's tables. */
#define MAX_GROUP_MEMBERS 500000U
/* Of one job, over all its steps. */
#define MAX_NODE_STEPS 1000000U
#define MAX_NAME_BYTES 255U

#endif
