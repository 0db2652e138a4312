/*
 * A job's record: what it asked for, what it used, what is missing, its findings, and what to ask
 * for next time. It is small, owns all that it points to, and so outlives the job's files. Every
 * command that judges a job starts from one. record_fields.h gives its figures by name.
 */
#ifndef H5TOOLS_ANALYSIS_JOB_RECORD_H
#define H5TOOLS_ANALYSIS_JOB_RECORD_H

#include "h5tools/analysis/advice.h"
#include "h5tools/analysis/notes.h"
#include "h5tools/job/entry.h"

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

/*
 * Which of `slots` things a sparkline's point stands for. If there are fewer things than points,
 * each thing goes to several points.
 */
struct bin_range sketch_range(size_t slots, size_t point);

/* Start from {0}. */
struct job_record {
    uint32_t id;        /* 0 if unknown. */
    char *user, *path;  /* They may be NULL. */
    bool is_user_known; /* Otherwise nothing names one, and `user` is root, who owns the file. */
    char cluster[MAX_CLUSTER_NAME_BYTES + 1];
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
    ARRAY(struct program_use) programs; /* The costliest first. */
};

struct record_options {
    const struct thresholds *thresholds;
    struct usage_options usage;
    double since; /* If it is above 0, a job that ended long before then is passed over. */
};

/*
 * Makes a job's record; every command goes through here. `job` is `found`, opened. `found` may be
 * NULL if the caller needs no user or path. `usage` starts from {0}, and receives what the record
 * was made from. It returns READ_END for a job that `options->since` skips. Free the usage and the
 * record even after a failure.
 */
enum read_status record_make(const struct catalog_job *found, struct job *job,
                             const struct record_options *options, struct usage *usage,
                             struct job_record *record, struct error *error);
/*
 * The record of the latest run of an id, for a job of which there is no profile. `user` may be
 * NULL. It returns READ_END if accounting lists no such run that has started. Free the record in
 * any case.
 */
enum read_status record_from_accounting(const struct accounting *accounting, uint32_t id,
                                        const char *user, const struct thresholds *thresholds,
                                        struct job_record *record, struct error *error);
/* The same for one run. */
bool record_from_facts(uint32_t id, const struct job_facts *facts,
                       const struct thresholds *thresholds, struct job_record *record,
                       struct error *error);
void record_free(struct job_record *record);

/*
 * Adds the runs of an id that may belong to the user in `custody`. If that is NULL, adds them all.
 */
bool runs_of_user(const struct custody *custody, const struct accounting *all, uint32_t id,
                  struct accounting *chosen, struct error *error);
/* Sets its user and path. `accounted` is the user that accounting gave it, or NULL. */
bool record_name(struct job_record *record, const struct custody *custody, const char *accounted,
                 const struct place *place, struct error *error);
/* When it ran: by the samples, or for a job that has none, by accounting. NaN if neither tells. */
double record_start(const struct job_record *record);
double record_end(const struct job_record *record);
/* NaN if unknown. */
double record_mean_cpus(const struct job_record *record);

/*
 * For sending a record between processes. record_take() checks what it gets; free the record even
 * if it fails.
 */
void record_put(struct packet *packet, const struct job_record *record);
bool record_take(struct packet *packet, struct job_record *record, struct error *error);

#endif
