#include "h5tools/slurm/accounting.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* How far a node's clock may be from the controller's. Slurm holds a requeued job for 120 s. */
#define CLOCK_SLACK 30
/* A line of sacct's that ended more than this before a run is about another job with that id. */
#define LONGEST_REQUEUE_WAIT (INT64_C(30) * 86400)

int compare_job_ids(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int compare_runs(const void *left, const void *right)
{
    const struct accounted_run *const a = left, *const b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    if (a->facts.start != b->facts.start)
        return a->facts.start < b->facts.start ? -1 : 1;
    return (a->facts.end > b->facts.end) - (a->facts.end < b->facts.end);
}

/* Saved texts can overlap and list a run twice. If either line shows its end, `later` does. */
static void join_repeat(struct accounted_run *run, const struct accounted_run *later)
{
    const struct job_facts earlier = run->facts;
    *run = *later;
    facts_fill(&run->facts, &earlier);
}

/* Slurm starts a new line when a job is resized. No single allocation then describes the run. */
static void join_resized(struct accounted_run *run, const struct accounted_run *later)
{
    const struct job_facts first = run->facts;
    *run = *later;
    struct job_facts *const facts = &run->facts;
    facts_forget_use(facts);
    facts->start = first.start;
    facts->elapsed = later->facts.elapsed ? MAX(facts->end - first.start, 0) : 0;
    facts->nodes = facts->cpus = facts->requested_cpus = facts->memory = facts->gpus = 0;
    facts->knows_gpus = false;
}

static bool is_restart_of(const struct accounted_run *run, const struct accounted_run *earlier)
{
    const char *const state = earlier->facts.state;
    return run->id == earlier->id && earlier->facts.start &&
           run->facts.start - MAX(earlier->facts.start, earlier->facts.end) <
               LONGEST_REQUEUE_WAIT &&
           (strcmp(state, "REQUEUED") == 0 || strcmp(state, "PREEMPTED") == 0 ||
            strcmp(state, "NODE_FAIL") == 0);
}

void accounting_sort(struct accounting *accounting)
{
    struct accounted_run *const runs = accounting->runs.items;
    if (accounting->runs.count == 0)
        return;
    qsort(runs, accounting->runs.count, sizeof *runs, compare_runs);
    struct accounted_run *last = runs;
    for (const struct accounted_run *run = runs + 1; run < runs + accounting->runs.count; run++) {
        const bool is_same_job = run->id == last->id && run->id != 0;
        if (is_same_job && run->facts.start == last->facts.start && run->facts.start != 0)
            join_repeat(last, run);
        else if (is_same_job && strcmp(last->facts.state, "RESIZING") == 0)
            join_resized(last, run);
        else
            *++last = *run;
    }
    accounting->runs.count = (size_t)(last + 1 - runs);
    for (struct accounted_run *run = runs + 1; run <= last; run++)
        if (is_restart_of(run, run - 1))
            run->facts.earlier_runs = run[-1].facts.earlier_runs + 1;
}

void accounting_free(struct accounting *accounting)
{
    array_free(&accounting->runs);
}

const struct accounted_run *accounting_runs(const struct accounting *accounting, uint32_t id,
                                            size_t *count)
{
    *count = 0;
    if (!accounting || accounting->runs.count == 0)
        return NULL;
    const struct accounted_run *const runs = accounting->runs.items;
    size_t first = 0;
    for (size_t end = accounting->runs.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (runs[middle].id < id)
            first = middle + 1;
        else
            end = middle;
    }
    while (first + *count < accounting->runs.count && runs[first + *count].id == id)
        ++*count;
    return runs + first;
}

bool accounting_copy(const struct accounting *accounting, uint32_t id, struct accounting *copy,
                     struct error *error)
{
    size_t count;
    const struct accounted_run *const runs = accounting_runs(accounting, id, &count);
    for (size_t i = 0; i < count; i++)
        if (!array_push(&copy->runs, runs[i], error))
            return false;
    return true;
}

struct run_clues run_clues_at(int64_t began, double wall_clock)
{
    const double ahead = wall_clock - (double)began,
                 zone = round(ahead / ZONE_SECONDS) * ZONE_SECONDS;
    const bool knows_zone = began > 0 && fabs(zone) < 86400 && fabs(ahead - zone) <= CLOCK_SLACK;
    return (struct run_clues){
        .began = began, .knows_zone = knows_zone, .zone = knows_zone ? (int64_t)zone : 0};
}

/* By how many seconds the profile's start lies outside the run. 0 if either has no date. */
static int64_t distance(const struct job_facts *facts, const struct run_clues *clues)
{
    if (!facts->start || !clues->began)
        return 0;
    if (clues->began < facts->start)
        return facts->start - clues->began;
    return facts->end ? MAX(clues->began - facts->end, 0) : 0;
}

bool facts_fit(const struct job_facts *facts, const struct run_clues *clues)
{
    return distance(facts, clues) <= CLOCK_SLACK &&
           (!facts->nodes || (uint64_t)facts->nodes >= clues->nodes);
}

static struct job_facts in_zone_of_nodes(const struct accounted_run *run,
                                         const struct run_clues *clues)
{
    struct job_facts facts = run->facts;
    const int64_t shift = run->is_zone_assumed && clues->knows_zone ? run->zone - clues->zone : 0;
    facts.start += facts.start ? shift : 0;
    facts.end += facts.end ? shift : 0;
    return facts;
}

bool accounting_find(const struct accounting *accounting, uint32_t id,
                     const struct run_clues *clues, struct job_facts *facts)
{
    *facts = (struct job_facts){0};
    size_t count;
    const struct accounted_run *const runs = accounting_runs(accounting, id, &count);
    int64_t nearest = INT64_MAX;
    /*
     * sacct's text was most likely printed in the cluster's time zone, so try that first, then
     * ours.
     */
    for (int pass = 0; pass < 2 && nearest == INT64_MAX; pass++)
        for (size_t i = 0; i < count; i++) {
            const struct job_facts run = pass ? runs[i].facts : in_zone_of_nodes(&runs[i], clues);
            const bool is_dated = run.start && clues->began;
            if (!runs[i].has_not_started && (is_dated || count == 1) && facts_fit(&run, clues) &&
                distance(&run, clues) <= nearest) {
                nearest = distance(&run, clues);
                *facts = run;
            }
        }
    return nearest != INT64_MAX;
}

static void put_runs(struct packet *packet, const struct accounted_run *runs, size_t count)
{
    packet_put_number(packet, count);
    for (size_t i = 0; i < count; i++)
        packet_put_bytes(packet, &runs[i], sizeof runs[i]);
}

void accounting_put(struct packet *packet, const struct accounting *accounting, uint32_t id)
{
    size_t count;
    const struct accounted_run *const runs = accounting_runs(accounting, id, &count);
    put_runs(packet, runs, count);
}

void accounting_put_all(struct packet *packet, const struct accounting *accounting)
{
    put_runs(packet, accounting->runs.items, accounting->runs.count);
}

bool accounting_take(struct packet *packet, struct accounting *accounting, struct error *error)
{
    for (uint64_t left = packet_take_number(packet); left > 0; left--) {
        struct accounted_run run;
        if (!packet_take_copy(packet, &run, sizeof run))
            return fail(error, "a worker process received only part of a job's accounting");
        if (!array_push(&accounting->runs, run, error))
            return false;
    }
    return true;
}
