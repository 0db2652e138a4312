/* CSV and JSON, which have the same figures under the same names. */
#include "h5tools/base/human.h"
#include "h5tools/commands/scan/print.h"
#include "h5tools/output/json.h"

#include <math.h>

enum {
    FIGURE_COUNT = 11
};

struct figures {
    struct named_number of[FIGURE_COUNT];
};

static double four_places(double value)
{
    return round(value * 1e4) / 1e4;
}

static struct figures figures_of(const struct scanned_job *job)
{
    const struct job_summary *const summary = &job->record.summary;
    const double stake = findings_cpu_seconds_at_stake(&job->record.findings);
    return (struct figures){{
        {"duration_seconds", summary->duration},
        {"nodes", summary->nodes > 0 ? (double)summary->nodes : (double)NAN},
        {"tasks", (double)summary->tasks},
        {"cpu_efficiency", four_places(summary->cpu_efficiency)},
        {"peak_memory_bytes", round(summary->peak_memory)},
        {"energy_joules", round(summary->energy)},
        {"total_bytes", job->record.total_bytes},
        {"read_bytes", summary->read_bytes},
        {"write_bytes", summary->write_bytes},
        {"io_fraction", four_places(job->record.io_fraction)},
        {"cpu_hours_at_stake", four_places(stake / SECONDS_PER_HOUR)},
    }};
}

/* Empty if unknown. */
static struct human start_of(const struct scanned_job *job)
{
    return isnan(job->record.summary.start) ? (struct human){""}
                                            : human_date((int64_t)job->record.summary.start);
}

static bool add_csv_findings(struct listing *listing, const struct findings *findings,
                             struct error *error)
{
    for (int part = 0; part < 3; part++) {
        char *joined = NULL;
        for (size_t i = 0; i < findings->count; i++) {
            const struct finding *const finding = &findings->items[i];
            const char *const parts[] = {flag_name(finding->flag), finding->evidence,
                                         flag_advice(finding->flag)};
            char *const longer = joined ? format_text(error, "%s %s", joined, parts[part])
                                        : copy_text(parts[part], error);
            free(joined);
            if (!(joined = longer))
                return false;
        }
        listing_add_text(listing, joined);
        free(joined);
    }
    return true;
}

static const char *energy_scope_name(enum power_scope scope)
{
    static const char *const names[] = {[POWER_NONE] = NULL,
                                        [POWER_NODE] = "nodes",
                                        [POWER_UNLABELLED] = "nodes or processors",
                                        [POWER_GPU] = "gpus",
                                        [POWER_PART] = "one sensor"};
    return names[scope];
}

static bool add_csv_notes(struct listing *listing, const struct job_record *record,
                          struct error *error)
{
    static const char *const truths[] = {[JOB_COMPLETE] = "true", [JOB_INCOMPLETE] = "false"};
    listing_add_text(listing, truths[record->completeness]);
    listing_add_text(listing, energy_scope_name(record->summary.energy_scope));
    char *joined = NULL;
    for (size_t i = 0; i < record->notes.count; i++) {
        char *const longer = format_text(error, "%s%s%s", i ? joined : "", i ? " " : "",
                                         record->notes.items[i].text);
        free(joined);
        if (!(joined = longer))
            return false;
    }
    listing_add_text(listing, joined);
    free(joined);
    return true;
}

bool scan_print_csv(const struct scan *scan, FILE *stream, struct error *error)
{
    static const char *const last[] = {"path",     "flags",        "evidence", "advice",
                                       "complete", "energy_scope", "notes"};
    const char *columns[3 + FIGURE_COUNT + COUNT_OF(last)] = {"job", "user", "start"};
    const struct figures names = figures_of(&(struct scanned_job){0});
    for (size_t i = 0; i < FIGURE_COUNT + COUNT_OF(last); i++)
        columns[3 + i] = i < FIGURE_COUNT ? names.of[i].name : last[i - FIGURE_COUNT];

    struct listing listing = {.columns = columns, .column_count = COUNT_OF(columns)};
    bool printed = true;
    for (size_t i = 0; printed && i < scan->jobs.count; i++) {
        const struct scanned_job *const job = &scan->jobs.items[i];
        const struct figures figures = figures_of(job);
        listing_add_integer(&listing, job->record.id);
        listing_add_text(&listing, job->user);
        listing_add_text(&listing, start_of(job).text);
        for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
            listing_add_number(&listing, figures.of[figure].value, 4);
        listing_add_text(&listing, job->path);
        printed = add_csv_findings(&listing, &job->record.findings, error) &&
                  add_csv_notes(&listing, &job->record, error);
    }
    printed = printed && listing_print(&listing, LISTING_CSV, stream, error);
    listing_free(&listing);
    return printed;
}

static json_t *json_from_job(const struct scanned_job *job)
{
    const struct human start = start_of(job);
    const struct figures figures = figures_of(job);
    json_t *object = json_pack("{s:I, s:o, s:s?}", "job", (json_int_t)job->record.id, "user",
                               json_from_text(job->user), "start", *start.text ? start.text : NULL);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        json_put(&object, figures.of[i].name, json_from_number(figures.of[i].value));
    json_put(&object, "path", json_from_text(job->path));
    json_put(&object, "flags", json_from_findings(&job->record.findings));
    const struct job_record *const record = &job->record;
    json_put(&object, "complete",
             record->completeness == COMPLETENESS_UNKNOWN
                 ? json_null()
                 : json_boolean(record->completeness == JOB_COMPLETE));
    json_put(&object, "energy_scope",
             json_pack("s?", energy_scope_name(record->summary.energy_scope)));
    json_t *notes = json_array();
    for (size_t i = 0; i < record->notes.count; i++)
        json_push(&notes, json_pack("{s:s, s:o}", "name", note_name(record->notes.items[i].kind),
                                    "text", json_from_text(record->notes.items[i].text)));
    json_put(&object, "notes", notes);
    return object;
}

/* A job to a line, so that a large scan is never held as one document. */
bool scan_print_json(const struct scan *scan, FILE *stream, struct error *error)
{
    fputc('[', stream);
    for (size_t i = 0; i < scan->jobs.count; i++) {
        json_t *const job = json_from_job(&scan->jobs.items[i]);
        if (!job)
            return fail(error, "out of memory");
        fputs(i == 0 ? "\n" : ",\n", stream);
        json_dumpf(job, stream, JSON_REAL_PRECISION(15));
        json_decref(job);
    }
    fputs(scan->jobs.count > 0 ? "\n]\n" : "]\n", stream);
    return true;
}
