#include "h5tools/merge/removable.h"

#include "h5tools/job/copies.h"

/* An unclosed file no larger than this has only headers. */
#define HEADER_BYTES 4096

enum removal_verdict removal_verdict_of(const struct removal_evidence *evidence,
                                        struct last_look look)
{
    if (!evidence->is_held)
        return KEEP_UNMERGED;
    if (!evidence->has_samples && !evidence->is_over)
        return KEEP_MAY_RUN;
    if (evidence->is_unclosed)
        return KEEP_UNCLOSED;
    if (evidence->has_damaged_end)
        return KEEP_DAMAGED_END;
    if (evidence->companion_may_be_later_run)
        return KEEP_MAY_BE_LATER_RUN;
    if (evidence->companion_may_hold_more)
        return KEEP_MAY_HOLD_MORE;
    if (evidence->may_hold_more_than_the_merged)
        return KEEP_HOLDS_MORE;
    if (!look.holds_lock)
        return KEEP_WITHOUT_LOCK;
    if (!look.has_no_writer)
        return KEEP_OPEN;
    return look.is_unchanged ? MAY_REMOVE : KEEP_CHANGED;
}

const char *removal_verdict_text(enum removal_verdict verdict)
{
    static const char *const texts[] = {
        [KEEP_UNMERGED] = "is not in the job file",
        [KEEP_MAY_RUN] = "has no samples, and its step may still be running",
        [KEEP_UNCLOSED] = "was never closed, as when a node dies, so its samples cannot be read",
        [KEEP_DAMAGED_END] = "its end is damaged, and may hide more rows",
        [KEEP_MAY_BE_LATER_RUN] = "Slurm's file beside it may belong to a later run",
        [KEEP_MAY_HOLD_MORE] = "Slurm's file beside it may hold rows that it lacks",
        [KEEP_HOLDS_MORE] = "may hold rows that Slurm's file lacks",
        [KEEP_WITHOUT_LOCK] = "its file system does not support locks",
        [KEEP_OPEN] = "is open for writing",
        [KEEP_CHANGED] = "changed during the merge",
        [MAY_REMOVE] = "is merged",
    };
    return texts[verdict];
}

/*
 * A journal with no end record may have stopped early, on a full disk or with a long sync interval.
 * Slurm's file may then hold more, if Slurm got as far as closing it, or wrote to it well after the
 * journal.
 */
static bool may_hold_more(const struct inspection *file, off_t file_bytes,
                          const struct inspection *journal)
{
    if (journal->lost_rows > 0)
        return file_bytes > HEADER_BYTES;
    if (journal->trace.is_closed)
        return false;
    return file->rows > 0 || (file_bytes > HEADER_BYTES && file->state != FILE_NO_TABLES &&
                              (file->state != FILE_UNCLOSED ||
                               file->trace.written >= journal->trace.written + SAME_RUN_SECONDS));
}

struct removal_evidence evidence_of_journal(const struct inspection *journal,
                                            const struct inspection *file, off_t file_bytes)
{
    return (struct removal_evidence){
        .is_held = true,
        .is_over = true,
        .has_damaged_end = journal->has_damaged_end,
        .companion_may_be_later_run = file && !copies_are_of_one_run(file, journal),
        .companion_may_hold_more = file && may_hold_more(file, file_bytes, journal)};
}

/* On a full disk both copies lose rows, and not necessarily the same ones. */
struct removal_evidence evidence_of_lesser_journal(const struct inspection *journal,
                                                   const struct inspection *fuller)
{
    return (struct removal_evidence){.is_held = true,
                                     .is_over = true,
                                     .has_damaged_end = journal->has_damaged_end,
                                     .may_hold_more_than_the_merged =
                                         fuller->rows - journal->rows < journal->lost_rows};
}
