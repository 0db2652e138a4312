#include "h5tools/job/identity.h"

#include "h5tools/slurm/names.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool are_known(const char *a, const char *b)
{
    return a && b && *a && *b;
}

static bool differ(const char *a, const char *b)
{
    return are_known(a, b) && strcmp(a, b) != 0;
}

static int64_t end_of(const struct sighting *sighting)
{
    return MAX(sighting->start, sighting->end);
}

enum kinship kinship_of(const struct sighting *one, const struct sighting *other)
{
    if (differ(one->cluster, other->cluster) || differ(one->user, other->user))
        return ANOTHER_JOB;
    if (one->start == 0 || other->start == 0)
        return SAME_RUN;
    const struct sighting *const first = one->start < other->start ? one : other;
    const struct sighting *const second = first == one ? other : one;
    const int64_t pause = second->start - end_of(first);
    /*
     * A long pause means another job, unless an open step may have kept the job going and the step
     * numbers carry on. A new job counts from step 0 again.
     */
    if (pause > LONGEST_PAUSE_SECONDS && !(first->is_open && second->first_step > first->last_step))
        return ANOTHER_JOB;
    /* An expedited requeue starts the next run in the very second in which the last one ended. */
    const bool has_one_clock = are_known(one->node, other->node) && !differ(one->node, other->node);
    if (pause < 0 || second->start - first->start <= (has_one_clock ? 0 : CLOCK_SLACK_SECONDS))
        return SAME_RUN;
    return first == one ? EARLIER_RUN : LATER_RUN;
}

struct sighting sighting_of_step(const char *step, const char *node, int64_t start, int64_t end)
{
    const int64_t number = step_is_numbered(step) ? MIN(strtoll(step, NULL, 10), INT32_MAX) + 1 : 0;
    /*
     * The extern step begins before the batch step of the same run, so it gets no `node`, and keeps
     * the slack.
     */
    return (struct sighting){.start = start,
                             .end = end,
                             .node = number > 0 || step_is_batch(step) ? node : NULL,
                             .first_step = number,
                             .last_step = number};
}

void sighting_add(struct sighting *all, const struct sighting *more)
{
    if (!all->cluster || !*all->cluster)
        all->cluster = more->cluster;
    all->node = NULL;
    all->is_open |= more->is_open;
    all->last_step = MAX(all->last_step, more->last_step);
    if (more->start == 0)
        return;
    all->end = MAX(end_of(all), end_of(more));
    if (all->start == 0 || more->start < all->start) {
        all->start = more->start;
        all->first_step = more->first_step;
    }
}

int sighting_compare(const void *left, const void *right)
{
    const struct sighting *const a = left, *const b = right;
    if (a->start != b->start)
        return b->start == 0 || (a->start != 0 && a->start < b->start) ? -1 : 1;
    if (a->first_step != b->first_step)
        return a->first_step < b->first_step ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

void sightings_arrange(void *all, size_t count, size_t size)
{
    if (count > 0)
        qsort(all, count, size, sighting_compare);
    int64_t open_since = INT64_MAX;
    for (size_t i = count; i-- > 0;) {
        struct sighting *const one = (void *)((char *)all + i * size);
        if (one->start == 0 && one->end != 0 && one->is_open)
            open_since = MIN(open_since, one->end);
        one->is_open |= open_since <= end_of(one);
    }
}

int64_t start_of_latest_job(struct sighting *all, size_t count)
{
    sightings_arrange(all, count, sizeof *all);
    struct sighting job = {0};
    int64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        if (kinship_of(&all[i], &job) == ANOTHER_JOB) {
            job = (struct sighting){0};
            start = all[i].start;
        }
        sighting_add(&job, &all[i]);
    }
    return start;
}
