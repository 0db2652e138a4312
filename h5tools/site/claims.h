/*
 * A job must stand once, however many records claim to be it: a stored row and a new reading, or a
 * user's files and root's copy of them. job/identity.h says whether two are one job, and this says
 * which of them then stands. One user's record is never the same job as another user's.
 */
#ifndef H5TOOLS_SITE_CLAIMS_H
#define H5TOOLS_SITE_CLAIMS_H

#include "h5tools/analysis/reading.h"
#include "h5tools/job/identity.h"

/* Besides a uid, the column `owner` holds these. The second is NULL there. */
#define OWNER_ROOT_WITHOUT_USER INT64_C(-1)
#define OWNER_UNKNOWN INT64_C(-2) /* Release 1.1.0 stored the row, and believed any file. */

struct claim {
    struct sighting seen; /* It has no user if nothing names one. */
    uint32_t id;
    const char *path;
    int64_t owner;
    size_t node_steps; /* 0 if only Darshan knows the job. */
    bool has_samples;
    bool is_forged; /* A row of OWNER_UNKNOWN from a folder of another user than it names. */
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
/* For two that are one job: whether the one that stood first shows more, and so stays. */
bool claim_stays(const struct claim *first, const struct claim *next);

/* Leaves one of each job that came out of several parts of an entry. */
void claims_drop_copies(struct reading *reading);

#endif
