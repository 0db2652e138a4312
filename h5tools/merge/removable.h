/*
 * May this input be removed? Only if everything below has been shown, so evidence that nobody has
 * filled in keeps the file. A merge asks before it removes any input, and `verify` before it lets a
 * journal pass.
 */
#ifndef H5TOOLS_MERGE_REMOVABLE_H
#define H5TOOLS_MERGE_REMOVABLE_H

#include "h5tools/job/inspection.h"

#include <sys/types.h>

/* About an input and its companion, which is the lesser of a journal and Slurm's file. Start from
 * {0}. */
struct removal_evidence {
    bool is_held;     /* A job file that has been read back holds all that could be read of it. */
    bool has_samples; /* It is Slurm's file with tables, which Slurm writes as the step ends. */
    bool is_over;     /* Otherwise, slurm/ending.h must say so. */
    bool is_unclosed; /* It shows no samples, but goes on past the end that HDF5 knows of. */
    bool has_damaged_end;
    bool companion_may_be_later_run, companion_may_hold_more;
    bool may_hold_more_than_the_merged; /* It is a journal, and Slurm's file was merged. */
};

/* What is seen in the last moment. */
struct last_look {
    bool holds_lock; /* Of the job file. */
    bool is_unchanged;
    bool has_no_writer;
};

/* For asking early, in order to warn or to list. */
#define NOTHING_CHANGES ((struct last_look){true, true, true})

enum removal_verdict {
    KEEP_UNMERGED,
    KEEP_MAY_RUN,
    KEEP_UNCLOSED,
    KEEP_DAMAGED_END,
    KEEP_MAY_BE_LATER_RUN,
    KEEP_MAY_HOLD_MORE,
    KEEP_HOLDS_MORE,
    KEEP_WITHOUT_LOCK,
    KEEP_OPEN,
    KEEP_CHANGED,
    MAY_REMOVE,
};

enum removal_verdict removal_verdict_of(const struct removal_evidence *evidence,
                                        struct last_look look);
/* To follow the file's name and a colon. */
const char *removal_verdict_text(enum removal_verdict verdict);

/* For a journal whose step is over, as if it were merged. `file` is Slurm's beside it, or NULL. */
struct removal_evidence evidence_of_journal(const struct inspection *journal,
                                            const struct inspection *file, off_t file_bytes);
/* For a journal beside a fuller copy, as if that were merged. */
struct removal_evidence evidence_of_lesser_journal(const struct inspection *journal,
                                                   const struct inspection *fuller);

#endif
