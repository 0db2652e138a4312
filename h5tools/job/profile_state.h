/* The inside of a profile, shared by the files that open it, walk it and describe it. */
#ifndef H5TOOLS_JOB_PROFILE_STATE_H
#define H5TOOLS_JOB_PROFILE_STATE_H

#include "h5tools/base/memory.h"
#include "h5tools/job/profile.h"

struct profile {
    char *name;
    uint32_t job;
    ARRAY(struct profile_node) nodes;
    ARRAY(struct profile_node) unselected;
    const char *main_file; /* The one file that may hold several nodes, or NULL. */
    size_t unreadable_count;
    ARRAY(char *) texts; /* Owns what the nodes point to. */
    const char *last_step;
    ARRAY(const char *) files;

    /* What was opened last stays open, since the next visit mostly wants it too. */
    const char *open_path;
    hid_t open_file;

    /* Tasks and a node's own series take turns, and a reader knows only its last table's fields. */
    struct table_reader *task_tables;
    struct table_reader *node_tables;
    uint64_t fields_versions;
};

/* Makes `open_file` the file at `path`, which is one of `files`. */
bool profile_switch_file(struct profile *profile, const char *path, struct error *error);
/* The error names the file. Close the group with H5Gclose. */
bool profile_open_group(struct profile *profile, const struct profile_node *node, hid_t *group,
                        struct error *error);

#endif
