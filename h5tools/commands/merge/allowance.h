/*
 * What one user can cost a merge of everybody's jobs. Waiting for locks is bounded for the whole
 * run. Decoding is bounded by the room that the user's files take on disk, since a few kilobytes
 * can claim, and really hold, gigabytes of rows.
 */
#ifndef H5TOOLS_COMMANDS_MERGE_ALLOWANCE_H
#define H5TOOLS_COMMANDS_MERGE_ALLOWANCE_H

#include "h5tools/base/memory.h"

#include <stdint.h>
#include <sys/stat.h>

struct overdraft {
    uid_t user;
    uint64_t bytes;
};

/* For one run. Start from {0}. */
struct allowance {
    unsigned naps;
    ARRAY(struct overdraft) overdrafts;
};

/* Sleeps a moment, for a lock to come free. False once the run has waited long enough. */
bool allowance_wait(struct allowance *allowance);

/* The decoded bytes that a file earns. */
uint64_t allowance_for_input(const struct stat *status);
uint64_t allowance_for_job_file(const struct stat *status);
/* What the user may still decode beyond that, in this run. */
uint64_t allowance_spare(const struct allowance *allowance, uid_t user);
bool allowance_overdraw(struct allowance *allowance, uid_t user, uint64_t bytes,
                        struct error *error);

void allowance_free(struct allowance *allowance);

#endif
