/* The journal of a recorded command: a table for each rank, in the form of Slurm's own. */
#ifndef H5TOOLS_RECORD_PROFILE_H
#define H5TOOLS_RECORD_PROFILE_H

#include "h5tools/record/order.h"
#include "h5tools/record/process.h"
#include "plugins/slurm/journal_writer.h"

/* One rank's table, and what is gathered for its next row. */
struct rank_table {
    uint32_t rank;
    struct counters used;
    int64_t memory, virtual_size; /* The most bytes. */
    uint64_t gpu_bytes;
    double gpu_percent;
    /* Private. */
    struct encoded_table encoded;
    int64_t last_time, major_faults;
};

struct profile {
    const struct record_order *order;
    bool has_gpus;
    struct journal_writer *writer;
};

/* Takes a profile without its writer. Later failures go to the order's `warn`. */
bool profile_start(struct profile *profile, struct error *error);
void profile_add_table(const struct profile *profile, struct rank_table *table);
/* Writes what has been gathered, and starts afresh. */
void profile_add_row(const struct profile *profile, struct rank_table *table, int64_t time);
void profile_add_number(const struct profile *profile, const char *name, int64_t number);
/* A later value of the same name replaces this one. */
void profile_add_interim_text(const struct profile *profile, const char *name, const char *text);
void profile_add_text(const struct profile *profile, const char *name, const char *text);

#endif
