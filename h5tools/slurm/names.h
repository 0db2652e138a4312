/* How Slurm names jobs, steps and their files. */
#ifndef H5TOOLS_SLURM_NAMES_H
#define H5TOOLS_SLURM_NAMES_H

#include "h5tools/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A step as a job file names it: "batch", or a signed 32-bit number (extern is "-4"). */
struct step_name {
    char text[12];
};

/* Takes `length` bytes: "batch", "extern", "interactive", or a signed or unsigned 32-bit number. */
bool step_name_parse(const char *text, size_t length, struct step_name *step);
bool step_is_batch(const char *step);
bool step_is_extern(const char *step);
/* A step that srun launched, as opposed to the batch, extern and interactive ones. */
bool step_is_numbered(const char *step);

/*
 * `h5prof record` makes up numbers for steps and jobs that Slurm does not know. They lie between
 * this and twice this.
 */
#define FIRST_MADE_UP_NUMBER 1000000000U
bool step_is_made_up(const char *step);

/* Lists such as "0,batch". A NULL list contains every step. */
bool step_list_check(const char *list, struct error *error);
bool step_list_contains(const char *list, const char *step);

/*
 * The parts of "<job>_<step>_<node>.h5", or of the recorder's
 * "journal.<job>_<step>_<node>.<start>". `node` points into the parsed name.
 */
struct node_step_name {
    uint32_t job;
    struct step_name step;
    const char *node;
    size_t node_length;
    /* Of a journal: seconds since 1970, which tell a requeued job's runs apart. Otherwise -1. */
    int64_t journal_start;
    /*
     * The name starts with "earlier.<n>.": the recorder renamed the file at a requeue, so its step
     * is over.
     */
    bool is_saved;
};

/* Both ignore the folders in `path`, and return false for any other kind of name. */
bool node_step_name_parse(const char *path, struct node_step_name *name);
bool job_file_name_parse(const char *path, uint32_t *job);

/* The `journal_start` of any path: -1 unless it is a journal's. */
int64_t journal_start_of(const char *path);

static inline bool is_journal_name(const char *path)
{
    return journal_start_of(path) >= 0;
}

bool is_saved_name(const char *path);
bool has_hdf5_extension(const char *path);
/* NAME.bak1.h5, as a merge or a repack names the file that it replaces. */
bool is_backup_name(const char *path);

/* "job_<job>.h5" */
struct job_file_name {
    char text[24];
};
struct job_file_name job_file_name(uint32_t job);
/*
 * "record_<job>.h5". If it were called job_<job>.h5, a merge would mistake it for its own output.
 */
struct job_file_name record_file_name(uint32_t job);
/* NAME.h5 for 1, then NAME.2.h5 and so on: where it writes if a name is taken. The caller frees it.
 */
char *numbered_file_name(const char *path, unsigned number, struct error *error);

/* One "JOB" or "JOB.STEP". An empty step means all of them. */
struct job_choice {
    uint32_t job;
    struct step_name step;
};

struct job_selection {
    struct job_choice *choices; /* In the order given. */
    size_t count;
};

/*
 * Parses "JOB[.STEP][,...]". The error starts as sh5util's does: "Job array IDs not supported",
 * "Het job IDs not supported" or "Failed to parse job ID".
 */
bool job_selection_parse(const char *text, struct job_selection *selection, struct error *error);
/* With a NULL `step`: whether any step of the job is selected. */
bool job_selection_contains(const struct job_selection *selection, uint32_t job, const char *step);
bool job_selection_takes_whole(const struct job_selection *selection, uint32_t job);
/* Whether `index` is the first choice that names its job, for visiting each job once. */
bool job_selection_is_first(const struct job_selection *selection, size_t index);
void job_selection_free(struct job_selection *selection);

#endif
