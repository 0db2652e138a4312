/*
 * A job must be counted once, however many records claim to be it: a stored row and a new reading,
 * or a user's files and root's copy of them. job/identity.h says whether two claims are one job,
 * and this says which of them is then kept. One user's record is never the same job as another
 * user's.
 */
#ifndef H5TOOLS_SITE_CLAIMS_H
#define H5TOOLS_SITE_CLAIMS_H

#include "h5tools/analysis/reading.h"
#include "h5tools/job/identity.h"

/* The column `owner` holds a uid or one of these. OWNER_UNKNOWN is stored as NULL. */
#define OWNER_ROOT_WITHOUT_USER INT64_C(-1)
#define OWNER_UNKNOWN INT64_C(-2) /* A row of release 1.1.0, which trusted any file. */

struct claim {
    struct sighting seen; /* It has no user if nothing names one. */
    uint32_t id;
    const char *path;
    int64_t owner;
    size_t node_steps; /* 0 if only Darshan knows the job. */
    bool has_samples;
    bool is_forged; /* An OWNER_UNKNOWN row that names one user, but lies in another's folder. */
};

/* It points into the job. */
struct claim claim_of(const struct read_job *job);

/* In rising order. */
enum likeness {
    UNLIKE,
    OF_ANOTHER_RUN,
    OF_THE_SAME_RUN,
    IN_THE_SAME_PLACE,
};

enum likeness claim_likeness(const struct claim *a, const struct claim *b);
/*
 * For two claims to one job: whether `first`, which was there already, is kept rather than `next`.
 */
bool claim_stays(const struct claim *first, const struct claim *next);

/* Where several parts of an entry gave the same job, keeps only one of its records. */
void claims_drop_copies(struct reading *reading);

#endif
