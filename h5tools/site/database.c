#include "h5tools/site/database.h"

#include "h5tools/base/output.h"
#include "h5tools/base/utf8.h"
#include "h5tools/site/row.h"
#include "h5tools/site/upgrade.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <search.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A release that changes the tables takes a new version. upgrade.h brings older ones up to it. */
#define SCHEMA_VERSION 2
#define APPLICATION_ID 0x48355052 /* "H5PR" */
/* Longer than any report holds its lock, unless its output is waiting in a pager. */
#define MOST_MILLISECONDS_TO_WAIT (10 * 60 * 1000)

/* %s stands for the record's fields. update_schema() adds what version 1 lacked. */
#define SCHEMA                                                                                     \
    "CREATE TABLE jobs (\n"                                                                        \
    "  job_key INTEGER PRIMARY KEY AUTOINCREMENT,\n"                                               \
    "%s"                                                                                           \
    "  start_time INTEGER,\n  end_time INTEGER,\n  elapsed_seconds REAL,\n"                        \
    "  node_steps INTEGER NOT NULL,\n"                                                             \
    "  settings_key INTEGER NOT NULL REFERENCES settings);\n"                                      \
    "CREATE INDEX jobs_by_id ON jobs (job);\n"                                                     \
    "CREATE INDEX jobs_by_end ON jobs (end_time);\n"                                               \
    "CREATE INDEX jobs_without_id ON jobs (path) WHERE job = 0;\n"                                 \
    "CREATE TABLE flags (\n"                                                                       \
    "  job_key INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,\n"                              \
    "  position INTEGER NOT NULL,\n  job INTEGER NOT NULL,\n  name TEXT NOT NULL,\n"               \
    "  evidence TEXT NOT NULL,\n  advice TEXT NOT NULL,\n  step TEXT,\n  tasks TEXT NOT NULL,\n"   \
    "  numbers TEXT NOT NULL,\n  cpu_hours_at_stake REAL,\n"                                       \
    "  PRIMARY KEY (job_key, position));\n"                                                        \
    "CREATE TABLE notes (\n"                                                                       \
    "  job_key INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,\n"                              \
    "  position INTEGER NOT NULL,\n  name TEXT NOT NULL,\n  text TEXT NOT NULL,\n"                 \
    "  PRIMARY KEY (job_key, position));\n"                                                        \
    "CREATE TABLE accounting (\n"                                                                  \
    "  job_key INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,\n  facts TEXT NOT NULL);\n"  \
    "CREATE TABLE settings (\n"                                                                    \
    "  settings_key INTEGER PRIMARY KEY,\n  thresholds TEXT NOT NULL,\n  version TEXT NOT NULL,\n" \
    "  UNIQUE (thresholds, version));\n"                                                           \
    "CREATE TABLE darshan_logs (\n"                                                                \
    "  job INTEGER NOT NULL,\n  user TEXT NOT NULL,\n  path TEXT NOT NULL,\n"                      \
    "  start_time REAL,\n  end_time REAL,\n  processes REAL,\n  total_bytes REAL,\n"               \
    "  read_bytes REAL,\n  write_bytes REAL,\n  timed_bytes REAL,\n  io_seconds REAL,\n"           \
    "  files REAL,\n  complete INTEGER NOT NULL);\n"                                               \
    "CREATE INDEX darshan_logs_by_id ON darshan_logs (job, path);\n"                               \
    "CREATE TABLE read_jobs (\n"                                                                   \
    "  job INTEGER,\n  stamp INTEGER,\n  job_key INTEGER,\n  place INTEGER,\n"                     \
    "  accounting_stamp INTEGER,\n  is_final INTEGER,\n"                                           \
    "  complaints TEXT,\n  PRIMARY KEY (job, stamp, job_key)) WITHOUT ROWID;\n"                    \
    "CREATE TABLE read_files (\n"                                                                  \
    "  path TEXT PRIMARY KEY,\n  stamp INTEGER NOT NULL,\n  job INTEGER) WITHOUT ROWID;\n"

/* What this scan has come across, and by which paths. */
static const char session[] =
    "PRAGMA cache_size = -32768; PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF;"
    "CREATE TEMP TABLE seen (job_key INTEGER PRIMARY KEY, given TEXT);"
    "CREATE TEMP TABLE seen_logs (path TEXT PRIMARY KEY, given TEXT) WITHOUT ROWID;"
    "CREATE TEMP TABLE seen_listings (start_time INTEGER, end_time INTEGER);";

