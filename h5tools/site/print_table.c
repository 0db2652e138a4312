/* The worst jobs and their users at a glance, and then what was found in each job. */
#include "h5tools/analysis/notes.h"
#include "h5tools/base/human.h"
#include "h5tools/base/terminal.h"
#include "h5tools/site/print.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static void add_stake_and_flags(struct sink *sink, double cpu_hours, uint32_t flags)
{
    sink_rounded(sink, cpu_hours, cpu_hours < 100 ? 2 : 0);
    sink_text(sink, flag_names(flags).text);
}

static bool end_table(struct sink *sink, const struct output *output, struct error *error)
{
    const bool printed = sink_close(sink, true, error);
    fputc('\n', output->stream);
    return printed;
}

static bool print_jobs(const struct printing *printing, const struct ranked *entries, size_t count,
                       struct error *error)
{
    static const struct sink_column columns[] = {{"job", SINK_UNSIGNED},
                                                 {"user", SINK_TEXT},
                                                 {"duration", SINK_TEXT},
                                                 {"tasks", SINK_REAL},
                                                 {"cpu_hours_at_stake", SINK_REAL},
                                                 {"flags", SINK_TEXT},
                                                 {0}};
    struct sink *const sink = sink_open(SINK_TABLE, columns, printing->output, error);
    for (const struct ranked *entry = entries; sink && entry < entries + count; entry++) {
        sqlite3_stmt *const row = database_query(
            printing->database, "SELECT user, duration_seconds, tasks FROM jobs WHERE job_key = ?",
            "i", entry->key);
        if (!entry->flags || !database_next(printing->database, row))
            break;
        char id[16];
        snprintf(id, sizeof id, "%" PRIu32 "%s", entry->id, entry->array ? "_*" : "");
        sink_text(sink, id);
        sink_text(sink, row_text(row, 0));
        sink_text(sink, human_duration(row_real(row, 1)).text);
        sink_rounded(sink, row_real(row, 2), 0);
        add_stake_and_flags(sink, entry->cpu_hours_at_stake, entry->flags);
    }
    return end_table(sink, printing->output, error);
}

static bool print_users(const struct printing *printing, const struct tallies *users,
                        struct error *error)
{
    static const struct sink_column columns[] = {
        {"user", SINK_TEXT},        {"jobs", SINK_UNSIGNED},
        {"flagged", SINK_UNSIGNED}, {"cpu_hours_at_stake", SINK_REAL},
        {"flags", SINK_TEXT},       {0}};
    struct sink *const sink = sink_open(SINK_TABLE, columns, printing->output, error);
    for (size_t i = 0; sink && i < MIN(users->all.count, printing->top); i++) {
        const struct tally *const user = users->all.items[i];
        if (user->flagged == 0)
            break;
        sink_text(sink, user->name);
        sink_unsigned(sink, user->jobs);
        sink_unsigned(sink, user->flagged);
        add_stake_and_flags(sink, user->cpu_hours_at_stake, user->flags);
    }
    return end_table(sink, printing->output, error);
}

static void print_line(const char *label, const char *text, FILE *stream)
{
    if (label) {
        fputs("  ", stream);
        write_printable(stream, label);
        fprintf(stream, "%*s", MAX(15 - (int)strlen(label), 1), "");
    }
    write_printable(stream, text ? text : "");
    fputc('\n', stream);
}

static bool is_worth_a_line(const char *note)
{
    for (enum note_kind kind = 0; note && kind < NOTE_KIND_COUNT; kind++)
        if (strcmp(note, note_name(kind)) == 0)
            return kind < NOTE_FIRST_MINOR || kind == NOTE_ESTIMATE;
    return false;
}

static void print_findings(struct database *database, const struct ranked *entry, FILE *stream)
{
    sqlite3_stmt *row = database_query(
        database, "SELECT job, shown_path FROM chosen WHERE job_key = ?", "i", entry->key);
    if (!database_next(database, row))
        return;
    if (entry->array)
        fprintf(stream, "Array %" PRIu32 ": %zu of %zu jobs flagged. The worst is job", entry->id,
                entry->array->flagged, entry->array->jobs);
    fprintf(stream, "%s %s in ", entry->array ? "" : "Job", row_text(row, 0));
    print_line(NULL, row_text(row, 1), stream);
    for (row = database_flags(database, entry->key); database_next(database, row);) {
        print_line(row_text(row, FLAG_COLUMN_NAME), row_text(row, FLAG_COLUMN_EVIDENCE), stream);
        print_line("", row_text(row, FLAG_COLUMN_ADVICE), stream);
    }
    for (row = database_notes(database, entry->key); database_next(database, row);)
        if (is_worth_a_line(row_text(row, 0)))
            print_line(row_text(row, 0), row_text(row, 1), stream);
    fputc('\n', stream);
}

bool scan_print_table(const struct printing *printing, const struct totals *totals,
                      struct error *error)
{
    FILE *const stream = printing->output->stream;
    const size_t shown = MIN(totals->ranking.count, printing->top);
    if (totals->total.flagged > 0 && !(print_jobs(printing, totals->ranking.items, shown, error) &&
                                       print_users(printing, &totals->by[BY_USER], error)))
        return false;
    for (size_t i = 0; i < shown; i++)
        print_findings(printing->database, &totals->ranking.items[i], stream);
    if (shown < totals->ranking.count)
        fprintf(stream, "These are the worst %zu of %zu entries. --top shows more.\n", shown,
                totals->ranking.count);
    fprintf(stream, "%zu of %zu job%s flagged.\n", totals->total.flagged, totals->total.jobs,
            totals->total.jobs == 1 ? "" : "s");
    return database_check(printing->database, error);
}
