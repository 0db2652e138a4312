#include "h5tools/site/store.h"

#include "h5tools/analysis/record_fields.h"
#include "h5tools/site/row.h"

#include <errno.h>
#include <string.h>

enum column {
    KEY,
    USER,
    PATH,
    START,
    END,
    NODE_STEPS,
    DURATION,
};

/* A stored job, and the new record that is of the same job. */
struct match {
    int64_t key;
    size_t job;
    bool stays;
};

typedef ARRAY(struct match) matches;

enum likeness {
    ANOTHER_JOB,
    NEAR_IN_TIME,
    AT_THE_SAME_TIME,
};

static bool is_same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static enum likeness compare(sqlite3_stmt *stored, const struct job_record *record)
{
    const bool has_same_path = is_same_text(row_text(stored, PATH), record->path);
    const bool has_same_user =
        has_same_path || is_same_text(row_text(stored, USER), record_user(record));
    const double pause = fmax(record_start(record) - row_real(stored, END),
                              row_real(stored, START) - record_end(record));
    if (record->id == 0)
        return has_same_path && !(pause > 0) ? AT_THE_SAME_TIME : ANOTHER_JOB;
    /* A job file's user can change as it is moved. Slurm's own folders are not mistaken. */
    const bool is_merged = has_hdf5_extension(record->path) ||
                           (row_text(stored, PATH) && has_hdf5_extension(row_text(stored, PATH))) ||
                           row_real(stored, NODE_STEPS) == 0;
    if (pause <= 0 && (has_same_user || is_merged))
        return AT_THE_SAME_TIME;
    /* A job without samples has no time. */
    return has_same_user && !(pause > (double)LONGEST_PAUSE_SECONDS) ? NEAR_IN_TIME : ANOTHER_JOB;
}

static bool shows_more(sqlite3_stmt *stored, const struct scanned_job *job)
{
    const struct job_record *const record = &job->record;
    const bool has_same_path = is_same_text(row_text(stored, PATH), record->path);
    const double node_steps = row_real(stored, NODE_STEPS);
    if (job->node_steps == 0 || node_steps == 0)
        return node_steps > 0;
    if (isnan(record->summary.duration))
        return !isnan(row_real(stored, DURATION));
    /* A job file that has been rewritten is the job's record, whatever it held before. */
    if (has_same_path && has_hdf5_extension(record->path))
        return false;
    const bool is_of_earlier_run = record_end(record) < row_real(stored, START);
    return is_of_earlier_run ||
           ((double)job->node_steps < node_steps && record_end(record) <= row_real(stored, END));
}

static bool match_stored(struct database *database, const struct scan_reply *reply, size_t index,
                         matches *found, struct error *error)
{
#define STORED \
    "SELECT job_key, user, path, start_time, end_time, node_steps, duration_seconds FROM jobs "
    const struct job_record *const record = &reply->jobs.items[index].record;
    sqlite3_stmt *const stored =
        record->id
            ? database_query(database, STORED "WHERE job = ?", "i", (int64_t)record->id)
            : database_query(database, STORED "WHERE job = 0 AND path = ?", "t", record->path);
    while (database_next(database, stored)) {
        /* Of the records that the catalog has told apart, the first of the most alike has it. */
        const enum likeness likeness = compare(stored, record);
        bool is_best = likeness != ANOTHER_JOB;
        for (size_t i = 0; is_best && record->id && i < reply->jobs.count; i++) {
            const struct job_record *const other = &reply->jobs.items[i].record;
            is_best = i == index || other->id != record->id ||
                      compare(stored, other) + (i < index) <= likeness;
        }
        const struct match match = {sqlite3_column_int64(stored, KEY), index,
                                    shows_more(stored, &reply->jobs.items[index])};
        if (is_best && !array_push(found, match, error))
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

/* What becomes of one new record. */
struct outcome {
    int64_t key; /* 0 until it has one. A job keeps its key, since other scans may hold it. */
    bool is_dropped;
};

static void make_room(struct database *database, const struct scan_reply *reply,
                      const matches *found, struct outcome *outcomes)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].stays)
            outcomes[found->items[i].job] = (struct outcome){found->items[i].key, true};
    for (size_t i = 0; i < found->count; i++) {
        const struct match *const match = &found->items[i];
        struct outcome *const outcome = &outcomes[match->job];
        if (outcome->is_dropped)
            continue;
        forget_reading(database, reply->jobs.items[match->job].record.id, match->key);
        database_do(database, "DELETE FROM jobs WHERE job_key = ?", "i", match->key);
        bool is_taken = false;
        for (size_t other = 0; other < reply->jobs.count; other++)
            is_taken |= outcomes[other].key == match->key;
        outcome->key = outcome->key || is_taken ? outcome->key : match->key;
    }
}

