/*
 * Finding the files that a user means by one path, or by -j. docs/reference/site.md says where an
 * id is looked for. Nothing here opens a profile, and each entry that it gives holds one user's
 * files.
 */
#ifndef H5TOOLS_JOB_FINDER_H
#define H5TOOLS_JOB_FINDER_H

#include "h5tools/job/entry.h"

struct finder;

/* Lists the profile folder once, for all of `search->jobs`. NULL means failure. */
struct finder *finder_open(const struct folder_search *search, struct error *error);
/* The error is ERROR_ABSENT if there is no such job. Free the entry whether or not this succeeds.
 */
bool finder_entry(struct finder *finder, uint32_t id, struct catalog_entry *entry,
                  struct error *error);
/* Accepts NULL. */
void finder_close(struct finder *finder);

/* What a command was told to read. */
struct job_search {
    /* Set either its `path` or its `id`. Its other members select steps and nodes. */
    struct job_request request;
    const char *folder; /* NULL means Slurm's profile folder, if one is configured. */
    const char *user;
    bool prefers_slurms; /* To the profile that `h5prof record` has left in the current folder. */
};

/* Free the entry whether or not this succeeds. */
bool job_find(const struct job_search *search, struct catalog_entry *entry, struct error *error);
/* job_find(), and then as job_open(). */
bool job_find_and_open(const struct job_search *search, struct job **job, struct error *error);

#endif
