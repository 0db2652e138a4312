/*
 * Whether two things with the same job id belong to the same job. A job is identified by its
 * cluster, id, user and start time. The id alone is not enough: a requeued job runs again under it,
 * and Slurm eventually reuses it for another job.
 *
 * The catalog, the outline, the merge and the database all ask here, about whatever they hold: a
 * node-step, a file, a Darshan log or a stored row. Nothing here touches a file.
 */
#ifndef H5TOOLS_JOB_IDENTITY_H
#define H5TOOLS_JOB_IDENTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After a longer pause than this, Slurm is taken to have reused the id for another job. */
#define LONGEST_PAUSE_SECONDS (INT64_C(7) * 86400)
/* Times are whole seconds on different nodes, so a run's first step can seem to be this early. */
#define CLOCK_SLACK_SECONDS 3

/*
 * What one file, log or row shows of a job. Start from {0}: a member that is NULL, empty or 0 is
 * unknown, and matches anything.
 */
struct sighting {
    const char *cluster, *user;
    /*
     * Seconds since 1970. If `end` is 0, only the moment `start` is known. For a file that shows no
     * start, `end` is when the file was last written.
     */
    int64_t start, end;
    /*
     * The node that ran a numbered or batch step. Times from one node share a clock, so they are
     * compared without CLOCK_SLACK_SECONDS.
     */
    const char *node;
    /* It holds a step that may have gone on after `end`, since that step was not seen to end. */
    bool is_open;
    /*
     * The numbers of its earliest and its highest numbered step, each plus 1 so that 0 is unknown.
     */
    int64_t first_step, last_step;
};

enum kinship {
    EARLIER_RUN, /* It was over when the other began. It may also be an earlier step of one run. */
    SAME_RUN,
    LATER_RUN,
    ANOTHER_JOB,
};

/* How `one` relates to `other`. EARLIER_RUN means that `one` is the earlier. */
enum kinship kinship_of(const struct sighting *one, const struct sighting *other);

/* The sighting of one node-step. */
struct sighting sighting_of_step(const char *step, const char *node, int64_t start, int64_t end);
/* Widens `all` to cover `more`, which is of the same job. */
void sighting_add(struct sighting *all, const struct sighting *more);

/* For qsort() on structs that begin with a sighting: by start, and those without one last. */
int sighting_compare(const void *left, const void *right);
/*
 * Sorts the node-steps of one id, given as structs that begin with a sighting. A running step's
 * file may show no start, yet it proves that the job went on. So every node-step that ended after
 * such a file was written gets `is_open` too.
 */
void sightings_arrange(void *all, size_t count, size_t size);

/* If `all` holds several jobs, when the latest began. Otherwise 0. It sorts `all`. */
int64_t start_of_latest_job(struct sighting *all, size_t count);

#endif
