/*
 * A job's record: what it asked for, what it used, what is missing, its findings, and what to ask
 * for next time. It is small, owns all that it points to, and so outlives the job's files. Every
 * command that judges a job starts from one. record_fields.h gives its figures by name.
 */
#ifndef H5TOOLS_ANALYSIS_RECORD_H
#define H5TOOLS_ANALYSIS_RECORD_H

#include "h5tools/analysis/advice.h"
#include "h5tools/analysis/notes.h"

enum completeness {
    COMPLETENESS_UNKNOWN, /* There is no profile, or only a chosen part of it. */
    JOB_COMPLETE,
    JOB_INCOMPLETE,
};

enum {
    SKETCH_POINTS = 20
};

/* Equal parts of the run, for sparklines. NaN where there is no sample. */
struct sketch {
    float cpus[SKETCH_POINTS];   /* The mean number in use. */
    float memory[SKETCH_POINTS]; /* The most bytes on the fullest node. */
    float gpus[SKETCH_POINTS];   /* The mean number in use. */
};

/* Which of so many things a point stands for. With fewer than points, each goes to several. */
struct bin_range sketch_range(size_t slots, size_t point);

/* Start from {0}. */
struct job_record {
    uint32_t id; /* 0 if unknown. */
    /* The caller sets these two, as the catalog gives them. They may be NULL. */
    char *user, *path;
    struct job_facts facts;
    struct allocation allocation;
    struct job_summary summary;
    enum completeness completeness;
    double total_bytes;
    double io_fraction; /* Only Darshan tells it. */
    struct suggestion suggestion;
    struct sketch sketch;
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
/*
 * Reads and judges a whole job. `accounting` may be NULL. Free the record whether or not either of
 * these succeeds.
 */
bool record_from_job(struct job *job, const struct accounting *accounting,
                     const struct thresholds *thresholds, struct job_record *record,
                     struct error *error);
void record_free(struct job_record *record);

struct catalog_job;
/* Sets its user and path. */
bool record_name(struct job_record *record, const struct catalog_job *found, struct error *error);
/* NaN if unknown. */
double record_mean_cpus(const struct job_record *record);
/* As Slurm has it, or else as the catalog does. NULL if unknown. */
const char *record_user(const struct job_record *record);

/* Between the processes of one program. Free what is taken whether or not that succeeds. */
void record_put(struct packet *packet, const struct job_record *record);
bool record_take(struct packet *packet, struct job_record *record, struct error *error);

#endif
