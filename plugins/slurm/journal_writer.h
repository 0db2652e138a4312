/*
 * Writes a journal without making its callers wait for the disk. They add records to a buffer in
 * memory; a thread of the writer's own swaps that for an empty one at each interval, and writes and
 * syncs the full one. If the disk falls so far behind that both are full, rows are dropped, and the
 * journal says how many. Any thread may add records.
 */
#ifndef PLUGINS_SLURM_JOURNAL_WRITER_H
#define PLUGINS_SLURM_JOURNAL_WRITER_H

#include "plugins/slurm/journal_encode.h"
#include "plugins/slurm/user_folder.h"

struct journal_writer;

/* Is told of a failure, perhaps on the writer's thread. `cause` is an errno, or 0. */
typedef void journal_complaint(const char *what, int cause);

/*
 * Takes over the descriptors, and writes the step and its attributes at once. On failure it
 * complains, removes the file and returns NULL.
 */
struct journal_writer *journal_writer_start(const struct journal_place *place,
                                            const struct journal_step *step,
                                            const struct journal_attribute *attributes,
                                            size_t attribute_count, journal_complaint *complain);

void journal_writer_set_interval(struct journal_writer *writer, uint32_t milliseconds);
void journal_writer_add_attribute(struct journal_writer *writer,
                                  const struct journal_attribute *attribute);
/* A value that a later one of the same name replaces. It is dropped while the disk is behind. */
void journal_writer_add_interim(struct journal_writer *writer,
                                const struct journal_attribute *attribute);
bool journal_writer_add_table(struct journal_writer *writer, const struct journal_table *table,
                              struct encoded_table *encoded);
/* A NULL `table` is one that could not be added, whose row counts as lost. */
void journal_writer_add_row(struct journal_writer *writer, struct encoded_table *table,
                            const void *row);

/* Stops journal_writer_finish() from recording an end, for a step that goes on unrecorded. */
void journal_writer_cut_short(struct journal_writer *writer);

/*
 * Ends the journal and frees the writer. `successor` is a descriptor, which it takes over, of a
 * file that now holds every row, or -1. If that file can be synced the journal is removed, and
 * otherwise it stays and records the end. After `patience` milliseconds this returns and leaves the
 * rest to the thread.
 */
void journal_writer_finish(struct journal_writer *writer, int successor, uint32_t patience);

/* For a forked child, which has no thread and must not lock: closes its descriptors. */
void journal_writer_disown(const struct journal_writer *writer);

#endif
