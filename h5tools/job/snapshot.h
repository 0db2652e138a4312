/*
 * A snapshot is a journal of the recorder as it stood at one moment, in the form of the node-step
 * file that Slurm would have written. So any code that reads node-step files can read journals too,
 * even if the journal grows or is removed meanwhile. A snapshot lies in memory, compressed like a
 * job file.
 */
#ifndef H5TOOLS_JOB_SNAPSHOT_H
#define H5TOOLS_JOB_SNAPSHOT_H

#include "h5tools/base/error.h"

#include <hdf5.h>
#include <stdint.h>

enum snapshot_status {
    SNAPSHOT_TAKEN,
    SNAPSHOT_GONE,  /* Its step has finished, or a merge has taken it. */
    SNAPSHOT_EMPTY, /* It stops before it has described its node, so it holds no row. */
    SNAPSHOT_FAILED,
};

struct snapshot {
    hid_t file;         /* The caller closes it. It can be read on both sides of a fork(). */
    bool is_final;      /* The journal itself proves that its step is over. */
    bool has_end;       /* It records the step's end, so it was not cut short. */
    bool is_damaged;    /* There is damage after its last intact record, so rows may be missing. */
    uint64_t rows;      /* Of all tables. */
    uint64_t lost_rows; /* Those that the recorder had no room for. */
};

/* `path` has a journal's name. Any status but SNAPSHOT_TAKEN sets an error that names the file. */
enum snapshot_status snapshot_take(const char *path, bool follows_links, struct snapshot *snapshot,
                                   struct error *error);
/* For a caller that wants only the file. */
bool snapshot_open(const char *path, bool follows_links, hid_t *file, struct error *error);

/* The bytes that this many rows take in a journal. */
uint64_t journal_bytes_of(uint64_t rows, size_t field_count);

#endif
