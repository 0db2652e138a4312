/* Finding node-step files in a profile folder, which holds them directly or in a folder per user.
 */
#ifndef H5TOOLS_JOB_FOLDER_H
#define H5TOOLS_JOB_FOLDER_H

#include "h5tools/slurm/names.h"

#include <stdio.h>

/* Receives the line about a file or folder that is being left out. */
typedef void unreadable_callback(void *context, const struct error *error);

struct folder_search {
    const char *folder; /* NULL means default_profile_folder(). */
    /* Look in the folder itself and this user's. NULL means in that of every user. */
    const char *user;
    const struct job_selection *jobs; /* NULL means all. */
    bool skip_links;                  /* Pass over each symbolic link below `folder`. */
    /*
     * Told of each user's folder that cannot be listed. Without it, other users' private folders
     * are passed over and any other failure ends the search.
     */
    unreadable_callback *on_unreadable;
    void *context;
};

struct node_step_file {
    char *path;
    const char *user; /* The user's folder that holds it; "" in the profile folder itself. */
    const char *node;
    uint32_t job;
    struct step_name step;
};

/* Sorted by job, user, step and node; the last two in a job file's order. */
struct node_step_files {
    struct node_step_file *files;
    size_t count;
    size_t capacity;
    /* A selected job's job_<job>.h5, if the search came across one, and then across another. */
    char *job_file;
    char *second_job_file;
};

/* Goes by name alone and opens no file. Finding none is no error; a missing folder is. */
bool node_step_files_find(const struct folder_search *search, struct node_step_files *found,
                          struct error *error);
/* How many files from `first` on have its job and user. */
size_t node_step_files_run(const struct node_step_files *found, size_t first);
/* For the sorted files of one job id. Ids come round again, so two users' files are two jobs. */
bool node_step_files_require_one_user(const struct node_step_file *files, size_t count,
                                      struct error *error);
void node_step_files_free(struct node_step_files *found);

#endif
