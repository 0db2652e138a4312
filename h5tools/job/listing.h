/*
 * The lower half of the catalog: which files lie in some folders, going by their names alone. It
 * opens no file and looks at few, so a million of them cost some seconds and 40 bytes each.
 *
 * Commands that read jobs use catalog.h. A merge, which wants one profile folder's node-step files
 * and nothing else, uses node_step_files_find() below.
 */
#ifndef H5TOOLS_JOB_LISTING_H
#define H5TOOLS_JOB_LISTING_H

#include "h5tools/base/memory.h"
#include "h5tools/slurm/names.h"

#include <stdio.h>
#include <sys/types.h>

/* Receives the line about a file or folder that is being left out. */
typedef void unreadable_callback(void *context, const struct error *error);

/* A profile folder holds files directly, or in a folder for each user. */
struct folder_search {
    const char *folder; /* NULL means default_profile_folder(). */
    /* Look in the folder itself and this user's. NULL means in that of every user. */
    const char *user;
    const struct job_selection *jobs; /* NULL means all. */
    bool skip_links;                  /* Pass over each symbolic link below `folder`. */
    /*
     * Called for each user's folder that cannot be listed. If it is NULL, other users' private
     * folders are skipped, and any other failure ends the search.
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

/* Sorted by job, user, step and node. Steps and nodes are in the order of a job file's groups. */
struct node_step_files {
    struct node_step_file *files;
    size_t count;
    size_t capacity;
};

/* Finding none is no error; a missing folder is. */
bool node_step_files_find(const struct folder_search *search, struct node_step_files *found,
                          struct error *error);
/* Adds copies of the texts. `path` must have a node-step file's name. */
bool node_step_files_add(struct node_step_files *files, const char *path, const char *user,
                         struct error *error);
/* How many files from `first` on have its job and user. */
size_t node_step_files_run(const struct node_step_files *found, size_t first);
/*
 * Fails if the sorted files of one job id belong to several users. Slurm reuses ids, so those are
 * different jobs.
 */
bool node_step_files_require_one_user(const struct node_step_file *files, size_t count,
                                      struct error *error);
void node_step_files_free(struct node_step_files *found);

/* In the order in which a folder's files of one job are sorted. */
enum file_role {
    FILE_ROLE_JOB_FILE, /* job_<id>.h5 */
    FILE_ROLE_NODE_STEP,
    FILE_ROLE_RENAMED, /* A profile under another name, such as a backup. */
    FILE_ROLE_OTHER,   /* A listing gives this to every other name. */
};

struct listed_folder {
    char *prefix; /* What goes before an entry's name: "", or a path that ends in '/'. */
    char *user;   /* The folder's name if it lies in a profile folder, and otherwise NULL. */
    dev_t device;
    ino_t inode;
};

struct listed_file {
    size_t name; /* Where it starts in the listing's `names`. */
    uint32_t folder;
    uint32_t job; /* 0 if its name does not tell. */
    enum file_role role;
    bool is_named; /* It was given as a path, and not found in a folder. */
};

/* Start from {0}. */
struct listing {
    ARRAY(struct listed_folder) folders;
    ARRAY(struct listed_file) files;
    ARRAY(char) names;
};

bool listing_add_profile_folder(struct listing *listing, const struct folder_search *search,
                                struct error *error);
/*
 * Adds `search->folder` if it is a file, or else all below it to any depth, apart from hidden names
 * and links to folders. Other users' private folders are passed over in silence.
 */
bool listing_add_tree(struct listing *listing, const struct folder_search *search,
                      struct error *error);
/*
 * Adds job_<id>.h5 of each selected job from an archive. It tries that name in each user's folder,
 * without listing the folder. If `search->user` or the caller has the job, it does not list the
 * archive either.
 */
bool listing_add_archived(struct listing *listing, const struct folder_search *search,
                          struct error *error);

/* Always false for root, which should be able to read everything, so its failures are reported. */
bool is_of_another_user(const char *path);

/* The caller frees it. */
char *listing_path(const struct listing *listing, const struct listed_file *file,
                   struct error *error);
/* Copies out the node-step files, sorted. */
bool listing_node_steps(const struct listing *listing, struct node_step_files *found,
                        struct error *error);
void listing_free(struct listing *listing);

#endif
