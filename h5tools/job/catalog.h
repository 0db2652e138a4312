/*
 * The catalog finds jobs: paths and a filter go in, and jobs come out, each with its files and
 * user.
 *
 *     struct catalog *catalog = catalog_open(&(struct catalog_request){.paths = paths}, &error);
 *     const struct catalog_job *found;
 *     while (catalog && catalog_next(catalog, &found, &error) == READ_OK)
 *         if (catalog_job_open(found, &job, &error)) ...
 *     catalog_close(catalog);
 *
 * It works in two stages. Opening it sorts the files into *entries*, one for each job id, by their
 * names. An entry is nearly always one job. Only if its files lie in several places are they read,
 * for their times, to tell apart:
 *
 * - copies of a job, of which the fullest stands;
 * - a job file and node-step files that belong together, which are joined;
 * - a merge's backup, which never stands beside the file that replaced it, and may hold an earlier
 *   run of a requeued job;
 * - and jobs whose id came round again.
 *
 * What an earlier run left among the files of one folder stays with the job, since `extract` shows
 * all that is stored. Its outline leaves that out.
 *
 * An entry stands on its own, so a caller can hand it to another process, or skip it unread.
 */
#ifndef H5TOOLS_JOB_CATALOG_H
#define H5TOOLS_JOB_CATALOG_H

#include "h5tools/job/table.h"

/* What bears one id and lies further apart in time than this is of two jobs. */
#define LONGEST_PAUSE_SECONDS (INT64_C(7) * 86400)

/* It must outlast the catalog. */
struct catalog_request {
    /*
     * Files, and folders to read to any depth, ending in NULL. NULL means the site's ArchiveDir and
     * Slurm's profile folder.
     */
    char *const *paths;
    const struct job_selection *jobs; /* NULL selects all. */
    const char *user;                 /* Likewise. */
    /* Told of each path or folder that is left out. It may be NULL. */
    unreadable_callback *on_unreadable;
    /*
     * A file with an unfamiliar name is opened to see what it is, unless this knows: it then sets
     * the role and the job's id, and returns true. It may be NULL.
     */
    bool (*recall)(void *context, const char *path, enum file_role *role, uint32_t *job);
    void *context;
};

/* It owns its texts. */
struct catalog_job {
    uint32_t id; /* 0 if unknown. */
    char *user;
    char *job_file; /* Or a node-step file under another name. NULL if there is none. */
    struct node_step_files unmerged;
    char *earlier_run; /* A backup that holds one, or NULL. */
    /* Node-step files were named one by one, so the job may have others. */
    bool is_hand_picked;
    bool is_archived; /* catalog_find() took its job file from the site's ArchiveDir. */
};

struct catalog;

/* NULL means failure, as when none of the paths exists. */
struct catalog *catalog_open(const struct catalog_request *request, struct error *error);
/* Accepts NULL. */
void catalog_close(struct catalog *catalog);
/* Gives the jobs in order of id. Each lasts until the next call. */
enum read_status catalog_next(struct catalog *catalog, const struct catalog_job **job,
                              struct error *error);

/* The one job that -j means: by `id`, `folder` and `user`. Free it either way. */
bool catalog_find(const struct job_request *request, struct catalog_job *job, struct error *error);

/* Whether its node-step files are of a later job than its job file. It must have both. */
bool catalog_job_is_two(const struct catalog_job *job);
/* As job_open(). */
bool catalog_job_open(const struct catalog_job *found, struct job **job, struct error *error);
/* The job file, or else the folder of the node-step files. The caller frees it. */
char *catalog_job_path(const struct catalog_job *job, struct error *error);
char *folder_of(const char *path, struct error *error);
void catalog_job_free(struct catalog_job *job);

/* Entry by entry */

struct catalog_file {
    char *path;
    enum file_role role;
    bool is_named; /* It was given as a path. */
    /* Set on the first file of each place: one folder's files of the job, or a renamed file. */
    char *user;
    char *real_folder;
    bool is_user_by_folder;
};

/* All the profiles with one id. A file with no id, or of FILE_ROLE_OTHER, is an entry by itself. */
struct catalog_entry {
    uint32_t id;
    ARRAY(struct catalog_file) files;
};

typedef ARRAY(struct catalog_job) catalog_jobs;

size_t catalog_entry_count(const struct catalog *catalog);
/* Free the entry whether or not this succeeds. */
bool catalog_entry(struct catalog *catalog, size_t index, struct catalog_entry *entry,
                   struct error *error);
void catalog_entry_free(struct catalog_entry *entry);

/* The entry's jobs, of any user and oldest first. Free them whether or not this succeeds. */
bool catalog_entry_jobs(const struct catalog_entry *entry, catalog_jobs *jobs, struct error *error);
void catalog_jobs_free(catalog_jobs *jobs);

#endif
