/*
 * From a catalog's entry to the records of its jobs. Each user's part of the entry is read
 * separately, and root has a deputy with that user's ids read it. Whatever goes wrong there becomes
 * a complaint about that user's files, and does not affect other users' jobs.
 */
#ifndef H5TOOLS_ANALYSIS_READING_H
#define H5TOOLS_ANALYSIS_READING_H

#include "h5tools/analysis/job_record.h"
#include "h5tools/base/deputy.h"
#include "h5tools/job/entry.h"

/* A deputy has its own copy, so this must not change while one is in use. */
struct reading_options {
    struct thresholds thresholds;
    struct job_request selection; /* Of steps and nodes. */
    /* The caller wants one job: the latest of an entry that is one user's. */
    bool wants_one;
    double since; /* A job that ended long before need not be measured. */
    /* Slurm's own folder always holds running steps, whose files cannot be read yet. */
    bool expects_running_steps;
    struct progress *progress; /* Within a job. It may be NULL. */
};

#define NO_PLACE SIZE_MAX

struct read_job {
    struct job_record record;
    size_t node_steps; /* 0 if only Darshan knows it. */
    size_t place;      /* In the entry, or NO_PLACE. */
    uid_t owner;       /* Of its files. */
    bool has_live_journal;
};

/* Start from {0}. */
struct reading {
    ARRAY(struct read_job) jobs;
    ARRAY(char *) complaints; /* A line for each file or job that was left out. */
    /* How many complaints are about a whole job. Each follows those about that job's files. */
    size_t lost_jobs;
    bool may_pass; /* The failure may be temporary, so the same files are worth another try. */
};

/* Adds one user's jobs. `first_place` is where `part` starts in its entry. */
bool reading_add_part(struct reading *reading, const struct catalog_entry *part, size_t first_place,
                      const struct accounting *accounting, const struct reading_options *options,
                      struct deputy *deputy, struct error *error);
bool reading_complain(struct reading *reading, const struct error *cause, struct error *error);
/* Why the one job that was wanted is not there. */
const char *reading_last_complaint(const struct reading *reading);
void reading_free(struct reading *reading);

void reading_put(struct packet *packet, const struct reading *reading);
/* It adds to the reading, and checks all that it takes. Free the reading in any case. */
bool reading_take(struct packet *packet, struct reading *reading, struct error *error);

#endif