bool database_succeeds(struct database *database, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !database->failed) {
        database->failed = true;
        if (sqlite3_extended_errcode(database->handle) == SQLITE_READONLY_ROLLBACK)
            return fail_as(ERROR_PASSING, &database->failure,
                           "%s: a scan was killed while it wrote to it; a user who may write it "
                           "must run h5prof scan --database on it once, which undoes that write",
                           database->name);
        const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN
                              ? sqlite3_system_errno(database->handle)
                              : 0;
        error_set(&database->failure, "%s: %s%s%s", database->name,
                  code == SQLITE_NOMEM ? sqlite3_errstr(code) : sqlite3_errmsg(database->handle),
                  cause ? ": " : "", cause ? strerror(cause) : "");
    }
    return !database->failed;
}

bool database_check(const struct database *database, struct error *error)
{
    return !database->failed ||
           fail_as(database->failure.kind, error, "%s", database->failure.message);
}

/* A NULL `sql` means that building it ran out of memory. */
static void run_script(struct database *database, const char *sql)
{
    if (!database->failed)
        database_succeeds(database, sql ? sqlite3_exec(database->handle, sql, NULL, NULL, NULL)
                                        : SQLITE_NOMEM);
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    if (!database_succeeds(database, sql ? SQLITE_OK : SQLITE_NOMEM))
        return NULL;
    for (size_t i = 0; i < database->prepared.count; i++)
        if (database->prepared.items[i].sql == sql) {
            sqlite3_reset(database->prepared.items[i].statement);
            return database->prepared.items[i].statement;
        }
    struct prepared fresh = {sql, NULL};
    if (!database_succeeds(database,
                           sqlite3_prepare_v2(database->handle, sql, -1, &fresh.statement, NULL)))
        return NULL;
    if (array_push(&database->prepared, fresh, &database->failure))
        return fresh.statement;
    database->failed = true;
    sqlite3_finalize(fresh.statement);
    return NULL;
}

int database_bind_text(sqlite3_stmt *statement, int parameter, const char *text)
{
    char *const escaped = text ? utf8_escape(text) : NULL;
    return text && !escaped ? SQLITE_NOMEM
                            : sqlite3_bind_text(statement, parameter, escaped, -1, free);
}

/* SQL's escape_text(x). */
static void escape_text(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(*values) == SQLITE_NULL)
        return;
    const char *const text = (const char *)sqlite3_value_text(*values);
    char *const escaped = text ? utf8_escape(text) : NULL;
    if (escaped)
        sqlite3_result_text(context, escaped, -1, free);
    else
        sqlite3_result_error_nomem(context);
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...)
{
    sqlite3_stmt *const statement = prepare(database, sql);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 'i')
            database_succeeds(database,
                              sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t)));
        else if (types[i] == 'r')
            database_succeeds(database,
                              sqlite3_bind_double(statement, i + 1, va_arg(arguments, double)));
        else
            database_succeeds(
                database, database_bind_text(statement, i + 1, va_arg(arguments, const char *)));
    }
    va_end(arguments);
    return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement)
{
    if (database->failed)
        return false;
    const int code = sqlite3_step(statement);
    return database_succeeds(database, code) && code == SQLITE_ROW;
}

void database_begin_reading(struct database *database)
{
    database_do(database, "BEGIN", "");
}

void database_begin_writing(struct database *database)
{
    database_do(database, "BEGIN IMMEDIATE", "");
}

bool database_commit(struct database *database, struct error *error)
{
    /* A query that was left at its first row would keep the lock. */
    for (size_t i = 0; i < database->prepared.count; i++)
        sqlite3_reset(database->prepared.items[i].statement);
    database_do(database, "COMMIT", "");
    return database_check(database, error);
}

