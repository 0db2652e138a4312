/*
 * The database of job records, whose schema docs/formats/database.md states. Every scan fills one
 * and prints from it: the user's, or else a temporary one. So the answers are the same with
 * --database as without, and memory does not grow with the records.
 *
 * The first failure is kept, and later calls do nothing, so a run of statements needs one check:
 *
 *     for (row = database_query(database, "SELECT ... job = ?", "i", id); database_next(database,
 * row);)
 *         ...
 *     return database_check(database, error);
 */
#ifndef H5TOOLS_SITE_DATABASE_H
#define H5TOOLS_SITE_DATABASE_H

#include "h5tools/base/memory.h"
#include "h5tools/slurm/names.h"

#include <sqlite3.h>

struct database {
    const char *name;  /* For messages. */
    bool is_kept;      /* It is the user's file. */
    bool was_upgraded; /* From an older version, as it was opened. */
    /* Private. */
    sqlite3 *handle;
    char *insert_job, *select_jobs; /* row.c makes these from the record's fields. */
    ARRAY(struct prepared {
        const char *sql;
        sqlite3_stmt *statement;
    })
    prepared;
    bool failed;
    struct error failure;
};

enum database_use {
    DATABASE_READ,
    DATABASE_AMEND,
    DATABASE_SCAN, /* This alone creates the file. */
};

/* A NULL `path` makes a temporary one. Close it whether or not this succeeds. */
bool database_open(const char *path, enum database_use use, struct database *database,
                   struct error *error);
void database_close(struct database *database);
bool database_check(const struct database *database, struct error *error);

/*
 * Starts a statement, which is prepared once for each `sql` pointer. `types` has a letter for each
 * argument: 'i' for an int64_t, 'r' for a double (NaN is NULL), and 't' for a text or NULL.
 */
sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...);
/*
 * Binds a text or NULL, and returns SQLite's code. Other programs fail on text that is not UTF-8,
 * so every text is stored as utf8_escape() gives it, and row_text() undoes that. In our own SQL,
 * escape_text(x) does the same.
 */
int database_bind_text(sqlite3_stmt *statement, int parameter, const char *text);
/* For a call to SQLite itself: keeps its failure. */
bool database_succeeds(struct database *database, int code);
/* Whether there is another row. */
bool database_next(struct database *database, sqlite3_stmt *statement);
/* For a statement that gives no rows. */
#define database_do(database, ...) \
    ((void)database_next(database, database_query(database, __VA_ARGS__)))

/* Other scans wait while one writes, and cannot commit while one reads, so keep these short. */
void database_begin_reading(struct database *database);
void database_begin_writing(struct database *database);
bool database_commit(struct database *database, struct error *error);

/* NaN and NULL stand for SQL's NULL. */
double row_real(sqlite3_stmt *row, int column);
const char *row_text(sqlite3_stmt *row, int column);

bool database_has_column(struct database *database, const char *table, const char *column);

/* Seconds since 1970: from `since` to before `until`. Either may be infinite. */
struct period {
    double since, until;
};

struct scan_filter {
    const struct job_selection *jobs; /* NULL selects all. */
    const char *user;                 /* Likewise. */
    struct period period;             /* Jobs that ended within it. */
    /* The page takes every job that ran within the period, and those that only accounting knows. */
    bool is_for_page;
};

/*
 * Makes the view `chosen`: the rows of `jobs` that pass the filter, each with the `shown_path` by
 * which this scan reached it. With `only_seen`, it leaves out those that it did not reach.
 */
void database_choose(struct database *database, const struct scan_filter *filter, bool only_seen);

enum flag_column {
    FLAG_COLUMN_NAME,
    FLAG_COLUMN_EVIDENCE,
    FLAG_COLUMN_ADVICE,
    FLAG_COLUMN_STEP,
    FLAG_COLUMN_TASKS,
    FLAG_COLUMN_NUMBERS,
};

/* A job's rows, in order. Those of notes are a name and a text. */
sqlite3_stmt *database_flags(struct database *database, int64_t job_key);
sqlite3_stmt *database_notes(struct database *database, int64_t job_key);

#endif
