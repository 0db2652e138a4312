/*
 * Limits on what one user can cost a merge of everybody's jobs. The time spent waiting for locks is
 * limited for the whole command. Decoding is limited in proportion to the disk space of the user's
 * files, since a few kilobytes can claim, and really hold, gigabytes of rows.
 */
#ifndef H5TOOLS_MERGE_BUDGET_H
#define H5TOOLS_MERGE_BUDGET_H

#include "h5tools/base/memory.h"

#include <stdint.h>
#include <sys/stat.h>

struct reserve_use {
    uid_t user;
    uint64_t bytes;
};

/* One budget lasts for the whole command. Start from {0}. */
struct budget {
    unsigned waits;
    ARRAY(struct reserve_use) reserve_uses;
};

/* Sleeps a moment, for a lock to come free. False once the command has waited long enough. */
bool budget_wait(struct budget *budget);

/* How many bytes a merge may decode for the sake of this file. */
uint64_t budget_for_input(const struct stat *status);
uint64_t budget_for_job_file(const struct stat *status);
/*
 * Each user has a reserve for decoding beyond those limits. These give what is left, and spend it.
 */
uint64_t budget_reserve(const struct budget *budget, uid_t user);
bool budget_draw(struct budget *budget, uid_t user, uint64_t bytes, struct error *error);

void budget_free(struct budget *budget);

#endif
