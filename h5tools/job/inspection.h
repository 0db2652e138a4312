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
    FILE_NO_TABLES,  /* Whole, as it is both before a step's samples and without any. */
    FILE_WITH_TABLES,
};

struct inspection {
    enum holder holder;
    enum file_state state;
    bool has_writer; /* As file_has_writer() tells, so false proves nothing. */
    struct step_trace trace;
    bool is_cut_short;    /* Of a journal, or of what a merge made of one. */
    int64_t lost_rows;    /* Likewise. */
    bool has_damaged_end; /* Of a journal. */
    /* Only once they have been counted, and otherwise -1. A journal's always are. */
    int64_t rows;
    bool is_lossy; /* Counting its rows found a table that was stored within a tolerance. */
};

struct snapshot;
struct walk;

/* For a node-step file of any kind. */
enum holder holder_of_name(const char *path);

/* Slurm's file, by any name. */
struct inspection inspect_input(const char *path, bool follows_links);
/* One that has gone, or stops before it describes its node, is FILE_UNOPENABLE and no failure. */
bool inspect_journal(const char *path, bool follows_links, struct inspection *inspection,
                     struct error *error);
/* The same for a journal that the caller has read already. */
struct inspection inspect_snapshot(const char *path, const struct snapshot *snapshot);
/* The group of a node in a job file. */
struct inspection inspect_merged_node(hid_t node, const char *job_file);
/* For a file that nothing could be learnt from. */
struct inspection inspection_of_nothing(enum holder holder, enum file_state state);

/*
 * Fills in `rows`, which tell the fuller of a journal and another copy, and makes a copy whose rows
 * do not all read FILE_DAMAGED. Once it has decoded `most_bytes`, unless that is 0, it takes the
 * other tables at their word.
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

/* Seconds since 1970 by its samples or the recorder's word, or 0. A wall clock is not exact. */
int64_t inspection_exact_start(const struct inspection *inspection);
/* It has no start if not even its node's wall clock is known. */
struct sighting inspection_sighting(const struct inspection *inspection, const char *step);

struct member;
/* Adds the times of the table that the walk stands on to a trace. */
bool trace_add_table(struct step_trace *trace, struct walk *walk, const struct member *table);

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
