/*
 * A worker's quick look at a node-step: how far Slurm has got with its file, and when the step ran.
 * It reads the first bytes of the file, and two rows of a table.
 */
#ifndef H5TOOLS_JOB_INSPECTION_H
#define H5TOOLS_JOB_INSPECTION_H

#include "h5tools/base/error.h"
#include "h5tools/slurm/ending.h"

#include <hdf5.h>

enum file_state {
    FILE_DAMAGED,    /* No HDF5 file, or one that was closed and now has a fault. */
    FILE_UNOPENABLE, /* Empty, cut short or forbidden. */
    FILE_UNCLOSED,   /* Its writer has not closed it: it is still running, or it died. */
    FILE_NO_TABLES,  /* Whole, as it is both before a step's samples and without any. */
    FILE_WITH_TABLES,
};

struct inspection {
    enum file_state state;
    bool has_writer; /* As file_has_writer() tells, so false proves nothing. */
    struct step_trace trace;
    bool is_cut_short;    /* Of a journal, or of what a merge made of one. */
    int64_t lost_rows;    /* Likewise. */
    bool has_damaged_end; /* Of a journal. */
    int64_t rows;         /* Of a journal, or after TASK_WEIGH. -1 if they do not all read. */
};

/* One that has gone, or stops before it describes its node, is FILE_UNOPENABLE and no failure. */
bool inspect_journal(const char *path, bool follows_links, struct inspection *inspection,
                     struct error *error);
struct inspection inspect_input(const char *path, bool follows_links);
/* The group of a node in a job file. */
struct inspection inspect_merged_node(hid_t node, const char *job_file);
/* For a file that nothing could be learnt from. */
struct inspection inspection_of_nothing(enum file_state state);

/* Whether Slurm's file, or a job file's node, is of the same run as a journal. */
bool is_run_of_journal(const struct inspection *other, const struct inspection *journal);
/* Why a journal, once merged, cannot stand for itself and Slurm's `file`, if any. NULL if it can.
 */
const char *reason_to_keep_journal(const struct inspection *journal, const struct inspection *file,
                                   off_t file_bytes);
/* The converse: why Slurm's `file`, though the fuller, cannot stand for the journal. */
const char *reason_to_keep_lesser_journal(const struct inspection *journal,
                                          const struct inspection *file);

/* What file_has_writer() and the first bytes of a merge's old output show. */
struct output_state {
    bool is_hdf5;
    bool has_writer; /* Or had one that died, which only h5clear can tell HDF5. */
};
struct output_state inspect_output(const char *path);

/* Whether the file that HDF5 has opened goes on past the end which HDF5 knows of. */
bool file_is_unclosed(hid_t file);
/* Fails for a node-step file of that kind, since HDF5 shows only a part of what it holds. */
bool node_step_file_require_closed(hid_t file, const char *path, struct error *error);

#endif
