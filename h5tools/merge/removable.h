/*
 * May this input be removed? Only if every condition below has been shown to hold, so zeroed
 * evidence keeps the file. A merge asks before it removes any input, and `verify` before it accepts
 * a journal.
 */
#ifndef H5TOOLS_MERGE_REMOVABLE_H
#define H5TOOLS_MERGE_REMOVABLE_H

#include "h5tools/job/inspection.h"

#include <sys/types.h>

/*
 * Evidence about an input and its companion. If a node has both a journal and Slurm's file, the
 * companion is the one that holds less. Start from {0}.
 */
struct removal_evidence {
    bool is_held;     /* All that could be read of it is in a job file that has been read back. */
    bool has_samples; /* It is Slurm's file with tables, which Slurm writes as the step ends. */
    bool is_over;     /* slurm/ending.h says so. Needed only if it has no samples. */
    bool is_unclosed; /* It shows no samples, but is longer than its superblock says. */
    bool has_damaged_end;
    bool companion_may_be_later_run, companion_may_hold_more;
    bool may_hold_more_than_the_merged; /* It is a journal, and Slurm's file was merged. */
};

/* What is checked just before the removal. */
struct last_look {
    bool holds_lock; /* Of the job file. */
    bool is_unchanged;
    bool has_no_writer;
};

/* For asking ahead of the removal, to give a warning or for a dry run. */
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
/* The reason, worded to follow the file's name and a colon. */
const char *removal_verdict_text(enum removal_verdict verdict);

/*
 * The evidence on a journal whose step is over, supposing that it is merged. `file` is Slurm's file
 * beside it, or NULL.
 */
struct removal_evidence evidence_of_journal(const struct inspection *journal,
                                            const struct inspection *file, off_t file_bytes);
/* The evidence on a journal beside a fuller copy, supposing that the fuller one is merged. */
struct removal_evidence evidence_of_lesser_journal(const struct inspection *journal,
                                                   const struct inspection *fuller);

#endif
