/*
 * The catalog finds jobs: paths and a filter go in, and jobs come out, each with its files and
 * user.
 *
 *     struct catalog *catalog = catalog_open(&(struct catalog_request){.paths = paths}, &error);
 *     const struct catalog_job *found;
 *     while (catalog && catalog_next(catalog, &found, &error) == READ_OK)
 *         if (catalog_job_open(found, NULL, &job, &error)) ...
 *     catalog_close(catalog);
 *
 * It works in two stages. Opening it sorts the files into entries (entry.h), one for each job id,
 * by their names. Only then are an entry's files read, to tell which jobs they are. A caller can
 * hand an entry to another process for that, or skip it unread.
 */
#ifndef H5TOOLS_JOB_CATALOG_H
#define H5TOOLS_JOB_CATALOG_H

#include "h5tools/job/unfamiliar.h"

/* It must outlast the catalog. */
struct catalog_request {
    /*
     * Files, and folders to read to any depth, ending in NULL. NULL means the site's ArchiveDir and
     * Slurm's profile folder.
     */
    char *const *paths;
    const struct job_selection *jobs; /* NULL selects all. */
    const char *user;                 /* Likewise. */
    /* Called for each path or folder that is left out. It may be NULL. */
    unreadable_callback *on_unreadable;
    /*
     * Says what a file with an unfamiliar name is, mostly through entry_identify(). If it is NULL,
     * this process opens the file itself.
     */
    bool (*identify)(void *context, const struct catalog_entry *file, struct identification *found,
                     struct error *error);
    void *context;
};

struct catalog;

/* NULL means failure, as when none of the paths exists. */
struct catalog *catalog_open(const struct catalog_request *request, struct error *error);
/* Accepts NULL. */
void catalog_close(struct catalog *catalog);
/* Gives the jobs in order of id. Each lasts until the next call. */
enum read_status catalog_next(struct catalog *catalog, const struct catalog_job **job,
                              struct error *error);

size_t catalog_entry_count(const struct catalog *catalog);
uint32_t catalog_entry_id(const struct catalog *catalog, size_t index);
/* Free the entry whether or not this succeeds. */
bool catalog_entry(struct catalog *catalog, size_t index, struct catalog_entry *entry,
                   struct error *error);

#endif
