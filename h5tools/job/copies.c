#include "h5tools/job/copies.h"

/* A wall clock is set back by this much when summer time ends. */
#define REPEATED_SECONDS 3600.0

/*
 * Slurm overwrites its file in each run, so no other copy can be from a later run than that file.
 */
static int by_slurms_file(const struct inspection *copy, const struct inspection *other)
{
    return (copy->holder == HOLDER_SLURMS_FILE) - (other->holder == HOLDER_SLURMS_FILE);
}

/* Whether a file of Slurm's that shows no start was begun after the run of `other`. */
static bool is_begun_anew(const struct inspection *file, const struct inspection *other)
{
    if (file->holder != HOLDER_SLURMS_FILE || !isnan(file->trace.started))
        return false;
    if (other->holder == HOLDER_JOURNAL)
        return file->trace.written >= other->trace.written + SAME_RUN_SECONDS;
    /* A step that died leaves its own file unclosed, beside the samples that the recorder saved. */
    return file->state == FILE_UNCLOSED && other->state == FILE_WITH_TABLES && !other->is_cut_short;
}

/*
 * Above 0 if `copy` is from the later run, below 0 if `other` is, and 0 if they are from the same.
 */
static int order_runs(const struct inspection *copy, const struct inspection *other)
{
    const int64_t start = inspection_exact_start(copy), others = inspection_exact_start(other);
    const enum kinship kinship =
        kinship_of(&(struct sighting){.start = start}, &(struct sighting){.start = others});
    if (kinship != SAME_RUN)
        return start > others ? 1 : -1;
    const double ahead = copy->trace.started - other->trace.started;
    if (isnan(ahead))
        return is_begun_anew(copy, other) - is_begun_anew(other, copy);
    if (ahead == 0)
        return 0;
    const bool is_ambiguous = !(start && others) && fabs(ahead) <= REPEATED_SECONDS;
    return is_ambiguous && by_slurms_file(copy, other) ? by_slurms_file(copy, other)
           : ahead > 0                                 ? 1
                                                       : -1;
}

/* How much a copy says of its step's end. */
enum closure {
    CLOSURE_UNREADABLE,
    CLOSURE_NO_SAMPLES,
    CLOSURE_CUT_SHORT,
    CLOSURE_WHOLE,
};

static enum closure closure_of(const struct inspection *copy)
{
    if (!inspection_is_readable(copy))
        return CLOSURE_UNREADABLE;
    if (copy->is_cut_short)
        return CLOSURE_CUT_SHORT;
    return copy->state == FILE_WITH_TABLES || copy->trace.recorder_has_ended ? CLOSURE_WHOLE
                                                                             : CLOSURE_NO_SAMPLES;
}

static int order_contents(const struct inspection *copy, const struct inspection *other)
{
    const enum closure own = closure_of(copy), others = closure_of(other);
    if (own != CLOSURE_UNREADABLE && others != CLOSURE_UNREADABLE && copy->rows >= 0 &&
        other->rows >= 0 && copy->rows != other->rows)
        return copy->rows > other->rows ? 1 : -1;
    if (own != others)
        return own > others ? 1 : -1;
    if (copy->holder == HOLDER_JOB_FILE || other->holder == HOLDER_JOB_FILE)
        return 0;
    /*
     * With all else equal, prefer the journal: the recorder leaves a complete journal behind only
     * if it saw Slurm's own file fail.
     */
    return (copy->holder == HOLDER_JOURNAL) - (other->holder == HOLDER_JOURNAL);
}

enum copy_rank copy_rank_beside(const struct inspection *copy, const struct inspection *other)
{
    const int by_run = order_runs(copy, other);
    if (by_run != 0)
        return by_run > 0 ? COPY_OF_LATER_RUN : COPY_OF_EARLIER_RUN;
    const int by_contents = order_contents(copy, other);
    return by_contents > 0 ? COPY_FULLER : by_contents < 0 ? COPY_LESSER : COPY_EQUAL;
}
