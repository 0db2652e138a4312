#include "h5tools/site/row.h"

#include "h5tools/base/human.h"
#include "h5tools/output/record_rows.h"

#include <string.h>

const char *row_column_type(enum record_field field)
{
    static const char *const types[] = {
        [RECORD_INTEGER] = "INTEGER", [RECORD_REAL] = "REAL", [RECORD_TIME] = "TEXT",
        [RECORD_TRUTH] = "INTEGER",   [RECORD_TEXT] = "TEXT", [RECORD_NESTED] = "TEXT"};
    return types[record_fields[field].type];
}

/* Writing */

/* The parameters before the fields are those that row_write() passes by name. */
enum {
    FIRST_FIELD_PARAMETER = 8
};

static char *make_insert(void)
{
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "INSERT INTO jobs (job_key, start_time, end_time, elapsed_seconds, "
                               "node_steps, settings_key, owner");
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        sqlite3_str_appendf(sql, ", %s", record_fields[field].name);
    sqlite3_str_appendall(sql, ") VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?");
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        sqlite3_str_appendall(sql, ", ?");
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

/* The caller frees it. 15 digits keep a figure of four decimals as short as it was. */
static char *dump(struct database *database, const json_t *value)
{
    char *const text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    database_succeeds(database, text ? SQLITE_OK : SQLITE_NOMEM);
    return text;
}

static int bind_nested(struct database *database, sqlite3_stmt *insert, int at,
                       const struct job_record *record, enum record_field field)
{
    if (field == RECORD_PROGRAMS && record->programs.count == 0)
        return sqlite3_bind_null(insert, at);
    if (field == RECORD_SUGGESTION || field == RECORD_PROGRAMS) {
        json_t *const value = json_from_record_field(record, field);
        char *const text = dump(database, value);
        json_decref(value);
        const int status = database_bind_text(insert, at, text);
        free(text);
        return status;
    }
    /* Flags and notes have tables of their own, and only their names here. */
    sqlite3_str *const names = sqlite3_str_new(NULL);
    for (size_t i = 0; i < (field == RECORD_FLAGS ? record->findings.count : record->notes.count);
         i++)
        sqlite3_str_appendf(names, "%s%s", i > 0 ? " " : "",
                            field == RECORD_FLAGS ? flag_name(record->findings.items[i].flag)
                                                  : note_name(record->notes.items[i].kind));
    database_succeeds(database, sqlite3_str_errcode(names));
    return sqlite3_bind_text(insert, at, sqlite3_str_finish(names), -1, sqlite3_free);
}

static int bind_field(struct database *database, sqlite3_stmt *insert,
                      const struct job_record *record, enum record_field field)
{
    const int at = FIRST_FIELD_PARAMETER + (int)field;
    const enum record_type type = record_fields[field].type;
    if (type == RECORD_NESTED)
        return bind_nested(database, insert, at, record, field);
    const struct record_value value = record_get(record, field);
    if (type == RECORD_TEXT)
        return database_bind_text(insert, at, value.text);
    if (type != RECORD_TIME || isnan(value.number))
        return sqlite3_bind_double(insert, at, value.number);
    char *const date = sqlite3_mprintf("%s", human_date((int64_t)value.number).text);
    return date ? sqlite3_bind_text(insert, at, date, -1, sqlite3_free) : SQLITE_NOMEM;
}

static void write_flags(struct database *database, int64_t key, const struct job_record *record)
{
    json_t *const flags = json_from_findings(&record->findings);
    for (size_t i = 0; i < record->findings.count; i++) {
        const struct finding *const finding = &record->findings.items[i];
        char *const tasks = dump(database, json_object_get(json_array_get(flags, i), "tasks"));
        char *const numbers = dump(database, json_object_get(json_array_get(flags, i), "numbers"));
        database_do(database, "INSERT INTO flags VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, round(?, 4))",
                    "iiittttttr", key, (int64_t)i, (int64_t)record->id, flag_name(finding->flag),
                    finding->evidence, flag_advice(finding->flag), finding->step, tasks, numbers,
                    finding->cpu_seconds_at_stake / SECONDS_PER_HOUR);
        free(tasks);
        free(numbers);
    }
    json_decref(flags);
}

