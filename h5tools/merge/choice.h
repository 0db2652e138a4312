/*
 * Choosing each node's input, where a job has more than one copy of a node-step: journals, files
 * that the recorder saved, Slurm's own files, and the old job file. Workers inspect them all, and
 * job/identity.h and job/copies.h decide, just as they do for the reader.
 *
 * A journal is left alone while its step may be running. After that, whichever of the journal and
 * Slurm's file holds more is the input, and the other is removed along with it. Files from an
 * earlier run, or from an earlier job with this id, are set aside for a backup (set_aside.h).
 */
#ifndef H5TOOLS_MERGE_CHOICE_H
#define H5TOOLS_MERGE_CHOICE_H

#include "h5tools/merge/merge.h"

/*
 * Call it before any node is read. If the old file turns out to hold an earlier job, it only sets
 * the merge's `must_restart` and `ignores_old_file`.
 */
bool choice_make(struct merge *merge, struct error *error);

/*
 * For a merge that skipped choice_make(), since it had only Slurm's files. Once they have been
 * read, this sets `must_restart` if their times show two different jobs. That is too rare to
 * justify opening every file twice.
 */
bool choice_check_dates(struct merge *merge, struct error *error);

#endif
