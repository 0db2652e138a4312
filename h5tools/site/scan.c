#include "h5tools/site/scan.h"

#include "h5tools/site/logs.h"
#include "h5tools/site/row.h"
#include "h5tools/site/store.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

/* This many ids are looked up under one lock, and then read by the workers. */
#define ROUND 8192U
/* The most work that a killed scan loses. */
#define SECONDS_BETWEEN_COMMITS 3

/* One job id, or one file that has no id. */
struct scanned_id {
    struct scan_errand errand;
    struct stamps stamps;
    bool is_known;            /* The database holds the results of exactly these files. */
    int64_t known_accounting; /* Its stamp at that time. */
    bool is_final;
    bool has_reply;
    char *known_complaints; /* A line each. */
    struct reading reading;
};

struct unfamiliar {
    char path[PATH_MAX]; /* Absolute, unless it is a pipe's. */
    int64_t stamp;       /* 0 if it is not to be remembered. */
    bool is_known;
    double job; /* Of a known profile, and otherwise NaN. */
};

/* What was learnt of a file, until it can be written with others under one lock. */
struct learnt {
    struct unfamiliar file;
    stored_logs logs;
};

struct scanner {
    const struct scan_request *request;
    struct database *database;
    struct pool *pool;
    struct catalog *catalog;
    struct stat own_file; /* The database's. */
    struct thresholds_text thresholds;
    int64_t settings_key; /* 0 until there is something to store. */

    ARRAY(uint32_t) logged; /* The ids in the Darshan logs that were found, in order. */
    size_t next_entry, next_logged;

    ARRAY(struct scanned_id) round;
    ARRAY(size_t) due;    /* Indexes into the round. */
    size_t taken, stored; /* Of those. */
    time_t last_commit;
    struct packet scratch;
    ARRAY(struct learnt) learnt;
    struct name_list said; /* Complaints that may come again, word for word. */
};

static void leave_out(void *context, const struct error *cause)
{
    const struct scan_request *const request = ((struct scanner *)context)->request;
    request->on_unreadable(request->context, cause);
}

static void complain(struct scanner *scanner, const char *lines)
{
    while (lines && *lines) {
        const size_t length = strcspn(lines, "\n");
        struct error cause;
        error_set(&cause, "%.*s", (int)length, lines);
        leave_out(scanner, &cause);
        lines += length + (lines[length] != '\0');
    }
}

/* A user whose files have taken too long gets one line, however many more they have. */
static bool complain_once(struct scanner *scanner, const char *line, struct error *error)
{
    if (name_list_contains(&scanner->said, line))
        return true;
    complain(scanner, line);
    return name_list_insert(&scanner->said, line, error);
}

/* Stamps */

/*
 * The inode's change time catches a file that was replaced by one of the same size and date. The
 * device is left out, since a network file system's differs from one machine to the next.
 */