void row_write_accounting(struct database *database, int64_t key, const struct job_facts *facts)
{
    if (!database->is_kept || facts_are_empty(facts))
        return;
    json_t *object = json_object();
    for (const struct fact *fact = known_facts; fact->attribute; fact++)
        if (fact_is_known(facts, fact))
            json_put(&object, fact->attribute,
                     fact->text_size ? json_from_text(fact_text(facts, fact))
                                     : json_integer(fact_number(facts, fact)));
    char *const text = dump(database, object);
    database_do(database, "INSERT OR REPLACE INTO accounting VALUES (?, ?)", "it", key, text);
    free(text);
    json_decref(object);
}

int64_t row_write(struct database *database, int64_t key, const struct read_job *job,
                  int64_t settings_key)
{
    const struct job_record *const record = &job->record;
    if (!database->insert_job)
        database->insert_job = make_insert();
    sqlite3_stmt *const insert =
        database_query(database, database->insert_job, "irrriii", key, round(record_start(record)),
                       round(record_end(record)), record->summary.elapsed, (int64_t)job->node_steps,
                       settings_key, claim_of(job).owner);
    for (enum record_field field = 0; insert && field < RECORD_FIELD_COUNT; field++)
        database_succeeds(database, bind_field(database, insert, record, field));
    database_next(database, insert);
    key = sqlite3_last_insert_rowid(database->handle);
    write_flags(database, key, record);
    for (size_t i = 0; i < record->notes.count; i++)
        database_do(database, "INSERT INTO notes VALUES (?, ?, ?, ?)", "iitt", key, (int64_t)i,
                    note_name(record->notes.items[i].kind), record->notes.items[i].text);
    row_write_accounting(database, key, &record->facts);
    return key;
}

/* Reading. Users may change their database, so nothing in it is taken on trust. */