double row_real(sqlite3_stmt *row, int column)
{
    sqlite3_value *const value = sqlite3_column_value(row, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? (double)NAN : sqlite3_value_double(value);
}

/* A search tree of the few texts that row_text() has unescaped, kept until the database closes. */
static void *unescaped_texts;

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *row_text(sqlite3_stmt *row, int column)
{
    const char *const stored = (const char *)sqlite3_column_text(row, column);
    char *const text = stored && strstr(stored, "\\x") ? strdup(stored) : NULL;
    if (!text)
        return stored;
    utf8_unescape(text);
    char *const *const kept = tsearch(text, &unescaped_texts, compare_texts);
    const char *const result = kept ? *kept : stored;
    if (result != text)
        free(text);
    return result;
}

/* Opening */

/* Call it within a transaction. Version 0 is a file that is new, or whose first scan was killed. */
static bool read_version(struct database *database, int *version, struct error *error)
{
    sqlite3_stmt *const row =
        database_query(database,
                       "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                       " FROM pragma_application_id, pragma_user_version",
                       "");
    if (!database_next(database, row))
        return database_check(database, error);
    const int application = sqlite3_column_int(row, 0), objects = sqlite3_column_int(row, 2);
    *version = sqlite3_column_int(row, 1);
    sqlite3_reset(row);
    if (application == 0 && *version == 0 && objects == 0)
        return true;
    if (application != APPLICATION_ID)
        return fail(error, "%s: is a database, but not h5prof's", database->name);
    return (*version >= 1 && *version <= SCHEMA_VERSION) ||
           fail_as(ERROR_TOO_NEW, error,
                   "%s: has version %d of the schema, and this h5prof knows version %d",
                   database->name, *version, SCHEMA_VERSION);
}

bool database_has_column(struct database *database, const char *table, const char *column)
{
    sqlite3_stmt *const row = database_query(
        database, "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?", "tt", table, column);
    const bool has = database_next(database, row) && row_real(row, 0) > 0;
    sqlite3_reset(row);
    return has;
}

static void add_column(struct database *database, const char *table, const char *column,
                       const char *type)
{
    if (database_has_column(database, table, column))
        return;
    char *const sql = sqlite3_mprintf("ALTER TABLE %s ADD COLUMN %s %s", table, column, type);
    run_script(database, sql);
    sqlite3_free(sql);
}

static bool update_schema(struct database *database, int version, struct error *error)
{
    /*
     * The database describes every user's jobs, and an empty file that was created beforehand may
     * be readable by all.
     */
    if (version == 0 && database->is_kept && chmod(database->name, S_IRUSR | S_IWUSR) != 0)
        return fail_errno(error, "cannot make %s private", database->name);
    sqlite3_str *const fields = sqlite3_str_new(NULL);
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        sqlite3_str_appendf(fields, "  %s %s,\n", record_fields[field].name,
                            row_column_type(field));
        if (version > 0)
            add_column(database, "jobs", record_fields[field].name, row_column_type(field));
    }
    char *const tables = sqlite3_mprintf(SCHEMA, sqlite3_str_value(fields));
    char *const marks = sqlite3_mprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;",
                                        APPLICATION_ID, SCHEMA_VERSION);
    if (version == 0)
        run_script(database, tables);
    add_column(database, "jobs", "owner", "INTEGER");
    add_column(database, "darshan_logs", "owner", "INTEGER");
    run_script(database,
               "CREATE TABLE IF NOT EXISTS listings (\n  start_time INTEGER,\n"
               "  end_time INTEGER,\n  PRIMARY KEY (start_time, end_time)) WITHOUT ROWID;");
    run_script(database, marks);
    sqlite3_free(sqlite3_str_finish(fields));
    sqlite3_free(tables);
    sqlite3_free(marks);
    database->was_upgraded = version > 0;
    return version == 0 || upgrade_rows(database, error);
}

/* An older database is upgraded only for writing, since a reader may have no right to write it. */
static bool make_ready(struct database *database, bool will_write, struct error *error)
{
    int version = 0;
    database_begin_reading(database);
    if (!read_version(database, &version, error) || !database_commit(database, error))
        return false;
    if (version == SCHEMA_VERSION || (version > 0 && !will_write))
        return true;
    /* Read the version again under the lock, since another scan may have upgraded it meanwhile. */
    database_begin_writing(database);
    if (!read_version(database, &version, error) ||
        (version != SCHEMA_VERSION && !update_schema(database, version, error)))
        return false;
    return database_commit(database, error);
}

/* SQLite would leave a new file's mode to the umask. Its journal takes the file's mode. */
static bool require_file(const char *path, bool may_create, struct error *error)
{
    const int descriptor =
        may_create ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (descriptor >= 0)
        close(descriptor);
    struct stat status;
    if ((may_create && descriptor < 0 && errno != EEXIST) || stat(path, &status) != 0)
        return fail_errno(error, "%s", path);
    return S_ISREG(status.st_mode) || fail(error, "%s: not a regular file", path);
}