static void put_status(struct packet *packet, const struct stat *status)
{
    const int64_t numbers[] = {(int64_t)status->st_ino, status->st_size,
                               status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                               status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    packet_put_bytes(packet, numbers, sizeof numbers);
}

/* Empties the packet. The stamp is never 0. */
static int64_t take_stamp(struct scanner *scanner)
{
    struct packet *const packet = &scanner->scratch;
    database_succeeds(scanner->database, packet->failed ? SQLITE_NOMEM : SQLITE_OK);
    const uint64_t hash = XXH3_64bits(packet->bytes.items, packet->bytes.count);
    packet->bytes.count = 0;
    return (int64_t)(hash >> 1 | 1);
}

static int64_t stamp_files(struct scanner *scanner, const struct scan_errand *errand)
{
    struct packet *const packet = &scanner->scratch;
    packet_put_text(packet, H5PROF_VERSION);
    packet_put_text(packet, scanner->thresholds.text);
    for (size_t i = 0; i < errand->entry.places.count; i++) {
        const struct place *const place = &errand->entry.places.items[i];
        packet_put_text(packet, place->real_folder);
        packet_put_text(packet, place->origin.custody.user);
        packet_put_number(packet, place->origin.is_named && place->origin.is_node_steps);
        for (const struct placed_file *file = place->files.items;
             file < place->files.items + place->files.count; file++) {
            struct stat status = file->status;
            if (S_ISLNK(status.st_mode))
                stat(file->path, &status);
            put_status(packet, &status);
            packet_put_text(packet, basename(file->path));
        }
    }
    for (size_t i = 0; i < errand->logs.count; i++) {
        const struct darshan_log *const log = &errand->logs.items[i].log;
        const double numbers[] = {
            log->start,         log->end,        log->processes, log->io.bytes,
            log->io.read_bytes, log->io.seconds, log->io.files,  log->io.is_incomplete};
        packet_put_bytes(packet, numbers, sizeof numbers);
        packet_put_text(packet, errand->logs.items[i].path);
        packet_put_text(packet, errand->logs.items[i].user);
    }
    return take_stamp(scanner);
}

static int64_t stamp_accounting(struct scanner *scanner, const struct accounting *accounting)
{
    for (size_t i = 0; i < accounting->runs.count; i++) {
        const struct job_facts *const facts = &accounting->runs.items[i].facts;
        for (const struct fact *fact = known_facts; fact->attribute; fact++)
            if (fact->text_size)
                packet_put_text(&scanner->scratch, fact_text(facts, fact));
            else
                packet_put_number(&scanner->scratch, (uint64_t)fact_number(facts, fact));
    }
    return accounting->runs.count > 0 ? take_stamp(scanner) : 0;
}

/* Files with unfamiliar names */

/* Closing another descriptor of the database's file would release this process's locks on it. */
static bool is_own_file(const struct scanner *scanner, const char *path, const struct stat *status)
{
    const char *const name = basename(scanner->database->name);
    const size_t length = strlen(name);
    return scanner->database->is_kept && ((status->st_dev == scanner->own_file.st_dev &&
                                           status->st_ino == scanner->own_file.st_ino) ||
                                          (strncmp(basename(path), name, length) == 0 &&
                                           strcmp(basename(path) + length, "-journal") == 0));
}

static struct unfamiliar look_up(struct scanner *scanner, const char *path)
{
    struct unfamiliar file = {.job = NAN};
    struct stat status = {0};
    const bool is_regular = strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
                            S_ISREG(status.st_mode) && realpath(path, file.path);
    if (!is_regular)
        snprintf(file.path, sizeof file.path, "%s", path);
    file.is_known = is_own_file(scanner, path, &status);
    if (!is_regular || file.is_known || !scanner->database->is_kept)
        return file;
    put_status(&scanner->scratch, &status);
    packet_put_text(&scanner->scratch, H5PROF_VERSION);
    file.stamp = take_stamp(scanner);
    sqlite3_stmt *const row =
        database_query(scanner->database, "SELECT job FROM read_files WHERE path = ? AND stamp = ?",
                       "ti", file.path, file.stamp);
    while (database_next(scanner->database, row)) {
        file.is_known = true;
        file.job = row_real(row, 0);
    }
    return file;
}

static bool write_learnt(struct scanner *scanner, bool may_write, struct error *error)
{
    struct database *const database = scanner->database;
    if (scanner->learnt.count == 0)
        return may_write;
    if (may_write)
        database_begin_writing(database);
    for (size_t i = 0; i < scanner->learnt.count; i++) {
        struct learnt *const learnt = &scanner->learnt.items[i];
        if (may_write)
            logs_store(database, learnt->file.path, &learnt->logs);
        if (may_write && learnt->file.stamp)
            database_do(database, "INSERT OR REPLACE INTO read_files VALUES (?, ?, ?)", "tir",
                        learnt->file.path, learnt->file.stamp, learnt->file.job);
        stored_logs_free(&learnt->logs);
    }
    scanner->learnt.count = 0;
    return may_write && database_commit(database, error);
}

struct examination {
    const struct catalog_entry *file;
    struct packet reply;
    bool is_done;
    struct error cause;
};

static bool describe_examination(void *examination, size_t index, struct packet *errand)
{
    (void)index;
    scan_examination_put(errand, ((const struct examination *)examination)->file);
    return true;
}

static bool take_examination(void *context, const struct pool_result *result, struct error *error)
{
    (void)error;
    struct examination *const examination = context;
    examination->is_done = !result->failure;
    packet_put_packet(&examination->reply, result->packet);
    if (result->failure)
        error_set(&examination->cause, "%s", result->failure);
    return true;
}

/* A user's file goes to a worker's deputy, since under MPI this process cannot fork one. */
static bool examine(struct scanner *scanner, struct examination *examination, struct error *error)
{
    if (mandate_is_needed(&(struct mandate){.user = part_custody(examination->file)->owner}))
        return pool_run(scanner->pool,
                        &(struct pool_errands){1, describe_examination, take_examination,
                                               .context = examination},
                        error);
    examination->is_done = file_examine(examination->file, &(struct deputy){0}, &examination->reply,
                                        &examination->cause);
    return true;
}

static bool identify(void *context, const struct catalog_entry *file, struct identification *found,
                     struct error *error)
{
    struct scanner *const scanner = context;
    const char *const path = file->places.items->files.items->path;
    struct learnt learnt = {.file = look_up(scanner, path)};
    database_do(scanner->database, "INSERT OR IGNORE INTO seen_logs VALUES (?, ?)", "tt",
                learnt.file.path, path);
    if (learnt.file.is_known) {
        found->is_profile = learnt.file.job >= 0 && learnt.file.job <= UINT32_MAX;
        found->job = found->is_profile ? (uint32_t)learnt.file.job : 0;
        return true;
    }
    struct examination examination = {.file = file};
    bool done = examine(scanner, &examination, error) &&
                (examination.is_done
                     ? examination_take(&examination.reply, file, found, &learnt.logs, error)
                     : complain_once(scanner, examination.cause.message, error));
    packet_free(&examination.reply);
    learnt.file.job = found->is_profile ? (double)found->job : (double)NAN;
    if (done && found->is_certain && (done = array_push(&scanner->learnt, learnt, error)))
        return scanner->learnt.count < 1024 || write_learnt(scanner, true, error);
    stored_logs_free(&learnt.logs);
    return done;
}

/* Lists the ids in the Darshan logs that the catalog has come across. */
static bool list_logged(struct scanner *scanner, struct error *error)
{
    bool read = true;
    const struct job_selection *const jobs = scanner->request->filter.jobs;
    sqlite3_stmt *const row = database_query(scanner->database,
                                             "SELECT DISTINCT job FROM darshan_logs WHERE path IN "
                                             "(SELECT path FROM seen_logs) ORDER BY job",
                                             "");
    while (read && database_next(scanner->database, row)) {
        const uint32_t id = (uint32_t)sqlite3_column_int64(row, 0);
        read = (jobs && !job_selection_contains(jobs, id, NULL)) ||
               array_push(&scanner->logged, id, error);
    }
    return read;
}

/* Choosing what to read */

/*
 * Takes the next id, from the catalog or from the Darshan logs. Logs without an id join no profile.
 */
static bool next_errand(struct scanner *scanner, struct scan_errand *errand, struct error *error)
{
    const uint32_t *const logged = scanner->next_logged < scanner->logged.count
                                       ? &scanner->logged.items[scanner->next_logged]
                                       : NULL;
    bool has_files = scanner->next_entry < catalog_entry_count(scanner->catalog);
    if (has_files && !catalog_entry(scanner->catalog, scanner->next_entry, &errand->entry, error))
        return false;
    if (logged && (!has_files || *logged == 0 || *logged < errand->entry.id)) {
        catalog_entry_free(&errand->entry);
        errand->entry.id = *logged;
        has_files = false;
    }
    const bool takes_logs = !has_files || errand->entry.id != 0;
    scanner->next_entry += has_files;
    scanner->next_logged += logged && takes_logs && *logged == errand->entry.id;
    return !takes_logs || logs_load(scanner->database, errand->entry.id, &errand->logs, error);
}

/* If no folder names a file's user, its attributes or accounting still may, so it must be read. */
static bool may_be_wanted(const struct scan_filter *filter, const struct scan_errand *errand)
{
    for (size_t i = 0; filter->user && errand->logs.count == 0 && i < errand->entry.places.count;
         i++) {
        const struct custody *const custody = &errand->entry.places.items[i].origin.custody;
        if (!*custody->user || strcmp(custody->user, filter->user) == 0 ||
            (custody->is_callers && custody->owner != 0))
            return true;
    }
    return !filter->user || errand->logs.count > 0;
}

enum reading_column {
    READING_KEY,
    READING_PLACE,
    READING_ACCOUNTING,
    READING_IS_FINAL,
    READING_COMPLAINTS,
    READING_HAS_JOB,
};

static sqlite3_stmt *earlier_reading(struct database *database, const struct scanned_id *scanned)
{
    return database_query(
        database,
        "SELECT job_key, place, accounting_stamp, is_final, complaints,"
        " job_key = 0 OR EXISTS (SELECT 1 FROM jobs WHERE jobs.job_key = read_jobs.job_key)"
        " FROM read_jobs WHERE job = ? AND stamp = ?",
        "ii", (int64_t)scanned->errand.entry.id, scanned->stamps.files);
}

/* Marks the id's stored jobs as seen. If its files are read after all, the reply corrects that. */
static bool recall_id(struct scanner *scanner, struct scanned_id *scanned, struct error *error)
{
    scanned->stamps.files = stamp_files(scanner, &scanned->errand);
    bool is_whole = true;
    scanned->is_final = true;
    sqlite3_stmt *const row = earlier_reading(scanner->database, scanned);
    while (database_next(scanner->database, row)) {
        const int64_t key = sqlite3_column_int64(row, READING_KEY);
        const size_t place = isnan(row_real(row, READING_PLACE))
                                 ? NO_PLACE
                                 : (size_t)sqlite3_column_int64(row, READING_PLACE);
        const char *const complaints = row_text(row, READING_COMPLAINTS);
        if ((key && !store_seen(scanner->database, key, &scanned->errand.entry, place, error)) ||
            (complaints && !scanned->known_complaints &&
             !(scanned->known_complaints = copy_text(complaints, error))))
            return false;
        scanned->is_known = true;
        scanned->known_accounting = sqlite3_column_int64(row, READING_ACCOUNTING);
        scanned->is_final &= sqlite3_column_int(row, READING_IS_FINAL) != 0;
        is_whole &= sqlite3_column_int(row, READING_HAS_JOB) != 0;
    }
    scanned->is_known &= is_whole;
    return true;
}

static bool has_more(const struct scanner *scanner)
{
    return scanner->next_entry < catalog_entry_count(scanner->catalog) ||
           scanner->next_logged < scanner->logged.count;
}

static bool fill_round(struct scanner *scanner, struct error *error)
{
    database_begin_reading(scanner->database);
    while (scanner->round.count < ROUND && has_more(scanner)) {
        if (!array_push(&scanner->round, (struct scanned_id){0}, error))
            return false;
        struct scanned_id *const scanned = &scanner->round.items[scanner->round.count - 1];
        if (!next_errand(scanner, &scanned->errand, error))
            return false;
        if (!may_be_wanted(&scanner->request->filter, &scanned->errand)) {
            scan_errand_free(&scanned->errand);
            scanner->round.count--;
        } else if (scanner->database->is_kept && !recall_id(scanner, scanned, error)) {
            return false;
        }
    }
    return database_commit(scanner->database, error);
}

static bool put_stored_runs(struct database *database, struct scan_errand *errand,
                            const struct custody *custody, char *path, struct error *error)
{
    struct accounting stored = {0};
    const bool put =
        path && row_read_accounting(database, errand->entry.id, custody, path, &stored, error);
    accounting_put_all(&errand->stored_accounting, &stored);
    accounting_free(&stored);
    free(path);
    return put;
}

static bool add_stored_accounting(struct database *database, struct scan_errand *errand,
                                  struct error *error)
{
    for (size_t first = 0; first < errand->entry.places.count;) {
        const struct catalog_entry part = entry_part(&errand->entry, first);
        first += part.places.count;
        if (!put_stored_runs(database, errand, part_custody(&part),
                             place_path(part.places.items, false, error), error))
            return false;
    }
    /*
     * The logs may belong to several users, so only facts that came from root's files apply to all.
     */
    return errand->logs.count == 0 ||
           put_stored_runs(database, errand, &(struct custody){0}, copy_text("", error), error);
}

/* A deputy serves one user, so each user's jobs go to the workers together. */
static int compare_due(const void *left, const void *right, void *context)
{
    const struct scanned_id *const round = context;
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const uid_t of_a =
        round[a].errand.entry.places.count ? part_custody(&round[a].errand.entry)->owner : 0;
    const uid_t of_b =
        round[b].errand.entry.places.count ? part_custody(&round[b].errand.entry)->owner : 0;
    return of_a != of_b ? (of_a < of_b ? -1 : 1) : (a > b) - (a < b);
}

static bool choose_due(struct scanner *scanner, const struct accounting *accounting,
                       struct error *error)
{
    database_begin_reading(scanner->database);
    for (size_t i = 0; i < scanner->round.count; i++) {
        struct scanned_id *const scanned = &scanner->round.items[i];
        if (!accounting_copy(accounting, scanned->errand.entry.id, &scanned->errand.accounting,
                             error))
            return false;
        scanned->stamps.accounting = stamp_accounting(scanner, &scanned->errand.accounting);
        if (scanned->is_known && (scanned->stamps.accounting == 0 ||
                                  scanned->stamps.accounting == scanned->known_accounting)) {
            complain(scanner, scanned->known_complaints);
            continue;
        }
        if ((scanner->database->is_kept && scanned->errand.entry.id &&
             !add_stored_accounting(scanner->database, &scanned->errand, error)) ||
            !array_push(&scanner->due, i, error))
            return false;
    }
    if (scanner->due.count > 0)
        qsort_r(scanner->due.items, scanner->due.count, sizeof(size_t), compare_due,
                scanner->round.items);
    return database_commit(scanner->database, error);
}

/* Reading and storing */

static bool store_taken(struct scanner *scanner, struct error *error)
{
    if (scanner->stored == scanner->taken)
        return true;
    database_begin_writing(scanner->database);
    if (!scanner->settings_key)
        scanner->settings_key =
            store_settings(scanner->database, &scanner->request->reader.options.thresholds);
    for (; scanner->stored < scanner->taken; scanner->stored++) {
        struct scanned_id *const scanned =
            &scanner->round.items[scanner->due.items[scanner->stored]];
        if (scanned->has_reply &&
            !store_reading(scanner->database, &scanned->errand.entry, scanned->stamps,
                           &scanned->reading, scanner->settings_key, error))
            return false;
        reading_free(&scanned->reading);
    }
    scanner->last_commit = time(NULL);
    return database_commit(scanner->database, error);
}

static bool describe(void *context, size_t index, struct packet *errand)
{
    const struct scanner *const scanner = context;
    scan_errand_put(errand, &scanner->round.items[scanner->due.items[index]].errand);
    return true;
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    struct scanner *const scanner = context;
    struct scanned_id *const scanned = &scanner->round.items[scanner->due.items[result->index]];
    struct reading *const reading = &scanned->reading;
    scanned->has_reply = result->outcome == POOL_DONE;
    if (scanned->has_reply && !reading_take(result->packet, reading, error))
        return false;
    for (size_t i = 0; i < reading->complaints.count; i++)
        if (!reading->may_pass)
            complain(scanner, reading->complaints.items[i]);
        else if (!complain_once(scanner, reading->complaints.items[i], error))
            return false;
    if (!scanned->has_reply) {
        struct error cause;
        error_set(&cause, "%s%s",
                  result->outcome == POOL_CRASHED ? "the process that read it died: " : "",
                  result->failure);
        if (scanned->errand.entry.places.count > 0)
            part_add_context(&scanned->errand.entry, &cause);
        else
            error_add_context(&cause, "%s", scanned->errand.logs.items->path);
        leave_out(scanner, &cause);
    }
    scanner->taken = result->index + 1;
    const size_t left = scanner->due.count - scanner->taken;
    progress_update(scanner->request->progress,
                    scanner->next_entry > left ? scanner->next_entry - left : 0,
                    catalog_entry_count(scanner->catalog));
    return time(NULL) - scanner->last_commit < SECONDS_BETWEEN_COMMITS ||
           store_taken(scanner, error);
}

static void clear_round(struct scanner *scanner)
{
    for (size_t i = 0; i < scanner->round.count; i++) {
        scan_errand_free(&scanner->round.items[i].errand);
        reading_free(&scanner->round.items[i].reading);
        free(scanner->round.items[i].known_complaints);
    }
    scanner->round.count = scanner->due.count = scanner->taken = scanner->stored = 0;
}

/* Asks only about jobs whose final state the database does not have yet. */
static bool ask_accounting(struct scanner *scanner, struct error *error)
{
    uint32_t *const ids = allocate(scanner->round.count, sizeof *ids, error);
    for (size_t i = 0; ids && i < scanner->round.count; i++) {
        const struct scanned_id *const scanned = &scanner->round.items[i];
        ids[i] = scanned->is_known && scanned->is_final ? 0 : scanned->errand.entry.id;
    }
    const bool asked =
        ids && accounting_load(scanner->request->sacct, ids, scanner->round.count, error);
    free(ids);
    return asked;
}

static bool run_round(struct scanner *scanner, struct error *error)
{
    bool done = fill_round(scanner, error) && ask_accounting(scanner, error) &&
                choose_due(scanner, &scanner->request->sacct->known, error);
    struct pool_errands errands = {
        .count = scanner->due.count, .describe = describe, .take = take, .context = scanner};
    scanner->last_commit = time(NULL);
    done = done && (errands.count == 0 || pool_run(scanner->pool, &errands, error)) &&
           store_taken(scanner, error);
    clear_round(scanner);
    progress_update(scanner->request->progress, scanner->next_entry,
                    catalog_entry_count(scanner->catalog));
    return done;
}

bool scan_run(struct scan_request *request, struct pool *pool, struct database *database,
              struct error *error)
{
    struct scanner scanner = {.request = request,
                              .database = database,
                              .pool = pool,
                              .thresholds = thresholds_text(&request->reader.options.thresholds)};
    if (database->is_kept)
        stat(database->name, &scanner.own_file);
    const struct catalog_request wanted = {.paths = request->paths,
                                           .jobs = request->filter.jobs,
                                           .user = request->filter.user,
                                           .on_unreadable = leave_out,
                                           .identify = identify,
                                           .context = &scanner};
    scanner.catalog = catalog_open(&wanted, error);
    bool done = write_learnt(&scanner, scanner.catalog, error) && list_logged(&scanner, error);
    /*
     * With only one job, its worker can draw the progress bar itself, since workers are forked
     * later.
     */
    if (done && catalog_entry_count(scanner.catalog) == 1)
        request->reader.options.progress = request->progress;
    while (done && has_more(&scanner))
        done = run_round(&scanner, error);
    catalog_close(scanner.catalog);
    array_free(&scanner.learnt);
    name_list_free(&scanner.said);
    array_free(&scanner.logged);
    array_free(&scanner.round);
    array_free(&scanner.due);
    packet_free(&scanner.scratch);
    return done && database_check(database, error);
}
