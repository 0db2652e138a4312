#include "h5tools/site/logs.h"

#include "h5tools/site/claims.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void stored_logs_free(stored_logs *logs)
{
    for (size_t i = 0; i < logs->count; i++) {
        free(logs->items[i].user);
        free(logs->items[i].path);
    }
    array_free(logs);
}

static bool add_log(stored_logs *logs, const struct darshan_log *log, uid_t owner, const char *user,
                    const char *path, struct error *error)
{
    if (!array_push(logs, ((struct stored_log){*log, .owner = owner}), error))
        return false;
    struct stored_log *const stored = &logs->items[logs->count - 1];
    return (stored->user = copy_text(user ? user : "", error)) &&
           (stored->path = copy_text(path ? path : "", error));
}

void stored_logs_put(struct packet *packet, const stored_logs *logs)
{
    for (size_t i = 0; i < logs->count; i++) {
        packet_put_text(packet, logs->items[i].user);
        packet_put_text(packet, logs->items[i].path);
        packet_put_number(packet, logs->items[i].owner);
        packet_put_bytes(packet, &logs->items[i].log, sizeof(struct darshan_log));
    }
    packet_put_text(packet, NULL);
}

bool stored_logs_take(struct packet *packet, stored_logs *logs, struct error *error)
{
    for (const char *user; (user = packet_take_text(packet));) {
        const char *const path = packet_take_text(packet);
        const uid_t owner = (uid_t)packet_take_number(packet);
        struct darshan_log log;
        if (packet_take_copy(packet, &log, sizeof log) &&
            !add_log(logs, &log, owner, user, path, error))
            return false;
    }
    return !packet->failed || fail(error, "a worker process received a damaged request");
}

/* Reading a file */

static bool put_log(void *reply, const struct darshan_log *log, struct error *error)
{
    (void)error;
    packet_put_bytes(reply, log, sizeof *log);
    return true;
}

/* Leaves the stream at its start. */
static bool recognize(FILE *stream, const char *path, bool is_named, bool *is_darshan,
                      struct error *error)
{
    char start[4096];
    const size_t size = fread(start, 1, sizeof start, stream);
    if (ferror(stream) || fseek(stream, 0, SEEK_SET) != 0)
        return fail_errno(error, "%s", path);
    *is_darshan = darshan_text_recognize(start, size);
    if (!*is_darshan && darshan_binary_recognize(start, size))
        return fail(error, "%s: a binary Darshan log, which '" DARSHAN_COMMAND "' turns to text",
                    path);
    return *is_darshan || !is_named ||
           fail(error, "%s: neither a profile nor the text of darshan-parser", path);
}

static bool put_logs(const char *path, bool is_named, struct packet *reply, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return darshan_read(stdin, "standard input", put_log, reply, error);
    FILE *const stream = fopen(path, "re");
    struct stat status = {0};
    bool read = (stream && fstat(fileno(stream), &status) == 0) || fail_errno(error, "%s", path);
    /* A pipe can carry only Darshan's text, since HDF5 cannot be read from one. */
    bool is_darshan = S_ISFIFO(status.st_mode);
    read = read && mandate_admits(&status, path, error) &&
           (is_darshan || recognize(stream, path, is_named, &is_darshan, error)) &&
           (!is_darshan || darshan_read(stream, path, put_log, reply, error));
    if (stream)
        fclose(stream);
    return read;
}

static bool examine(const void *context, struct packet *errand, struct packet *reply,
                    struct error *error)
{
    (void)context;
    const char *const path = packet_take_text(errand);
    const bool is_named = packet_take_number(errand);
    return identification_put(reply, path, is_named) || put_logs(path, is_named, reply, error);
}

bool file_examine(const struct catalog_entry *file, struct deputy *deputy, struct packet *reply,
                  struct error *error)
{
    const enum deputy_outcome outcome = entry_ask_about_file(file, deputy, examine, reply, error);
    if (outcome == DEPUTY_LOST)
        part_add_context(file, error);
    return outcome == DEPUTY_DONE;
}

