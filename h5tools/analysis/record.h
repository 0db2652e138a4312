/*
 * A job's record: what it used, what is missing, and its findings. It is small, owns all that it
 * points to, and so outlives the job's files. Every command that judges a job starts from one.
 */
#ifndef H5TOOLS_ANALYSIS_RECORD_H
#define H5TOOLS_ANALYSIS_RECORD_H

#include "h5tools/analysis/notes.h"

enum completeness {
    COMPLETENESS_UNKNOWN, /* There is no profile, or only a chosen part of it. */
    JOB_COMPLETE,
    JOB_INCOMPLETE,
};

/* Start from {0}. */
struct job_record {
    uint32_t id; /* 0 if unknown. */
    struct job_summary summary;
    enum completeness completeness;
    double total_bytes;
    double io_fraction; /* Only Darshan tells it. */
    struct findings findings;
    struct notes notes;
};

/*
 * Judges what usage_measure() found. With `may_lack_steps` the user picked the files, so a batch
 * step on its own may be only the shell that waited for the others.
 */
bool record_from_usage(const struct job *job, const struct usage *usage, bool may_lack_steps,
                       const struct thresholds *thresholds, struct job_record *record,
                       struct error *error);
/* Reads and judges a whole job. Free the record whether or not either of these succeeds. */
bool record_from_job(struct job *job, const struct thresholds *thresholds,
                     struct job_record *record, struct error *error);
void record_free(struct job_record *record);

#endif
