/*
 * Each stored row of an id is matched with the new record that is most like it. Either the row
 * stays and the record is dropped, or the record replaces the row and takes over its key. The table
 * `read_jobs` then notes what was read, so that the next scan can skip it.
 */
#include "h5tools/site/store.h"

#include "h5tools/analysis/record_fields.h"
#include "h5tools/site/row.h"
#include "h5tools/site/upgrade.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A stored row is compared with this many new records on each side of its start. */
#define NEIGHBOURS 8U

/* A new record, and what becomes of it. */
struct arrival {
    struct claim claim;
    enum likeness likeness; /* To the stored row that is most like it. */
    int64_t key; /* 0 until it has one. A job keeps its key, since other scans may hold it. */
    bool is_dropped;
};

/* A stored row, and the new record that is most like it. */
struct match {
    int64_t key;
    struct arrival *arrival;
    enum likeness likeness;
    bool stays;
};

/*
 * An id can have thousands of records and rows, too many to compare in pairs. So the records are
 * sorted, and each row is compared only with its neighbours. They are sorted twice: by start, and
 * by user and then start, so that one user's many records cannot hide another user's.
 */
struct matching {
    struct arrival *arrivals;
    struct arrival **by_user, **by_start;
    size_t count;
    ARRAY(struct match) matches;
};

static int compare_by_start(const void *left, const void *right)
{
    const struct claim *const a = &(*(struct arrival *const *)left)->claim,
                              *const b = &(*(struct arrival *const *)right)->claim;
    return a->id != b->id ? (a->id < b->id ? -1 : 1) : sighting_compare(&a->seen, &b->seen);
}

static int compare_by_user(const void *left, const void *right)
{
    const char *const a = (*(struct arrival *const *)left)->claim.seen.user,
                      *const b = (*(struct arrival *const *)right)->claim.seen.user;
    const int order = strcmp(a ? a : "", b ? b : "");
    return order ? order : compare_by_start(left, right);
}

