/*
 * The largest profiles that the tools read. A file of a few kilobytes can claim any number of rows
 * or members, so each claim is held against these before memory or time is spent on it.
 * docs/reference/limits.md states them for users.
 */
#ifndef H5TOOLS_BASE_LIMITS_H
#define H5TOOLS_BASE_LIMITS_H

#include <stdint.h>

#define MAX_FIELDS 1024U
#define MAX_ROW_BYTES (64U << 10)
#define MAX_CHUNK_BYTES (64U << 20)
#define MAX_TABLE_ROWS (UINT64_C(1) << 32)
/* The most series in one node-step, and the most tasks in each. Slurm allows fewer tasks. */
#define MAX_NODE_TABLES 65536U
/* The most steps in a job, and the most nodes in a step. */
#define MAX_GROUP_MEMBERS 500000U
/* The most in one job, over all its steps. */
#define MAX_NODE_STEPS 1000000U
#define MAX_SERIES 1024U
#define MAX_NAME_BYTES 255U

#endif