bool examination_take(struct packet *reply, const struct catalog_entry *file,
                      struct identification *found, stored_logs *logs, struct error *error)
{
    *found = identification_take(reply);
    struct custody custody = *part_custody(file);
    /* Text from a pipe is trusted as much as whoever runs the scan. */
    struct stat status;
    if (custody.is_callers && stat(file->places.items->files.items->path, &status) == 0 &&
        S_ISFIFO(status.st_mode))
        custody.owner = 0;
    bool taken = true;
    for (struct darshan_log log;
         taken && reply->taken < reply->bytes.count && packet_take_copy(reply, &log, sizeof log);) {
        char *const stated =
            log.uid >= 0 && custody.owner == 0 ? user_name((uid_t)log.uid, error) : NULL;
        const char *const user = user_of_job(&custody, stated, NULL);
        taken =
            add_log(logs, &log, custody.owner, user ? user : custody_name(&custody), NULL, error);
        free(stated);
    }
    return taken;
}

/* The database's table */

void logs_store(struct database *database, const char *path, const stored_logs *logs)
{
    /*
     * Replace only the logs that are here again. What this path gave for other jobs is still true.
     */
    for (size_t i = 0; i < logs->count; i++)
        database_do(database,
                    "DELETE FROM darshan_logs WHERE job = ?1 AND path = ?2"
                    " AND (start_time = ?3 OR job = 0)",
                    "itr", (int64_t)logs->items[i].log.job, path, logs->items[i].log.start);
    for (size_t i = 0; i < logs->count; i++) {
        const struct darshan_log *const log = &logs->items[i].log;
        database_do(database,
                    "INSERT INTO darshan_logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    "ittrrrrrrrrrii", (int64_t)log->job, logs->items[i].user, path, log->start,
                    log->end, log->processes, log->io.bytes, log->io.read_bytes,
                    log->io.write_bytes, log->io.timed_bytes, log->io.seconds, log->io.files,
                    (int64_t)!log->io.is_incomplete, (int64_t)logs->items[i].owner);
    }
}

bool logs_load(struct database *database, uint32_t id, stored_logs *logs, struct error *error)
{
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT user, path, start_time, end_time, processes, total_bytes, read_bytes, write_bytes,"
        " timed_bytes, io_seconds, files, complete, owner FROM darshan_logs"
        " WHERE job = ? AND (job != 0 OR path IN (SELECT path FROM seen_logs))"
        " ORDER BY start_time, end_time, total_bytes, path",
        "i", (int64_t)id);
    while (database_next(database, row)) {
        const struct darshan_io io = {.bytes = row_real(row, 5),
                                      .read_bytes = row_real(row, 6),
                                      .write_bytes = row_real(row, 7),
                                      .timed_bytes = row_real(row, 8),
                                      .seconds = row_real(row, 9),
                                      .files = row_real(row, 10),
                                      .is_incomplete = row_real(row, 11) == 0};
        const struct darshan_log log = {
            id, -1, row_real(row, 2), row_real(row, 3), row_real(row, 4), io};
        if (!add_log(logs, &log, (uid_t)sqlite3_column_int64(row, 12), row_text(row, 0),
                     row_text(row, 1), error))
            return false;
    }
    return true;
}

/* Joining logs and profiles */

static bool is_same_log(const struct darshan_log *a, const struct darshan_log *b)
{
    return a->start == b->start && a->end == b->end && a->processes == b->processes &&
           a->io.bytes == b->io.bytes && a->io.seconds == b->io.seconds &&
           a->io.files == b->io.files;
}

static struct sighting sighting_of(const struct stored_log *log)
{
    return (struct sighting){.user = log->user,
                             .start = (int64_t)fmin(fmax(log->log.start, 0), LATEST_EPOCH),
                             .end = (int64_t)fmin(fmax(log->log.end, 0), LATEST_EPOCH)};
}

#define NO_PROFILE SIZE_MAX

/*
 * Finds the nearest in time of the log's user's profiles. A log names its user by a number, so
 * having the same owner is enough.
 */
static size_t profile_of(const struct stored_log *log, const struct reading *reading)
{
    size_t nearest = NO_PROFILE;
    double least = (double)INFINITY;
    for (size_t i = 0; log->log.job != 0 && i < reading->jobs.count; i++) {
        const struct read_job *const job = &reading->jobs.items[i];
        const struct claim claim = claim_of(job);
        struct sighting seen = sighting_of(log);
        seen.user = log->owner == job->owner ? NULL : seen.user;
        const double pause = fmax(log->log.start - record_end(&job->record),
                                  record_start(&job->record) - log->log.end);
        if (claim.id == log->log.job && (claim.seen.user || !seen.user) &&
            kinship_of(&seen, &claim.seen) != ANOTHER_JOB && pause < least) {
            nearest = i;
            least = pause;
        }
    }
    return nearest;
}

