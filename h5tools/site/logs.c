#include "h5tools/site/logs.h"

#include "h5tools/job/owner.h"

#include <string.h>
#include <sys/stat.h>

struct parsing {
    const struct catalog_file *file;
    stored_logs *logs;
};

static bool add_log(void *context, const struct darshan_log *log, struct error *error)
{
    const struct parsing *const parsing = context;
    const struct stored_log stored = {.log = *log,
                                      .user = log->uid < 0 ? copy_text(parsing->file->user, error)
                                                           : user_name((uid_t)log->uid, error)};
    if (stored.user && array_push(parsing->logs, stored, error))
        return true;
    free(stored.user);
    return false;
}

/* Leaves the stream at its start. */
static bool recognize(FILE *stream, const struct catalog_file *file, bool *is_darshan,
                      struct error *error)
{
    char start[4096];
    const size_t size = fread(start, 1, sizeof start, stream);
    if (ferror(stream) || fseek(stream, 0, SEEK_SET) != 0)
        return fail_errno(error, "%s", file->path);
    *is_darshan = darshan_text_recognize(start, size);
    if (!*is_darshan && darshan_binary_recognize(start, size))
        return fail(error, "%s: a binary Darshan log, which '" DARSHAN_COMMAND "' turns to text",
                    file->path);
    return *is_darshan || !file->is_named ||
           fail(error, "%s: neither a profile nor the text of darshan-parser", file->path);
}

bool logs_read_file(const struct catalog_file *file, stored_logs *logs, struct error *error)
{
    struct parsing parsing = {file, logs};
    if (strcmp(file->path, "-") == 0)
        return darshan_read(stdin, "standard input", add_log, &parsing, error);
    FILE *const stream = fopen(file->path, "re");
    if (!stream)
        return fail_errno(error, "%s", file->path);
    struct stat status;
    /* Nothing else can come through a pipe. */
    bool is_darshan = fstat(fileno(stream), &status) == 0 && S_ISFIFO(status.st_mode);
    const bool read = (is_darshan || recognize(stream, file, &is_darshan, error)) &&
                      (!is_darshan || darshan_read(stream, file->path, add_log, &parsing, error));
    fclose(stream);
    return read;
}

void logs_store(struct database *database, const char *path, const stored_logs *logs)
{
    /* What a file or a pipe held of other jobs before is still true. */
    for (size_t i = 0; i < logs->count; i++)
        database_do(database,
                    "DELETE FROM darshan_logs WHERE job = ?1 AND path = ?2"
                    " AND (start_time = ?3 OR job = 0)",
                    "itr", (int64_t)logs->items[i].log.job, path, logs->items[i].log.start);
    for (size_t i = 0; i < logs->count; i++) {
        const struct darshan_log *const log = &logs->items[i].log;
        database_do(
            database, "INSERT INTO darshan_logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            "ittrrrrrrrrri", (int64_t)log->job, logs->items[i].user, path, log->start, log->end,
            log->processes, log->io.bytes, log->io.read_bytes, log->io.write_bytes,
            log->io.timed_bytes, log->io.seconds, log->io.files, (int64_t)!log->io.is_incomplete);
    }
}

bool logs_load(struct database *database, uint32_t id, stored_logs *logs, struct error *error)
{
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT user, path, start_time, end_time, processes, total_bytes, read_bytes, write_bytes,"
        " timed_bytes, io_seconds, files, complete FROM darshan_logs"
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
        if (!array_push(logs, (struct stored_log){.log = log}, error))
            return false;
        struct stored_log *const stored = &logs->items[logs->count - 1];
        if (!(stored->user = copy_text(row_text(row, 0), error)) ||
            !(stored->path = copy_text(row_text(row, 1), error)))
            return false;
    }
    return true;
}

static bool is_same_log(const struct darshan_log *a, const struct darshan_log *b)
{
    return a->start == b->start && a->end == b->end && a->processes == b->processes &&
           a->io.bytes == b->io.bytes && a->io.seconds == b->io.seconds &&
           a->io.files == b->io.files;
}

/* The nearest profile within the longest pause, or NULL. */
static struct scanned_job *profile_of(const struct darshan_log *log, struct scan_reply *reply)
{
    struct scanned_job *nearest = NULL;
    double least = (double)LONGEST_PAUSE_SECONDS + 1;
    for (struct scanned_job *job = reply->jobs.items;
         job && job < reply->jobs.items + reply->jobs.count; job++) {
        const double pause =
            fmax(log->start - record_end(&job->record), record_start(&job->record) - log->end);
        if (job->node_steps > 0 && log->job != 0 && pause < least) {
            nearest = job;
            least = pause;
        }
    }
    return nearest;
}

/* Darshan sees files alone, where Slurm counts pipes and terminals too, so its bytes prevail. */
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

static struct scanned_job *add_job_of_logs(const struct scan_task *task,
                                           const struct stored_log *first, double end,
                                           const struct darshan_job *runs, struct scan_reply *reply,
                                           struct error *error)
{
    struct job_record record = {.id = first->log.job};
    record.summary = job_summary_unknown();
    record.summary.start = first->log.start;
    record.summary.duration = record.summary.elapsed = end - first->log.start;
    record.summary.tasks = (size_t)runs->processes;
    record.summary.cpu_seconds_held = runs->process_seconds;
    accounting_find(&task->accounting, record.id,
                    &(struct run_clues){.began = (int64_t)first->log.start}, &record.facts);
    if ((record.user = copy_text(first->user, error)) &&
        (record.path = copy_text(first->path, error)) &&
        array_push(&reply->jobs, ((struct scanned_job){record, 0, NO_PLACE}), error))
        return &reply->jobs.items[reply->jobs.count - 1];
    record_free(&record);
    return NULL;
}

bool logs_fold(const struct scan_task *task, const struct thresholds *thresholds,
               struct scan_reply *reply, struct error *error)
{
    const struct stored_log *const logs = task->logs.items;
    for (size_t next = 0; next < task->logs.count;) {
        const size_t first = next;
        struct scanned_job *host = NULL;
        struct darshan_job runs = {0};
        double end = logs[first].log.end;
        for (; next < task->logs.count; next++) {
            const struct darshan_log *const log = &logs[next].log;
            struct scanned_job *const profile = profile_of(log, reply);
            const bool goes_on =
                host && profile
                    ? host == profile
                    : log->job != 0 && log->start <= end + (double)LONGEST_PAUSE_SECONDS;
            if (next > first && !goes_on)
                break;
            host = host ? host : profile;
            end = fmax(end, log->end);
            if (next == first || !is_same_log(&logs[next - 1].log, log))
                darshan_job_add(&runs, log);
        }
        host = host ? host : add_job_of_logs(task, &logs[first], end, &runs, reply, error);
        if (!host || !take_figures(&host->record, &runs, thresholds, error))
            return false;
    }
    return true;
}
