/* What a command line in sh5util's own options asks for, and the modes that carry it out. */
#ifndef H5TOOLS_COMMANDS_SH5UTIL_H
#define H5TOOLS_COMMANDS_SH5UTIL_H

#include "h5tools/commands/command.h"
#include "h5tools/hdf5/storage.h"
#include "h5tools/slurm/names.h"

enum sh5util_mode {
    SH5UTIL_MERGE,
    SH5UTIL_EXTRACT,
    SH5UTIL_ITEM_EXTRACT,
    SH5UTIL_LIST,
};

/* A text is NULL where its option was not given. */
struct sh5util_request {
    enum sh5util_mode mode;
    struct job_selection jobs; /* Empty only with an `input`. */
    const char *input, *output, *folder;
    const char *user; /* The name of a folder. Always set. */
    bool user_exists;
    const char *series, *item, *nodes;
    bool time_series; /* The level, which is otherwise Node:Totals. */
    bool keep_inputs;
    bool verbose;
    struct storage storage;
    uint64_t max_job_seconds;
};

/* "./job_<job>.h5", which is how Slurm's messages spell it. */
struct sh5util_job_path {
    char text[2 + sizeof(struct job_file_name)];
};
struct sh5util_job_path sh5util_job_path(uint32_t job);

/* Each serves one job, and prints what Slurm's program would, except an error. */
bool sh5util_merge(const struct sh5util_request *request, uint32_t job, struct error *error);
/* The other three modes. `job` may be 0, for whichever job the input holds. */
bool sh5util_read(const struct sh5util_request *request, uint32_t job, struct error *error);

#endif