/* Prefer Darshan's bytes: it counts only files, whereas Slurm counts pipes and terminals too. */
static bool take_figures(struct job_record *record, const struct darshan_job *runs,
                         const struct thresholds *thresholds, struct error *error)
{
    record->summary.read_bytes = runs->io.read_bytes;
    record->summary.write_bytes = runs->io.write_bytes;
    record->total_bytes = runs->io.bytes;
    record->io_fraction = darshan_io_fraction(runs);
    if (runs->io.is_incomplete)
        record->completeness = JOB_INCOMPLETE;
    return judge_darshan(runs, thresholds, &record->findings, error);
}

static bool add_job_of_logs(const struct stored_log *first, double end,
                            const struct darshan_job *runs, const struct accounting *accounting,
                            struct reading *reading, struct error *error)
{
    struct job_record record = {.id = first->log.job, .is_user_known = true};
    record.summary = job_summary_unknown();
    record.summary.start = first->log.start;
    record.summary.duration = record.summary.elapsed = end - first->log.start;
    record.summary.tasks = (size_t)fmin(fmax(runs->processes, 0), UINT32_MAX);
    record.summary.cpu_seconds_held = runs->process_seconds;
    struct custody custody = {first->owner, .is_callers = first->owner == geteuid()};
    snprintf(custody.user, sizeof custody.user, "%s", first->user);
    struct accounting own = {0};
    bool added = runs_of_user(&custody, accounting, record.id, &own, error);
    accounting_find(&own, record.id, &(struct run_clues){.began = sighting_of(first).start},
                    &record.facts);
    accounting_free(&own);
    added =
        added &&
        (record.user = copy_text(*record.facts.user ? record.facts.user : first->user, error)) &&
        (record.path = copy_text(first->path, error)) &&
        array_push(&reading->jobs,
                   ((struct read_job){record, .place = NO_PLACE, .owner = first->owner}), error);
    if (!added)
        record_free(&record);
    return added;
}

struct placed_log {
    size_t profile;
    const struct stored_log *stored;
};

/* By profile, or else by user, and then in the order of time in which the logs came. */
static int compare_placed(const void *left, const void *right)
{
    const struct placed_log *const a = left, *const b = right;
    int order = (a->profile > b->profile) - (a->profile < b->profile);
    order = order || a->profile != NO_PROFILE ? order : strcmp(a->stored->user, b->stored->user);
    return order ? order : (a->stored > b->stored) - (a->stored < b->stored);
}

/* Adds up the logs of one job from `first` on, and returns the next job's first. */
static const struct placed_log *add_up(const struct placed_log *first,
                                       const struct placed_log *limit, struct darshan_job *runs,
                                       double *end)
{
    struct sighting job = sighting_of(first->stored);
    const struct placed_log *next = first;
    for (*end = first->stored->log.end; next < limit; next++) {
        const struct darshan_log *const log = &next->stored->log;
        const struct sighting seen = sighting_of(next->stored);
        if (next > first && (next->profile != first->profile ||
                             (next->profile == NO_PROFILE &&
                              (log->job == 0 || kinship_of(&seen, &job) == ANOTHER_JOB))))
            break;
        sighting_add(&job, &seen);
        *end = fmax(*end, log->end);
        if (next == first || !is_same_log(&next[-1].stored->log, log))
            darshan_job_add(runs, log);
    }
    return next;
}

bool logs_fold(const stored_logs *logs, const struct accounting *accounting,
               const struct thresholds *thresholds, struct reading *reading, struct error *error)
{
    struct placed_log *const placed = allocate(logs->count, sizeof *placed, error);
    if (!placed)
        return false;
    for (size_t i = 0; i < logs->count; i++)
        placed[i] = (struct placed_log){profile_of(&logs->items[i], reading), &logs->items[i]};
    qsort(placed, logs->count, sizeof *placed, compare_placed);
    bool folded = true;
    for (const struct placed_log *first = placed, *next; folded && first < placed + logs->count;
         first = next) {
        struct darshan_job runs = {0};
        double end;
        next = add_up(first, placed + logs->count, &runs, &end);
        const size_t job = first->profile != NO_PROFILE ? first->profile : reading->jobs.count;
        folded = (first->profile != NO_PROFILE ||
                  add_job_of_logs(first->stored, end, &runs, accounting, reading, error)) &&
                 take_figures(&reading->jobs.items[job].record, &runs, thresholds, error);
    }
    free(placed);
    return folded;
}
