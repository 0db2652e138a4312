/*
 * An entry is all the files that carry one job id, with their owners. Making one opens no file, so
 * root can do it for any user. An entry is nearly always one job, but it may hold:
 *
 * - several users' jobs, each of which is a part of the entry, and is read apart from the others;
 * - copies of a job, of which the one with the most node-steps is used;
 * - a job file and node-step files that belong together, which are joined;
 * - a merge's backup, which is never counted beside the file that replaced it;
 * - and other jobs for which Slurm reused the id, or that ran on another cluster.
 *
 * What an earlier run left among a job's files stays with the job, since `extract` shows all that
 * is stored. Its outline leaves that out.
 */
#ifndef H5TOOLS_JOB_ENTRY_H
#define H5TOOLS_JOB_ENTRY_H

#include "h5tools/base/mandate.h"
#include "h5tools/base/packet.h"
#include "h5tools/job/owner.h"
#include "h5tools/job/table.h"
#include "h5tools/slurm/configuration.h"

struct placed_file {
    char *path;
    struct stat status; /* From status_for_custody(). */
};

/* Where some of a job's files come from. It holds no pointer, so it can be sent as bytes. */
struct origin {
    struct custody custody;
    /* The cluster of node-step files, which do not name it themselves. It may be empty. */
    char cluster[MAX_CLUSTER_NAME_BYTES + 1];
    bool is_node_steps;
    bool is_named;    /* Each file was given as a path, so the job may have others. */
    bool is_archived; /* A search by id found it in the site's ArchiveDir. */
};

/* One job file, or one owner's node-step files in one folder. */
struct place {
    struct origin origin;
    char *real_folder;
    ARRAY(struct placed_file) files;
};

/* Start from {0}. A file without an id is an entry by itself. */
struct catalog_entry {
    uint32_t id;
    ARRAY(struct place) places;
};

/* A cache of what entry_add() has learnt about folders and accounts. Start from {0}. */
struct surroundings {
    struct owners owners;
    struct cluster cluster;
};

/* Add a folder's node-step files one after the other, and then sort the entry. */
bool entry_add(struct catalog_entry *entry, const char *path, bool is_node_step, bool is_named,
               struct surroundings *surroundings, struct error *error);
void entry_sort(struct catalog_entry *entry);
void catalog_entry_free(struct catalog_entry *entry);

/*
 * One user's part of the entry: the places from `first` on that are that user's. The result points
 * into the entry.
 */
struct catalog_entry entry_part(const struct catalog_entry *entry, size_t first);
/* The custody of a file in the part that a user owns. If there is none, that of root's files. */
const struct custody *part_custody(const struct catalog_entry *part);
/* Adds the files to a mandate. A zeroed mandate takes the ids of the first user who owns one. */
bool entry_add_to_mandate(const struct catalog_entry *entry, struct mandate *mandate,
                          struct error *error);

/* Puts the name of the part's first file before the error. Use it on an error that names none. */
void part_add_context(const struct catalog_entry *part, struct error *error);

/* A job file, or the folder of node-step files: as given, or else absolute. The caller frees it. */
char *place_path(const struct place *place, bool as_given, struct error *error);

void entry_put(struct packet *packet, const struct catalog_entry *entry);
/* Free the entry whether or not this succeeds. */
bool entry_take(struct packet *packet, struct catalog_entry *entry, struct error *error);

/* Which jobs an entry holds */

struct catalog_job {
    uint32_t id; /* 0 if unknown. */
    const struct custody *custody;
    const struct place *place; /* Of its job file, or without one, of its node-step files. */
    const struct place *unmerged_place; /* Of its node-step files, or NULL. */
    const char *job_file; /* Or a node-step file under another name. NULL if there is none. */
    struct node_step_files unmerged;
};

typedef ARRAY(struct catalog_job) catalog_jobs;

/*
 * Adds the jobs of one part, oldest first. It opens the files, unless there is only one. The jobs
 * point into the entry. Free them whether or not this succeeds.
 */
bool part_jobs(const struct catalog_entry *part, catalog_jobs *jobs, struct error *error);
void catalog_jobs_free(catalog_jobs *jobs);

/* As job_open(). It uses only the id, steps and nodes of `selection`, which may be NULL. */
bool catalog_job_open(const struct catalog_job *found, const struct job_request *selection,
                      struct job **job, struct error *error);
/*
 * Opens the latest job in an entry whose files are all one user's. Close `job` and free `jobs` even
 * after a failure.
 */
bool entry_open_latest(const struct catalog_entry *entry, const struct job_request *selection,
                       catalog_jobs *jobs, struct job **job, struct error *error);

#endif
