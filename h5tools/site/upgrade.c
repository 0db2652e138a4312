#include "h5tools/site/upgrade.h"

#include "h5tools/job/owner.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct folder_user {
    uid_t owner; /* 0 if there is none. */
    char name[NAME_MAX + 1];
};

/* A user's folder belongs to them and bears their name. The file itself may be long gone. */
static struct folder_user user_above(const char *path)
{
    struct error ignored;
    struct folder_user found = {0};
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", geteuid() == 0 && path ? path : "");
    for (char *end = folder + strlen(folder); end && end > folder; end = strrchr(folder, '/')) {
        *end = '\0';
        struct stat status;
        if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        char *const name = status.st_uid != 0 ? user_name(status.st_uid, &ignored) : NULL;
        const bool is_named_so = name && strcmp(name, basename(folder)) == 0;
        free(name);
        if (is_named_so) {
            found.owner = status.st_uid;
            snprintf(found.name, sizeof found.name, "%s", basename(folder));
        }
        if (is_named_so || status.st_uid == 0)
            break;
    }
    return found;
}

bool is_in_anothers_folder(const char *path, const char *user)
{
    const struct folder_user found = user_above(path);
    return found.owner != 0 && user && strcmp(found.name, user) != 0;
}

/* `select` gives a key, a path and a user, in order of path. `update` takes a user, an owner and a
 * key. */
static void give_to_folders_users(struct database *database, const char *select, const char *update)
{
    char last[PATH_MAX] = "";
    struct folder_user found = {0};
    for (sqlite3_stmt *row = database_query(database, select, ""); database_next(database, row);) {
        const char *const path = row_text(row, 1), *const user = row_text(row, 2);
        const int length =
            has_hdf5_extension(path) ? (int)(basename(path) - path) : (int)strlen(path);
        if (strncmp(last, path, (size_t)length) != 0 || strlen(last) != (size_t)length) {
            snprintf(last, sizeof last, "%.*s", length, path);
            found = user_above(last);
        }
        if (found.owner != 0 && strcmp(found.name, user) != 0)
            database_do(database, update, "tii", found.name, (int64_t)found.owner,
                        (int64_t)sqlite3_column_int64(row, 0));
    }
}

bool upgrade_rows(struct database *database, struct error *error)
{
    /* Version 1 stored text as it came, which need not be UTF-8. */
    static const char *const statements[] = {
        ("UPDATE jobs SET user = escape_text(user), path = escape_text(path),"
         " name = escape_text(name), account = escape_text(account),"
         " partition = escape_text(partition), state = escape_text(state)"
         " WHERE printf('%s%s%s%s%s%s', user, path, name, account, partition, state)"
         " != escape_text(printf('%s%s%s%s%s%s', user, path, name, account, partition, state))"),
        ("UPDATE flags SET evidence = escape_text(evidence), step = escape_text(step)"
         " WHERE evidence != escape_text(evidence) OR step != escape_text(step)"),
        "UPDATE notes SET text = escape_text(text) WHERE text != escape_text(text)",
        "UPDATE accounting SET facts = escape_text(facts) WHERE facts != escape_text(facts)",
        "UPDATE darshan_logs SET user = escape_text(user), path = escape_text(path), owner = 0",
        "DELETE FROM read_jobs",
        "DELETE FROM read_files",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        database_do(database, statements[i], "");
    give_to_folders_users(database, "SELECT rowid, path, user FROM darshan_logs ORDER BY path",
                          "UPDATE darshan_logs SET user = ?, owner = ? WHERE rowid = ?");
    return database_check(database, error);
}

bool upgrade_finish(struct database *database, struct error *error)
{
    database_begin_writing(database);
    give_to_folders_users(database,
                          "SELECT job_key, path, user FROM jobs WHERE owner IS NULL AND path NOT "
                          "NULL AND user NOT NULL ORDER BY path",
                          "UPDATE jobs SET user = ?, owner = ? WHERE job_key = ?");
    return database_commit(database, error);
}
