/*
 * What a reader must know before acting on a job's figures: what is missing, what is estimated, and
 * what a figure covers. A note blames nobody, which sets it apart from a finding.
 */
#ifndef H5TOOLS_ANALYSIS_NOTES_H
#define H5TOOLS_ANALYSIS_NOTES_H

#include "h5tools/analysis/flags/flags.h"

/* Those before NOTE_FIRST_MINOR are worth a line even in a list of many jobs. */
enum note_kind {
    NOTE_RUNNING,
    NOTE_MISSING,
    NOTE_REQUEUED,
    NOTE_SUSPENDED,
    NOTE_ADDED_CPUS,
    NOTE_CPU_TOTAL,
    NOTE_PAGE_CACHE,
    NOTE_DOUBTFUL_MEMORY,
    NOTE_ZERO_GPU,
    NOTE_OUTLIER, /* Among the jobs of a group. */
    NOTE_FIRST_MINOR,
    NOTE_UNSAMPLED = NOTE_FIRST_MINOR,
    NOTE_UNPROFILED,
    NOTE_COMMANDS,
    NOTE_ESTIMATE,
    NOTE_ALLOCATION,
    NOTE_GPU,
    NOTE_ENERGY,
    NOTE_GARBAGE,
    NOTE_KIND_COUNT,
};

const char *note_name(enum note_kind kind);
const char *note_title(enum note_kind kind);

struct note {
    enum note_kind kind;
    char *text;
};

/* Start from {0}. */
struct notes {
    struct note *items;
    size_t count, capacity;
};

bool notes_write(const struct usage *usage, const struct thresholds *thresholds,
                 struct notes *notes, struct error *error);
/*
 * The part of notes_write() that says why the time, CPUs or memory are not what one would expect.
 */
bool notes_explain_figures(const struct usage *usage, const struct thresholds *thresholds,
                           struct notes *notes, struct error *error);
/* Takes over `text`, which may be NULL after a failure. */
bool notes_add(struct notes *notes, enum note_kind kind, char *text, struct error *error);
bool notes_have(const struct notes *notes, enum note_kind kind);
void notes_free(struct notes *notes);

#endif
