/* Finds the files that a scan reads, and whose they are. Only unfamiliar names are looked into. */
#ifndef H5TOOLS_COMMANDS_SCAN_SURVEY_H
#define H5TOOLS_COMMANDS_SCAN_SURVEY_H

#include "h5tools/base/memory.h"
#include "h5tools/job/folder.h"

#include <sys/types.h>

enum find_kind {
    FIND_JOB_FILE, /* Named job_<id>.h5. */
    FIND_NODE_STEP,
    FIND_HDF5, /* Under any other name, so it need not be a profile. */
    FIND_DARSHAN,
};

struct find {
    enum find_kind kind;
    char *path;
    char *user;
    uint32_t job;  /* By the file's name; 0 if that does not tell. */
    bool is_named; /* On the command line, and not found in a folder. */
    dev_t folder_device;
    ino_t folder_inode;
};

/* By folder and job, a job file before its node-step files. Each file is there once. */
struct survey {
    ARRAY(struct find) finds;
};

/* `paths` ends in NULL. It fails only if none of them exists. Free the survey in either case. */
bool survey_paths(char *const *paths, unreadable_callback *on_unreadable, void *context,
                  struct survey *survey, struct error *error);
/* How many finds, from `first` on, make up one job. */
size_t survey_count_job(const struct survey *survey, size_t first);
void survey_free(struct survey *survey);

/* The account's name, or else the number. The caller frees it. */
char *user_name(uid_t uid, struct error *error);

#endif
