/* One line of sacct's text, which is of a job or of a step. Private to slurm/. */
#ifndef H5TOOLS_SLURM_SACCT_ROW_H
#define H5TOOLS_SLURM_SACCT_ROW_H

#include "h5tools/slurm/accounting.h"
#include "h5tools/slurm/submit_line.h"

enum memory_basis {
    MEMORY_OF_JOB,
    MEMORY_OF_NODE,
    MEMORY_OF_CPU,
};

/* Start from {0}. */
struct sacct_row {
    struct accounted_run run; /* Its id is 0 for an array's element that lacks JobIDRaw. */
    char step[24];            /* Empty for a job. */
    bool has_end_column;
    int64_t requested_memory;
    enum memory_basis requested_basis; /* Before Slurm 21.08, ReqMem says so itself. */
    enum memory_basis submitted_basis; /* What the options in SubmitLine say. */
    struct submit_options submitted;
    /* Of a step: the highest of its tasks' peaks of memory in bytes, and the sum of those. */
    int64_t task_peak, summed_peaks;
};

/* Adds a step's name, peaks of memory and options to the facts of its job. */
void sacct_take_step(struct sacct_row *job, const struct sacct_row *step);
/* Completes what the job asked for, once its memory has been divided among its nodes or CPUs. */
void sacct_take_request(struct sacct_row *job);

struct sacct_column {
    const char *name;
    /* False if the value cannot be one of this column. NULL for a column that is not used. */
    bool (*read)(const char *value, struct sacct_row *row);
    bool is_free_text; /* A user chose it, so it may hold the delimiter. */
};

/* Never NULL. The name is matched without regard to case. */
const struct sacct_column *sacct_column(const char *name);
bool sacct_column_is_id(const struct sacct_column *column);

#endif