static void find_most_alike(struct arrival *const *order, size_t count,
                            int (*compare)(const void *, const void *), const struct arrival *row,
                            struct match *match)
{
    size_t at = 0;
    for (size_t end = count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (compare(&order[middle], &row) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    for (size_t i = at - MIN(at, NEIGHBOURS); i < MIN(at + NEIGHBOURS, count); i++) {
        const enum likeness likeness = claim_likeness(&row->claim, &order[i]->claim);
        if (likeness > match->likeness) {
            match->likeness = likeness;
            match->arrival = order[i];
        }
    }
}

#define STORED_CLAIMS                                                                     \
    "SELECT job_key, job, cluster, user, start_time, end_time, path, owner, node_steps, " \
    "duration_seconds, settings_key, complete FROM jobs "

/* The claim's strings point into the row, and last until the next one is fetched. */
static struct claim stored_claim(sqlite3_stmt *row)
{
    struct claim claim = {{row_text(row, 2), row_text(row, 3), sqlite3_column_int64(row, 4),
                           .end = sqlite3_column_int64(row, 5)},
                          (uint32_t)sqlite3_column_int64(row, 1),
                          row_text(row, 6),
                          isnan(row_real(row, 7)) ? OWNER_UNKNOWN : sqlite3_column_int64(row, 7),
                          (size_t)sqlite3_column_int64(row, 8),
                          .has_samples = !isnan(row_real(row, 9))};
    const bool is_old = claim.owner == OWNER_UNKNOWN;
    if (claim.owner == OWNER_ROOT_WITHOUT_USER ||
        (is_old && claim.seen.user && strcmp(claim.seen.user, "root") == 0))
        claim.seen.user = NULL;
    claim.is_forged = is_old && is_in_anothers_folder(claim.path, claim.seen.user);
    return claim;
}

static bool match_rows(struct database *database, const struct claim *of, struct matching *matching,
                       struct error *error)
{
    sqlite3_stmt *const row =
        of->id
            ? database_query(database, STORED_CLAIMS "WHERE job = ?", "i", (int64_t)of->id)
            : database_query(database, STORED_CLAIMS "WHERE job = 0 AND path = ?", "t", of->path);
    while (database_next(database, row)) {
        const struct arrival stored = {.claim = stored_claim(row)};
        struct match match = {.key = sqlite3_column_int64(row, 0)};
        find_most_alike(matching->by_user, matching->count, compare_by_user, &stored, &match);
        find_most_alike(matching->by_start, matching->count, compare_by_start, &stored, &match);
        if (!match.arrival)
            continue;
        match.stays = claim_stays(&stored.claim, &match.arrival->claim);
        match.arrival->likeness = MAX(match.arrival->likeness, match.likeness);
        if (!array_push(&matching->matches, match, error))
            return false;
    }
    return true;
}

static bool match_all(struct database *database, struct matching *matching, struct error *error)
{
    const size_t count = matching->count, size = sizeof(struct arrival *);
    if (!(matching->by_user = allocate(2 * count, size, error)))
        return false;
    matching->by_start = matching->by_user + count;
    for (size_t i = 0; i < count; i++)
        matching->by_user[i] = matching->by_start[i] = &matching->arrivals[i];
    qsort(matching->by_user, count, size, compare_by_user);
    qsort(matching->by_start, count, size, compare_by_start);
    for (size_t i = 0; i < count; i++) {
        const struct claim *const claim = &matching->by_start[i]->claim,
                                  *const last = i > 0 ? &matching->by_start[i - 1]->claim : NULL;
        const bool is_asked =
            last && last->id == claim->id && (claim->id || strcmp(last->path, claim->path) == 0);
        if (!is_asked && !match_rows(database, claim, matching, error))
            return false;
    }
    return true;
}

static void forget_reading(struct database *database, uint32_t id, int64_t key)
{
    database_do(database,
                "DELETE FROM read_jobs WHERE job = ?1 AND stamp IN"
                " (SELECT stamp FROM read_jobs WHERE job = ?1 AND job_key = ?2)",
                "ii", (int64_t)id, key);
}

/* If a record matches a row of its own run, its matches with rows of other runs are ignored. */
static bool counts(const struct match *match)
{
    return match->likeness >= MIN(match->arrival->likeness, OF_THE_SAME_RUN);
}

/* Drops each record whose stored row stays, and deletes the rows that the others replace. */
static void make_room(struct database *database, const struct matching *matching)
{
    const struct match *const matches = matching->matches.items;
    for (size_t i = 0; i < matching->matches.count; i++)
        if (counts(&matches[i]) && matches[i].stays) {
            matches[i].arrival->key = matches[i].key;
            matches[i].arrival->is_dropped = true;
        }
    uint32_t forgotten = 0;
    for (size_t i = 0; i < matching->matches.count; i++) {
        struct arrival *const arrival = matches[i].arrival;
        if (!counts(&matches[i]) || arrival->is_dropped)
            continue;
        /* Other files of this id may have been dropped in favour of the row. Read them again. */
        if (arrival->claim.id == 0)
            forget_reading(database, 0, matches[i].key);
        else if (arrival->claim.id != forgotten)
            database_do(database, "DELETE FROM read_jobs WHERE job = ?", "i",
                        (int64_t)(forgotten = arrival->claim.id));
        database_do(database, "DELETE FROM jobs WHERE job_key = ?", "i", matches[i].key);
        arrival->key = arrival->key ? arrival->key : matches[i].key;
    }
}

/*
 * After a temporary failure, or while a step runs, unchanged files may give another answer later.
 */
static bool may_change_by_itself(const struct reading *reading)
{
    for (size_t i = 0; i < reading->jobs.count; i++)
        if (notes_have(&reading->jobs.items[i].record.notes, NOTE_RUNNING))
            return true;
    return reading->may_pass;
}

/* A line for each complaint, or NULL if there is none. Free it with sqlite3_free(). */
static char *join_complaints(struct database *database, const struct reading *reading)
{
    sqlite3_str *const lines = sqlite3_str_new(NULL);
    for (size_t i = 0; i < reading->complaints.count; i++)
        sqlite3_str_appendf(lines, "%s\n", reading->complaints.items[i]);
    database_succeeds(database, sqlite3_str_errcode(lines));
    return sqlite3_str_finish(lines);
}

static void remember(struct database *database, uint32_t id, struct stamps stamps, int64_t key,
                     size_t place, bool is_final, const char *complaints)
{
    database_do(
        database, "INSERT OR REPLACE INTO read_jobs VALUES (?, ?, ?, nullif(?, -1), ?, ?, ?)",
        "iiiiiit", (int64_t)id, stamps.files, key, place == NO_PLACE ? INT64_C(-1) : (int64_t)place,
        stamps.accounting, (int64_t)is_final, complaints);
}

bool store_seen(struct database *database, int64_t key, const struct catalog_entry *entry,
                size_t place, struct error *error)
{
    char *given = NULL;
    if (place < entry->places.count &&
        !(given = place_path(&entry->places.items[place], true, error)))
        return false;
    database_do(database, "INSERT OR REPLACE INTO seen VALUES (?, ?)", "it", key, given);
    free(given);
    return true;
}

static bool list_arrivals(const struct catalog_entry *entry, struct reading *reading,
                          struct matching *matching, struct error *error)
{
    matching->count = reading->jobs.count;
    if (!(matching->arrivals = allocate(matching->count, sizeof *matching->arrivals, error)))
        return false;
    for (size_t i = 0; i < matching->count; i++) {
        struct read_job *const job = &reading->jobs.items[i];
        if (job->place < entry->places.count) {
            free(job->record.path);
            if (!(job->record.path = place_path(&entry->places.items[job->place], false, error)))
                return false;
        }
        matching->arrivals[i].claim = claim_of(job);
    }
    return true;
}

bool store_reading(struct database *database, const struct catalog_entry *entry,
                   struct stamps stamps, struct reading *reading, int64_t settings_key,
                   struct error *error)
{
    struct matching matching = {0};
    bool stored = list_arrivals(entry, reading, &matching, error) &&
                  (!database->is_kept || match_all(database, &matching, error));
    if (stored)
        make_room(database, &matching);
    const bool is_settled = database->is_kept && !may_change_by_itself(reading);
    if (database->is_kept)
        database_do(database, "DELETE FROM read_jobs WHERE job = ? AND stamp = ?", "ii",
                    (int64_t)entry->id, stamps.files);
    /* Complaints concern the whole entry, so they are stored once, under the job key 0. */
    char *const complaints = join_complaints(database, reading);
    if (is_settled && (complaints || reading->jobs.count == 0))
        remember(database, entry->id, stamps, 0, NO_PLACE, true, complaints);
    sqlite3_free(complaints);
    for (size_t i = 0; stored && i < reading->jobs.count; i++) {
        const struct read_job *const job = &reading->jobs.items[i];
        const struct arrival *const arrival = &matching.arrivals[i];
        const size_t place = arrival->is_dropped ? NO_PLACE : job->place;
        const int64_t key = arrival->is_dropped
                                ? arrival->key
                                : row_write(database, arrival->key, job, settings_key);
        if (is_settled)
            remember(database, entry->id, stamps, key, place,
                     state_is_final(job->record.facts.state), NULL);
        stored = store_seen(database, key, entry, place, error);
    }
    array_free(&matching.matches);
    free(matching.by_user);
    free(matching.arrivals);
    return stored;
}

struct thresholds_text thresholds_text(const struct thresholds *thresholds)
{
    struct thresholds_text all = {""};
    char *end = all.text;
    for (int i = 0; i < THRESHOLD_COUNT; i++) {
        end += sprintf(end, "%s%.20s=", i > 0 ? "," : "", threshold_name(i));
        end += isnan(thresholds->of[i]) ? sprintf(end, "off")
                                        : sprintf(end, "%.15g", thresholds->of[i]);
    }
    return all;
}

int64_t store_settings(struct database *database, const struct thresholds *thresholds)
{
    const struct thresholds_text text = thresholds_text(thresholds);
    database_do(database, "INSERT OR IGNORE INTO settings (thresholds, version) VALUES (?, ?)",
                "tt", text.text, H5PROF_VERSION);
    sqlite3_stmt *const row = database_query(
        database, "SELECT settings_key FROM settings WHERE thresholds = ? AND version = ?", "tt",
        text.text, H5PROF_VERSION);
    return database_next(database, row) ? sqlite3_column_int64(row, 0) : 0;
}

struct stored_run store_find_run(struct database *database, const struct claim *run,
                                 bool is_running, bool may_be_shifted, int64_t settings_key)
{
    struct stored_run found = {0};
    sqlite3_stmt *const row =
        database_query(database, STORED_CLAIMS "WHERE job = ?", "i", (int64_t)run->id);
    while (database_next(database, row)) {
        const struct claim stored = stored_claim(row);
        const enum likeness likeness = claim_likeness(&stored, run);
        const int64_t key = sqlite3_column_int64(row, 0);
        if (stored.path && (likeness >= OF_THE_SAME_RUN ||
                            (likeness == OF_ANOTHER_RUN && (may_be_shifted || !stored.seen.start))))
            return (struct stored_run){key, .stays = true};
        if (stored.path || likeness < OF_THE_SAME_RUN)
            continue;
        /* A text that was saved long ago may list as running a run that has ended since. */
        const bool was_running = row_real(row, 11) == 0, is_later = run->seen.end > stored.seen.end;
        const bool is_judged_otherwise = sqlite3_column_int64(row, 10) != settings_key;
        const bool gives_way =
            is_running ? was_running && is_later : was_running || is_later || is_judged_otherwise;
        found = (struct stored_run){key, .stays = !gives_way};
    }
    return found;
}

/* Late accounting */

enum {
    MOST_UNACCOUNTED = 4096
};

struct unaccounted {
    size_t count;
    struct {
        int64_t key;
        uint32_t id;
        struct run_clues clues;
        struct custody custody;
    } jobs[MOST_UNACCOUNTED];
    uint32_t ids[MOST_UNACCOUNTED]; /* accounting_load() sorts these. */
};

/* Refills the batch with the next stored jobs whose final state is unknown. */
static void find_unaccounted(struct database *database, const struct scan_filter *filter,
                             struct unaccounted *batch)
{
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT job_key, job, start_time, nodes, state, max(owner, 0), user FROM jobs WHERE "
        "job_key > ? AND job != 0 AND path NOT NULL"
        " AND coalesce(end_time >= ? AND end_time < ?, 1) AND user = coalesce(?, user)"
        " ORDER BY job_key",
        "irrt", batch->count > 0 ? batch->jobs[batch->count - 1].key : INT64_C(0),
        filter->period.since, filter->period.until, filter->user);
    for (batch->count = 0; batch->count < MOST_UNACCOUNTED && database_next(database, row);) {
        const uint32_t id = (uint32_t)sqlite3_column_int64(row, 1);
        if ((row_text(row, 4) && state_is_final(row_text(row, 4))) ||
            (filter->jobs && !job_selection_contains(filter->jobs, id, NULL)))
            continue;
        batch->jobs[batch->count].key = sqlite3_column_int64(row, 0);
        batch->jobs[batch->count].id = batch->ids[batch->count] = id;
        struct custody *const custody = &batch->jobs[batch->count].custody;
        *custody = (struct custody){.owner = (uid_t)sqlite3_column_int64(row, 5)};
        custody->is_callers = custody->owner == geteuid();
        snprintf(custody->user, sizeof custody->user, "%s",
                 row_text(row, 6) ? row_text(row, 6) : "");
        batch->jobs[batch->count++].clues = (struct run_clues){
            .began = sqlite3_column_int64(row, 2), .nodes = (size_t)sqlite3_column_int64(row, 3)};
    }
}

static void name_job(struct database *database, int64_t key, const struct job_record *record)
{
    database_do(database,
                "UPDATE jobs SET user = coalesce(?1, user), owner = iif(?1 IS NULL, owner, "
                "max(owner, 0)), name = coalesce(?, name),"
                " account = coalesce(?, account), partition = coalesce(?, partition),"
                " state = coalesce(?, state), array_job = coalesce(?, array_job),"
                " array_task = coalesce(?, array_task), start_time = coalesce(start_time, ?),"
                " end_time = coalesce(end_time, ?) WHERE job_key = ?",
                "tttttrrrri", *record->facts.user ? record->facts.user : NULL,
                record_get(record, RECORD_NAME).text, record_get(record, RECORD_ACCOUNT).text,
                record_get(record, RECORD_PARTITION).text, record_get(record, RECORD_STATE).text,
                record_get(record, RECORD_ARRAY_JOB).number,
                record_get(record, RECORD_ARRAY_TASK).number, record_start(record),
                record_end(record), key);
    row_write_accounting(database, key, &record->facts);
    /* Have the next scan read the job's files again, so that its figures use these facts too. */
    forget_reading(database, record->id, key);
}

bool store_late_accounting(struct database *database, const struct scan_filter *filter,
                           struct accounting_source *sacct, struct error *error)
{
    struct unaccounted *const batch = allocate(1, sizeof *batch, error);
    bool stored = batch;
    while (stored) {
        database_begin_reading(database);
        find_unaccounted(database, filter, batch);
        stored = database_commit(database, error) &&
                 accounting_load(sacct, batch->ids, batch->count, error);
        if (!stored || batch->count == 0)
            break;
        database_begin_writing(database);
        for (size_t i = 0; stored && i < batch->count; i++) {
            struct accounting runs = {0};
            struct job_record record = {.id = batch->jobs[i].id, .summary = job_summary_unknown()};
            stored = runs_of_user(&batch->jobs[i].custody, &sacct->known, record.id, &runs, error);
            if (accounting_find(&runs, record.id, &batch->jobs[i].clues, &record.facts))
                name_job(database, batch->jobs[i].key, &record);
            accounting_free(&runs);
        }
        stored = stored && database_commit(database, error);
    }
    free(batch);
    return stored;
}