/* A failure of the machine's, or a step that is running, may look otherwise with the same files. */
static bool may_change_by_itself(const struct scan_reply *reply)
{
    static const int causes[] = {EIO, EACCES, EPERM, ESTALE, ENOENT, ENOMEM, EMFILE, ENFILE};
    for (size_t i = 0; reply->complaints && i < COUNT_OF(causes); i++)
        if (strstr(reply->complaints, strerror(causes[i])))
            return true;
    for (size_t i = 0; i < reply->jobs.count; i++)
        for (size_t note = 0; note < reply->jobs.items[i].record.notes.count; note++)
            if (reply->jobs.items[i].record.notes.items[note].kind == NOTE_RUNNING)
                return true;
    return reply->complaints && strstr(reply->complaints, "out of memory");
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
    if (place < entry->files.count && !(given = place_path(entry, place, true, error)))
        return false;
    database_do(database, "INSERT OR REPLACE INTO seen VALUES (?, ?)", "it", key, given);
    free(given);
    return true;
}

bool store_reply(struct database *database, const struct catalog_entry *entry, struct stamps stamps,
                 const struct scan_reply *reply, int64_t settings_key, struct error *error)
{
    matches found = {0};
    struct outcome *const outcomes = allocate(reply->jobs.count, sizeof *outcomes, error);
    bool stored = outcomes;
    for (size_t i = 0; stored && database->is_kept && i < reply->jobs.count; i++)
        stored = match_stored(database, reply, i, &found, error);
    if (stored)
        make_room(database, reply, &found, outcomes);
    const bool is_settled = database->is_kept && !may_change_by_itself(reply);
    if (database->is_kept)
        database_do(database, "DELETE FROM read_jobs WHERE job = ? AND stamp = ?", "ii",
                    (int64_t)entry->id, stamps.files);
    if (is_settled && reply->jobs.count == 0)
        remember(database, entry->id, stamps, 0, NO_PLACE, true, reply->complaints);
    for (size_t i = 0; stored && i < reply->jobs.count; i++) {
        const struct scanned_job *const job = &reply->jobs.items[i];
        const size_t place = outcomes[i].is_dropped ? NO_PLACE : job->place;
        const int64_t key = outcomes[i].is_dropped
                                ? outcomes[i].key
                                : row_write(database, outcomes[i].key, job, settings_key);
        if (is_settled)
            remember(database, entry->id, stamps, key, place,
                     state_is_final(job->record.facts.state), reply->complaints);
        stored = store_seen(database, key, entry, place, error);
    }
    array_free(&found);
    free(outcomes);
    return stored;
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
    } jobs[MOST_UNACCOUNTED];
    uint32_t ids[MOST_UNACCOUNTED]; /* accounting_load() sorts these. */
};

/* Goes on after the batch's last job. */
static void find_unaccounted(struct database *database, const struct scan_filter *filter,
                             struct unaccounted *batch)
{
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT job_key, job, start_time, nodes, state FROM jobs WHERE job_key > ? AND job != 0"
        " AND coalesce(end_time >= ? AND end_time < ?, 1) AND user = coalesce(?, user)"
        " ORDER BY job_key",
        "irrt", batch->count > 0 ? batch->jobs[batch->count - 1].key : INT64_C(0), filter->since,
        filter->until, filter->user);
    for (batch->count = 0; batch->count < MOST_UNACCOUNTED && database_next(database, row);) {
        const uint32_t id = (uint32_t)sqlite3_column_int64(row, 1);
        if ((row_text(row, 4) && state_is_final(row_text(row, 4))) ||
            (filter->jobs && !job_selection_contains(filter->jobs, id, NULL)))
            continue;
        batch->jobs[batch->count].key = sqlite3_column_int64(row, 0);
        batch->jobs[batch->count].id = batch->ids[batch->count] = id;
        batch->jobs[batch->count++].clues = (struct run_clues){
            .began = sqlite3_column_int64(row, 2), .nodes = (size_t)sqlite3_column_int64(row, 3)};
    }
}

static void name_job(struct database *database, int64_t key, const struct job_record *record)
{
    database_do(database,
                "UPDATE jobs SET user = coalesce(?, user), name = coalesce(?, name),"
                " account = coalesce(?, account), partition = coalesce(?, partition),"
                " state = coalesce(?, state), array_job = coalesce(?, array_job),"
                " array_task = coalesce(?, array_task), start_time = coalesce(start_time, ?),"
                " end_time = coalesce(end_time, ?) WHERE job_key = ?",
                "tttttrrrri", record_get(record, RECORD_USER).text,
                record_get(record, RECORD_NAME).text, record_get(record, RECORD_ACCOUNT).text,
                record_get(record, RECORD_PARTITION).text, record_get(record, RECORD_STATE).text,
                record_get(record, RECORD_ARRAY_JOB).number,
                record_get(record, RECORD_ARRAY_TASK).number, record_start(record),
                record_end(record), key);
    row_write_accounting(database, key, &record->facts);
    /* If its files are still there, their next scan puts the facts to full use. */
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
        for (size_t i = 0; i < batch->count; i++) {
            struct job_record record = {.id = batch->jobs[i].id, .summary = job_summary_unknown()};
            if (accounting_find(&sacct->known, record.id, &batch->jobs[i].clues, &record.facts))
                name_job(database, batch->jobs[i].key, &record);
        }
        stored = database_commit(database, error);
    }
    free(batch);
    return stored;
}
