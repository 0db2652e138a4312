#include "h5tools/site/unprofiled.h"

#include "h5tools/site/row.h"
#include "h5tools/site/store.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#define SECONDS_PER_DAY 86400.0
/* A listing with no start goes back at most this far, which covers the last whole month. */
#define MOST_DAYS_BACK 62
/* Other scans wait while this many runs are stored. */
#define RUNS_A_TRANSACTION 8192U

/* One answer of sacct's, or one saved text. */
struct answer {
    const struct accounting *runs;
    double moment; /* A job that had not ended was still running then. */
    const char *cluster;
    int64_t settings_key; /* store_answer() sets it. */
};

/* Replaces the row `key`, or adds one if that is 0. `end` is the run's, or how far it has come. */
static bool write_run(struct database *database, const struct unprofiled_request *request,
                      const struct answer *answer, const struct accounted_run *run, int64_t end,
                      int64_t *key, struct error *error)
{
    const struct job_facts *const facts = &run->facts;
    struct read_job job = {.place = NO_PLACE};
    const bool is_made = record_from_facts(run->id, facts, request->thresholds, &job.record, error);
    fact_copy_text(job.record.cluster, sizeof job.record.cluster, answer->cluster);
    if (!facts->end) {
        /* Accounting tells nothing of its use yet, but it has held its allocation so far. */
        struct job_summary *const summary = &job.record.summary;
        summary->start = (double)facts->start;
        summary->duration = summary->elapsed = (double)(end - facts->start);
        summary->cpu_seconds_held =
            facts->cpus ? (double)facts->cpus * summary->elapsed : (double)NAN;
    }
    if (is_made) {
        database_do(database, "DELETE FROM jobs WHERE job_key = ?", "i", *key);
        *key = row_write(database, *key, &job, answer->settings_key);
    }
    record_free(&job.record);
    return is_made;
}

static bool store_run(struct database *database, const struct unprofiled_request *request,
                      const struct answer *answer, const struct accounted_run *run,
                      struct error *error)
{
    const struct job_facts *const facts = &run->facts;
    const bool is_running = !facts->end && *facts->state && !state_is_final(facts->state);
    const int64_t end = is_running ? MAX((int64_t)answer->moment, facts->start) : facts->end;
    if (!run->id || run->has_not_started || !facts->start || !end)
        return true;
    size_t runs_of_id;
    accounting_runs(answer->runs, run->id, &runs_of_id);
    const struct claim claim = {
        {answer->cluster, *facts->user ? facts->user : NULL, facts->start, .end = end},
        .id = run->id};
    struct stored_run stored =
        store_find_run(database, &claim, is_running, run->is_zone_assumed && runs_of_id == 1,
                       answer->settings_key);
    if (!stored.stays && !write_run(database, request, answer, run, end, &stored.key, error))
        return false;
    if (request->is_for_page)
        database_do(database, "INSERT OR IGNORE INTO seen VALUES (?, NULL)", "i", stored.key);
    return true;
}

static bool store_answer(struct database *database, const struct unprofiled_request *request,
                         struct answer *answer, struct period covered, struct error *error)
{
    const size_t count = answer->runs->runs.count;
    for (size_t first = 0; first < count; first += RUNS_A_TRANSACTION) {
        database_begin_writing(database);
        answer->settings_key = store_settings(database, request->thresholds);
        for (size_t i = first; i < MIN(first + RUNS_A_TRANSACTION, count); i++)
            if (!store_run(database, request, answer, &answer->runs->runs.items[i], error))
                return false;
        if (!database_commit(database, error))
            return false;
    }
    if (covered.since < covered.until) {
        database_do(database, "INSERT OR IGNORE INTO listings VALUES (?, ?)", "rr", covered.since,
                    covered.until);
        database_do(database, "INSERT INTO seen_listings VALUES (?, ?)", "rr", covered.since,
                    covered.until);
    }
    return database_check(database, error);
}

/*
 * Saved text does not say which period sacct was asked for, so take the period that its jobs span.
 */
static bool store_text(struct database *database, const struct unprofiled_request *request,
                       struct error *error)
{
    const struct accounting *const all = &request->sacct->known;
    if (!accounting_load(request->sacct, NULL, 0, error))
        return false;
    struct period covered = {NAN, NAN};
    for (size_t i = 0; i < all->runs.count; i++) {
        const struct job_facts *const facts = &all->runs.items[i].facts;
        if (facts->start && !all->runs.items[i].has_not_started)
            covered = (struct period){fmin(covered.since, (double)facts->start),
                                      fmax(covered.until, (double)MAX(facts->start, facts->end))};
    }
    return store_answer(database, request, &(struct answer){all, covered.until, .cluster = ""},
                        covered, error);
}

/* The listings overlap by a day, since a job's end can reach Slurm's database late. */
static double start_of_next_listing(struct database *database, double until)
{
    sqlite3_stmt *const row = database_query(
        database, "SELECT max(end_time) FROM listings WHERE end_time <= ?", "r", until);
    const double last = database_next(database, row) ? row_real(row, 0) : (double)NAN;
    sqlite3_reset(row);
    return fmax(last - SECONDS_PER_DAY, until - MOST_DAYS_BACK * SECONDS_PER_DAY);
}

bool unprofiled_store(struct database *database, const struct unprofiled_request *request,
                      struct error *error)
{
    if (request->sacct->file)
        return store_text(database, request, error);
    if (!request->may_ask)
        return true;
    struct cluster cluster = {0};
    cluster_read(&cluster);
    const double now = (double)time(NULL), until = fmin(request->period.until, now);
    struct period day = {.until = isfinite(request->period.since)
                                      ? request->period.since
                                      : start_of_next_listing(database, until)};
    /* A day at a time, so that neither Slurm's database nor this process holds a month of jobs. */
    bool stored = true;
    for (bool is_listed = true; stored && is_listed && day.until < until;) {
        day = (struct period){day.until, fmin(day.until + SECONDS_PER_DAY, until)};
        struct accounting runs = {0};
        struct answer answer = {&runs, now, .cluster = cluster.name};
        stored = accounting_list(request->sacct, (int64_t)day.since, (int64_t)day.until, &runs,
                                 &is_listed, error) &&
                 (!is_listed || store_answer(database, request, &answer, day, error));
        accounting_free(&runs);
    }
    return stored;
}

struct period unprofiled_first_gap(struct database *database, struct period span, bool only_seen)
{
    /* A database of version 1 is read as it is, and has no listings. */
    sqlite3_stmt *const row =
        database_query(database,
                       only_seen || !database_has_column(database, "listings", "end_time")
                           ? "SELECT start_time, end_time FROM seen_listings ORDER BY start_time"
                           : "SELECT start_time, end_time FROM listings ORDER BY start_time",
                       "");
    struct period gap = span;
    while (database_next(database, row)) {
        const struct period listed = {row_real(row, 0), row_real(row, 1)};
        if (listed.since >= span.until || listed.since > gap.since + SECONDS_PER_DAY) {
            gap.until = fmin(listed.since, span.until);
            break;
        }
        gap.since = fmax(gap.since, listed.until);
    }
    const bool is_all = gap.since == span.since && gap.until == span.until;
    return is_all || gap.until - gap.since > SECONDS_PER_DAY ? gap : (struct period){0};
}