static json_t *parse(sqlite3_stmt *row, int column)
{
    const char *const text = row_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

bool row_read_accounting(struct database *database, uint32_t id, const struct custody *custody,
                         const char *path, struct accounting *accounting, struct error *error)
{
    /*
     * Slurm will not reuse an id 64 times, but a user may store any number of files that claim it.
     */
    sqlite3_stmt *const row = database_query(
        database,
        "SELECT facts FROM jobs JOIN accounting USING (job_key) WHERE job = ?1 AND (path = ?2"
        " OR (owner NOT NULL AND user = ?3) OR (owner <= 0 AND ?4 = 0)) ORDER BY job_key DESC "
        "LIMIT 64",
        "itti", (int64_t)id, path, custody->user, (int64_t)custody->owner);
    while (database_next(database, row)) {
        json_t *const object = parse(row, 0);
        struct accounted_run run = {.id = id};
        for (const struct fact *fact = known_facts; fact->attribute; fact++) {
            const json_t *const value = json_object_get(object, fact->attribute);
            if (fact->text_size && json_is_string(value))
                fact_set_text(&run.facts, fact, json_string_value(value));
            else if (!fact->text_size && json_is_integer(value))
                fact_set_number(&run.facts, fact, json_integer_value(value));
        }
        json_decref(object);
        if (!array_push(&accounting->runs, run, error))
            return false;
    }
    return true;
}

static char *copy_column(sqlite3_stmt *row, int column, struct error *error)
{
    const char *const text = row_text(row, column);
    return copy_text(text ? text : "", error);
}

static bool read_finding(sqlite3_stmt *row, struct finding *finding, struct error *error)
{
    json_t *const numbers = parse(row, FLAG_COLUMN_NUMBERS);
    struct named_number *number = finding->numbers;
    for (void *at = json_object_iter(numbers); at && number < finding->numbers + MOST_NUMBERS;
         at = json_object_iter_next(numbers, at), number++) {
        const json_t *const value = json_object_iter_value(at);
        snprintf(number->name, sizeof number->name, "%s", json_object_iter_key(at));
        number->value = json_is_number(value) ? json_number_value(value) : (double)NAN;
    }
    json_decref(numbers);
    json_t *const tasks = parse(row, FLAG_COLUMN_TASKS);
    bool read = (finding->evidence = copy_column(row, FLAG_COLUMN_EVIDENCE, error)) &&
                (!row_text(row, FLAG_COLUMN_STEP) ||
                 (finding->step = copy_column(row, FLAG_COLUMN_STEP, error)));
    for (size_t i = 0; read && i < json_array_size(tasks); i++)
        read = array_push(&finding->tasks, (uint32_t)json_integer_value(json_array_get(tasks, i)),
                          error);
    json_decref(tasks);
    return read;
}

static bool is_named(sqlite3_stmt *row, const char *name)
{
    return row_text(row, 0) && strcmp(row_text(row, 0), name) == 0;
}

static bool read_findings(struct database *database, int64_t key, struct findings *findings,
                          struct error *error)
{
    for (sqlite3_stmt *row = database_flags(database, key); database_next(database, row);)
        for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
            if (is_named(row, flag_name(flag)) &&
                !(array_push(findings, ((struct finding){.flag = flag}), error) &&
                  read_finding(row, &findings->items[findings->count - 1], error)))
                return false;
    return true;
}

static bool read_notes(struct database *database, int64_t key, struct notes *notes,
                       struct error *error)
{
    for (sqlite3_stmt *row = database_notes(database, key); database_next(database, row);)
        for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
            if (is_named(row, note_name(kind)) &&
                !notes_add(notes, kind, copy_column(row, 1, error), error))
                return false;
    return true;
}

static struct suggestion read_suggestion(sqlite3_stmt *row)
{
    json_t *const object = parse(row, RECORD_SUGGESTION);
    const struct suggestion suggestion = suggestion_from_json(object);
    json_decref(object);
    return suggestion;
}

static char *make_select(void)
{
    sqlite3_str *const sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "SELECT ");
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        sqlite3_str_appendf(sql, "%s, ",
                            field == RECORD_START  ? "strftime('%s', start)"
                            : field == RECORD_PATH ? "shown_path"
                                                   : record_fields[field].name);
    /* The second term counts the flags. */
    sqlite3_str_appendall(sql, "job_key FROM chosen ORDER BY cpu_hours_at_stake DESC,"
                               " length(flags) - length(replace(flags, ' ', '')) DESC,"
                               " job, shown_path, job_key LIMIT ?");
    return sqlite3_str_finish(sql);
}

static bool print_row(struct database *database, sqlite3_stmt *row, struct sink *sink,
                      enum sink_format format, struct error *error)
{
    struct record_value values[RECORD_FIELD_COUNT];
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        values[field] = record_fields[field].type >= RECORD_TEXT
                            ? (struct record_value){NAN, row_text(row, (int)field)}
                            : (struct record_value){row_real(row, (int)field), NULL};
    const int64_t key = sqlite3_column_int64(row, RECORD_FIELD_COUNT);
    struct job_record nested = {0};
    if (format != SINK_CSV)
        nested.suggestion = read_suggestion(row);
    json_t *const programs = parse(row, RECORD_PROGRAMS);
    const bool printed =
        programs_from_json(programs, &nested, error) &&
        (!values[RECORD_FLAGS].text || read_findings(database, key, &nested.findings, error)) &&
        (!values[RECORD_NOTES].text || read_notes(database, key, &nested.notes, error)) &&
        record_add_values(sink, format, values, &nested, error);
    json_decref(programs);
    record_free(&nested);
    return printed;
}

bool rows_print(struct database *database, size_t most, struct sink *sink, enum sink_format format,
                struct error *error)
{
    if (!database->select_jobs)
        database->select_jobs = make_select();
    sqlite3_stmt *const row = database_query(database, database->select_jobs, "i",
                                             most > INT64_MAX ? INT64_C(-1) : (int64_t)most);
    while (database_next(database, row))
        if (!print_row(database, row, sink, format, error))
            return false;
    return database_check(database, error);
}
