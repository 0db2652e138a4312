/*
 * The node-step file that Slurm's plugin has open. Slurm's description of a step is private and
 * changes with each release, so we learn about the step from this file instead, through the HDF5
 * that Slurm's plugin loaded. Nothing here may run beside another call into that HDF5.
 */
#ifndef PLUGINS_SLURM_SLURM_FILE_H
#define PLUGINS_SLURM_SLURM_FILE_H

#include "plugins/slurm/journal.h"

#include <limits.h>

#define SLURM_ATTRIBUTE_COUNT 5
#define SLURM_MOST_FIELDS 1024

struct slurm_file {
    int64_t file, group; /* Slurm's own handles. */
    int descriptor;      /* HDF5's own. */
    char path[PATH_MAX];
    struct journal_attribute attributes[SLURM_ATTRIBUTE_COUNT];
    char node_name[256], start_time[64];
};

enum slurm_file_status {
    SLURM_FILE_FOUND,
    SLURM_FILE_NONE, /* The step is not profiled, or Slurm has logged why it has no file. */
    SLURM_FILE_STRANGE,
};

/* Call it right after Slurm's plugin, which is `library`, has started the step. */
enum slurm_file_status slurm_file_find(void *library, struct slurm_file *file);

/* A table that Slurm's plugin has made. */
struct slurm_table {
    char path[256]; /* Below the node's group. */
    struct journal_field fields[SLURM_MOST_FIELDS];
    size_t field_count;
    char names[32 * SLURM_MOST_FIELDS]; /* The fields point into this. */
};

/*
 * Describes the table `name` in the group `parent`, which is the node's if negative. It fails
 * unless a row consists of nothing but uint64 and double fields.
 */
bool slurm_file_describe_table(const struct slurm_file *file, int64_t parent, const char *name,
                               struct slurm_table *table);

/* Whether the table at `path` has exactly one row, and that has these bits. */
bool slurm_file_has_only_row(const struct slurm_file *file, const char *path, const uint64_t *row,
                             size_t field_count);

/* Adds an attribute to the node's group, in the form of Slurm's own. */
bool slurm_file_add_attribute(const struct slurm_file *file,
                              const struct journal_attribute *attribute);

/*
 * Writes all that HDF5 has cached. Slurm does not report whether closing its file worked, so this
 * is how we learn of a failed write.
 */
bool slurm_file_flush(const struct slurm_file *file);

/*
 * For a file that cannot be flushed: sends HDF5's further writes to memory. When closing a file
 * fails, HDF5 crashes soon after, and the step would never be reported as done.
 */
void slurm_file_abandon(const struct slurm_file *file);

#endif
