/*
 * Whether two things that bear one job id are the same job. A job is its cluster, id, user and
 * start: a requeued job runs again under its id, and ids come round again for other jobs.
 *
 * The catalog, the outline, the merge and the database all ask here, about whatever they hold: a
 * node-step, a file, a Darshan log or a stored row. Nothing here touches a file.
 */
#ifndef H5TOOLS_JOB_IDENTITY_H
#define H5TOOLS_JOB_IDENTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After a longer pause than this, an id has come round again. */
#define LONGEST_PAUSE_SECONDS (INT64_C(7) * 86400)
/* Times are whole seconds on different nodes, so a run's first step can seem to be this early. */
#define CLOCK_SLACK_SECONDS 3

/* What was seen of a job. Start from {0}: what is NULL, empty or 0 is unknown, and fits anything.
 */
struct sighting {
    const char *cluster, *user;
    /*
     * Seconds since 1970. Without an end, it is one moment. A file that shows no start has only an
     * end, which is when it was last written.
     */
    int64_t start, end;
    /* The node that ran a numbered or batch step. Two times from one node need no slack. */
    const char *node;
    /* It holds a step that may have gone on after `end`, since that step was not seen to end. */
    bool is_open;
    /* The first and the highest of its numbered steps, each plus 1. */
    int64_t first_step, last_step;
};

enum kinship {
    EARLIER_RUN, /* It was over when the other began. It may also be an earlier step of one run. */
    SAME_RUN,
    LATER_RUN,
    ANOTHER_JOB,
};

/* What `one` is to `other`. */
enum kinship kinship_of(const struct sighting *one, const struct sighting *other);

/* One node's part of a step. */
struct sighting sighting_of_step(const char *step, const char *node, int64_t start, int64_t end);
/* Widens `all` to cover `more`, which is of the same job. */
void sighting_add(struct sighting *all, const struct sighting *more);

/* For qsort() on structs that begin with a sighting: by start, and those without one last. */
int sighting_compare(const void *left, const void *right);
/*
 * Sorts such structs, which are the node-steps of one id. A running step's file may show no start.
 * It keeps its job going all the same, so the steps that ended after it was written become open.
 */
void sightings_arrange(void *all, size_t count, size_t size);

/* When the latest of the jobs among `all` began, or 0 if they are all one job. It sorts them. */
int64_t start_of_latest_job(struct sighting *all, size_t count);

#endif