bool database_open(const char *path, enum database_use use, struct database *database,
                   struct error *error)
{
    *database = (struct database){.name = path ? path : "the temporary database", .is_kept = path};
    bool is_link;
    if (path && !((use == DATABASE_READ || output_admits_link(path, &is_link, error)) &&
                  require_file(path, use == DATABASE_SCAN, error)))
        return false;
    /* Names such as ":memory:" and "file:x" mean something else to SQLite. "" is a temporary one.
     */
    char *const name =
        format_text(error, "%s%s", path && *path != '/' ? "./" : "", path ? path : "");
    if (!name)
        return false;
    /* A file that may not be written is opened for reading. */
    database_succeeds(database, sqlite3_open_v2(name, &database->handle,
                                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    free(name);
    sqlite3_busy_timeout(database->handle, MOST_MILLISECONDS_TO_WAIT);
    if (!database->failed)
        database_succeeds(database, sqlite3_create_function(database->handle, "escape_text", 1,
                                                            SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                                            NULL, escape_text, NULL, NULL));
    run_script(database, session);
    return make_ready(database, use != DATABASE_READ, error);
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < database->prepared.count; i++)
        sqlite3_finalize(database->prepared.items[i].statement);
    array_free(&database->prepared);
    sqlite3_free(database->insert_job);
    sqlite3_free(database->select_jobs);
    sqlite3_close(database->handle);
    database->handle = NULL;
    tdestroy(unescaped_texts, free);
    unescaped_texts = NULL;
}

/* Reading */

void database_choose(struct database *database, const struct scan_filter *filter, bool only_seen)
{
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "CREATE TEMP VIEW chosen AS SELECT jobs.*,");
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        if (!only_seen && !database_has_column(database, "jobs", record_fields[field].name))
            sqlite3_str_appendf(sql, " NULL AS %s,", record_fields[field].name);
    sqlite3_str_appendall(
        sql, only_seen
                 ? " coalesce(given, (SELECT given FROM seen_logs WHERE path = jobs.path), path)"
                   " AS shown_path FROM seen CROSS JOIN jobs USING (job_key) WHERE 1"
                 : " path AS shown_path FROM jobs WHERE 1");
    /* A job that only Darshan knows counts as seen if its own log was, and not just its id. */
    if (only_seen)
        sqlite3_str_appendall(
            sql, " AND (node_steps > 0 OR path IS NULL OR path IN (SELECT path FROM seen_logs))");
    if (!filter->is_for_page)
        sqlite3_str_appendall(sql, " AND path NOT NULL");
    if (filter->user)
        sqlite3_str_appendf(sql, " AND user = escape_text(%Q)", filter->user);
    const struct period period = filter->period;
    if (isfinite(period.since))
        sqlite3_str_appendf(sql, " AND end_time >= %.0f", period.since);
    if (isfinite(period.since) && filter->is_for_page)
        sqlite3_str_appendf(sql, " AND max(end_time - 1, coalesce(start_time, end_time)) >= %.0f",
                            period.since);
    if (isfinite(period.until))
        sqlite3_str_appendf(sql, " AND %s < %.0f",
                            filter->is_for_page ? "coalesce(start_time, end_time)" : "end_time",
                            period.until);
    for (size_t i = 0; filter->jobs && i < filter->jobs->count; i++)
        sqlite3_str_appendf(sql, "%s%u%s", i == 0 ? " AND job IN (" : ",",
                            (unsigned)filter->jobs->choices[i].job,
                            i + 1 == filter->jobs->count ? ")" : "");
    char *const text = sqlite3_str_finish(sql);
    run_script(database, text);
    sqlite3_free(text);
}

sqlite3_stmt *database_flags(struct database *database, int64_t job_key)
{
    return database_query(database,
                          "SELECT name, evidence, advice, step, tasks, numbers FROM flags"
                          " WHERE job_key = ? ORDER BY position",
                          "i", job_key);
}

sqlite3_stmt *database_notes(struct database *database, int64_t job_key)
{
    return database_query(
        database, "SELECT name, text FROM notes WHERE job_key = ? ORDER BY position", "i", job_key);
}
