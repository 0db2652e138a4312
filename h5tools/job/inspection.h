/*
 * A quick look at one copy of a node-step: how far Slurm has got with it, and when its step ran. It
 * reads the first bytes of the file and two rows of a few tables. This is the evidence on which
 * identity.h, copies.h and slurm/ending.h decide.
 */
#ifndef H5TOOLS_JOB_INSPECTION_H
#define H5TOOLS_JOB_INSPECTION_H

#include "h5tools/base/error.h"
#include "h5tools/job/identity.h"
#include "h5tools/slurm/ending.h"

#include <hdf5.h>

enum holder {
    HOLDER_SLURMS_FILE,
    HOLDER_SAVED_FILE, /* Slurm's file under the name that the recorder gave it before a restart. */
    HOLDER_JOURNAL,
    HOLDER_JOB_FILE,
};

enum file_state {
    FILE_DAMAGED,    /* No HDF5 file, or one that was closed and now has a fault. */
    FILE_UNOPENABLE, /* Empty, cut short or forbidden. */
    FILE_UNCLOSED,   /* Its writer has not closed it: it is still running, or it died. */
    FILE_NO_TABLES,  /* Intact, but with no tables: its step is running, or took no samples. */
    FILE_WITH_TABLES,
};

struct inspection {
    enum holder holder;
    enum file_state state;
    bool has_writer; /* As file_has_writer() tells, so false proves nothing. */
    struct step_trace trace;
    bool is_cut_short;    /* Only for a journal, or a node-step that was merged from one. */
    int64_t lost_rows;    /* Likewise. */
    bool has_damaged_end; /* Of a journal. */
    /* -1 until inspection_count_rows() has counted them. A journal's are always counted. */
    int64_t rows;
    bool is_lossy; /* Counting its rows found a table that was stored within a tolerance. */
};

struct snapshot;
struct walk;

/* For a node-step file of any kind. */
enum holder holder_of_name(const char *path);

/* For a node-step file that Slurm wrote, even if the recorder has renamed it. */
struct inspection inspect_input(const char *path, bool follows_links);
/*
 * A journal that has gone, or that stops before it describes its node, gives FILE_UNOPENABLE and is
 * not an error.
 */
bool inspect_journal(const char *path, bool follows_links, struct inspection *inspection,
                     struct error *error);
/* The same for a journal that the caller has read already. */
struct inspection inspect_snapshot(const char *path, const struct snapshot *snapshot);
/* The group of a node in a job file. */
struct inspection inspect_merged_node(hid_t node, const char *job_file);
/* For a file that nothing could be learnt from. */
struct inspection inspection_of_nothing(enum holder holder, enum file_state state);

/*
 * Counts the rows, by which a journal is compared with another copy. If some rows cannot be read,
 * the state becomes FILE_DAMAGED. After decoding `most_bytes` (0 means no limit), it trusts the row
 * counts that the remaining tables state.
 */
void inspection_count_rows(struct inspection *inspection, hid_t file, hid_t node,
                           uint64_t most_bytes);
void inspection_count_input_rows(struct inspection *inspection, const char *path,
                                 bool follows_links, uint64_t most_bytes);

static inline bool inspection_is_readable(const struct inspection *inspection)
{
    return !inspection->has_writer &&
           (inspection->state == FILE_NO_TABLES || inspection->state == FILE_WITH_TABLES);
}

/*
 * The step's start in seconds since 1970, from its samples or from the recorder, or else 0. The
 * node's wall clock is not used, since its time zone is unknown.
 */
int64_t inspection_exact_start(const struct inspection *inspection);
/* It has no start if not even its node's wall clock is known. */
struct sighting inspection_sighting(const struct inspection *inspection, const char *step);

struct member;
/* Adds the times of the table that the walk stands on to a trace. */
bool trace_add_table(struct step_trace *trace, struct walk *walk, const struct member *table);

/* What file_has_writer() and the first bytes of a merge's old output show. */
struct output_state {
    bool is_hdf5;
    bool has_writer; /* Also true after a writer died, until h5clear resets the file's flag. */
};
struct output_state inspect_output(const char *path);

/* Whether the file is longer than its superblock says, as it is until its writer closes it. */
bool file_is_unclosed(hid_t file);
/* Fails for an unclosed node-step file, since HDF5 would show only a part of what it holds. */
bool node_step_file_require_closed(hid_t file, const char *path, struct error *error);

#endif
