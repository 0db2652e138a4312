#include "h5tools/site/claims.h"

#include <string.h>
#include <sys/param.h>

/* Copies of a job begin at the same time, so they lie within this many places in order of start. */
#define MOST_LOOKS_BACK 16U

static int64_t whole_seconds(double time)
{
    return fabs(time) < LATEST_EPOCH ? (int64_t)round(time) : 0;
}

struct claim claim_of(const struct read_job *job)
{
    const struct job_record *const record = &job->record;
    return (struct claim){{record->cluster, record->is_user_known ? record->user : NULL,
                           whole_seconds(record_start(record)),
                           .end = whole_seconds(record_end(record))},
                          record->id,
                          record->path,
                          record->is_user_known ? (int64_t)job->owner : OWNER_ROOT_WITHOUT_USER,
                          job->node_steps,
                          .has_samples = !isnan(record->summary.duration)};
}

static bool have_one_path(const struct claim *a, const struct claim *b)
{
    return a->path && b->path && strcmp(a->path, b->path) == 0;
}

enum likeness claim_likeness(const struct claim *a, const struct claim *b)
{
    const bool is_in_place = have_one_path(a, b) && (a->id == 0 || has_hdf5_extension(a->path));
    if (a->id != b->id || (a->id == 0 && !is_in_place))
        return UNLIKE;
    /* Otherwise a job that names no user would match any user's file, and be replaced by it. */
    if (!is_in_place && MIN(a->owner, b->owner) == OWNER_ROOT_WITHOUT_USER &&
        MAX(a->owner, b->owner) > 0)
        return UNLIKE;
    /*
     * Names can differ for one job: an account may be renamed, a file may change owner, and a
     * Darshan log names its user by a number.
     */
    const bool has_one_owner = a->owner > 0 && a->owner == b->owner;
    const bool is_roots = a->owner <= 0 && b->owner <= 0;
    struct sighting first = a->seen;
    if (has_one_owner || is_in_place || (is_roots && !(a->node_steps && b->node_steps)))
        first.user = NULL;
    const enum kinship kinship = kinship_of(&first, &b->seen);
    if (kinship == SAME_RUN && a->seen.start && b->seen.start)
        return is_in_place ? IN_THE_SAME_PLACE : OF_THE_SAME_RUN;
    /*
     * If the times do not overlap, the same id is not enough: the user or the place must match too.
     */
    const bool has_one_user =
        has_one_owner || (a->seen.user && b->seen.user ? strcmp(a->seen.user, b->seen.user) == 0
                                                       : a->seen.user == b->seen.user);
    return kinship != ANOTHER_JOB && (has_one_user || is_in_place) && (a->id || kinship == SAME_RUN)
               ? OF_ANOTHER_RUN
               : UNLIKE;
}

bool claim_stays(const struct claim *first, const struct claim *next)
{
    if (first->is_forged)
        return false;
    if (next->node_steps == 0 || first->node_steps == 0)
        return first->node_steps > 0;
    if (!next->has_samples)
        return first->has_samples;
    const enum kinship kinship = kinship_of(
        &(struct sighting){.start = next->seen.start, .end = next->seen.end}, &first->seen);
    /* If a job file has been rewritten, its new record replaces the row, even if it shows less. */
    if (has_hdf5_extension(next->path) &&
        (have_one_path(first, next) || (first->owner == OWNER_UNKNOWN && kinship == SAME_RUN)))
        return false;
    const bool is_no_fuller =
        next->node_steps <= first->node_steps && next->seen.end <= first->seen.end;
    return kinship == EARLIER_RUN || (is_no_fuller && (next->node_steps < first->node_steps ||
                                                       (first->seen.user && !next->seen.user)));
}

static int compare_starts(const void *left, const void *right)
{
    const struct claim a = claim_of(left), b = claim_of(right);
    const size_t place = ((const struct read_job *)left)->place,
                 others = ((const struct read_job *)right)->place;
    const int order = sighting_compare(&a.seen, &b.seen);
    return order ? order : (place > others) - (place < others);
}

void claims_drop_copies(struct reading *reading)
{
    struct read_job *const jobs = reading->jobs.items;
    if (reading->jobs.count < 2)
        return;
    qsort(jobs, reading->jobs.count, sizeof *jobs, compare_starts);
    size_t kept = 0;
    for (size_t i = 0; i < reading->jobs.count; i++) {
        struct read_job next = jobs[i], *same = NULL;
        const struct claim claim = claim_of(&next);
        struct claim other;
        for (size_t back = 1; !same && back <= kept && back <= MOST_LOOKS_BACK; back++) {
            other = claim_of(&jobs[kept - back]);
            same = claim_likeness(&other, &claim) >= OF_THE_SAME_RUN ? &jobs[kept - back] : NULL;
        }
        if (!same) {
            jobs[kept++] = next;
        } else if (claim_stays(&other, &claim)) {
            record_free(&next.record);
        } else {
            record_free(&same->record);
            *same = next;
        }
    }
    reading->jobs.count = kept;
}
