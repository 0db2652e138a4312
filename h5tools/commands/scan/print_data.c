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

static const char *energy_scope_name(enum power_scope scope)
{
    static const char *const names[] = {[POWER_NONE] = NULL,
                                        [POWER_NODE] = "nodes",
                                        [POWER_UNLABELLED] = "nodes or processors",
                                        [POWER_GPU] = "gpus",
                                        [POWER_PART] = "one sensor"};
    return names[scope];
}

/* Adds a word or sentence to a cell that lists several. `*list` starts as NULL. */
static bool join(char **list, const char *text, struct error *error)
{
    char *const longer = format_text(error, "%s%s%s", *list ? *list : "", *list ? " " : "", text);
    free(*list);
    *list = longer;
    return longer;
}

/* CSV has no lists, so it runs the findings' names, evidence and advice together, and the notes. */
static bool end_csv_row(struct sink *sink, const struct job_record *record, struct error *error)
{
    static const char *const truths[] = {[JOB_COMPLETE] = "true", [JOB_INCOMPLETE] = "false"};
    char *flags = NULL, *evidence = NULL, *advice = NULL, *notes = NULL;
    bool joined = true;
    for (size_t i = 0; joined && i < record->findings.count; i++) {
        const struct finding *const finding = &record->findings.items[i];
        joined = join(&flags, flag_name(finding->flag), error) &&
                 join(&evidence, finding->evidence, error) &&
                 join(&advice, flag_advice(finding->flag), error);
    }
    for (size_t i = 0; joined && i < record->notes.count; i++)
        joined = join(&notes, record->notes.items[i].text, error);
    sink_text(sink, flags);
    sink_text(sink, evidence);
    sink_text(sink, advice);
    sink_text(sink, truths[record->completeness]);
    sink_text(sink, energy_scope_name(record->summary.energy_scope));
    sink_text(sink, notes);
    free(flags);
    free(evidence);
    free(advice);
    free(notes);
    return joined;
}

static void end_json_row(struct sink *sink, const struct job_record *record)
{
    sink_json(sink, json_from_findings(&record->findings));
    sink_json(sink, record->completeness == COMPLETENESS_UNKNOWN
                        ? json_null()
                        : json_boolean(record->completeness == JOB_COMPLETE));
    sink_text(sink, energy_scope_name(record->summary.energy_scope));
    json_t *notes = json_array();
    for (size_t i = 0; i < record->notes.count; i++)
        json_push(&notes, json_pack("{s:s, s:o}", "name", note_name(record->notes.items[i].kind),
                                    "text", json_from_text(record->notes.items[i].text)));
    sink_json(sink, notes);
}

static void add_columns(struct sink *sink, enum sink_format format)
{
    sink_add_column(sink, SINK_UNSIGNED, "job");
    sink_add_column(sink, SINK_TEXT, "user");
    sink_add_column(sink, SINK_TEXT, "start");
    const struct figures names = figures_of(&(struct scanned_job){0});
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        sink_add_column(sink, SINK_REAL, "%s", names.of[i].name);
    sink_add_column(sink, SINK_TEXT, "path");
    sink_add_column(sink, SINK_TEXT, "flags");
    if (format == SINK_CSV) {
        sink_add_column(sink, SINK_TEXT, "evidence");
        sink_add_column(sink, SINK_TEXT, "advice");
    }
    sink_add_column(sink, SINK_TEXT, "complete");
    sink_add_column(sink, SINK_TEXT, "energy_scope");
    sink_add_column(sink, SINK_TEXT, "notes");
}

static bool add_job(struct sink *sink, enum sink_format format, const struct scanned_job *job,
                    struct error *error)
{
    const double start = job->record.summary.start;
    const struct figures figures = figures_of(job);
    sink_unsigned(sink, job->record.id);
    sink_text(sink, job->user);
    sink_text(sink, isnan(start) ? NULL : human_date((int64_t)start).text);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (format == SINK_CSV)
            sink_rounded(sink, figures.of[i].value, 4);
        else
            sink_json(sink, json_from_number(figures.of[i].value));
    sink_text(sink, job->path);
    if (format == SINK_CSV)
        return end_csv_row(sink, &job->record, error);
    end_json_row(sink, &job->record);
    return true;
}

bool scan_print_data(const struct scan *scan, enum sink_format format, const struct output *output,
                     struct error *error)
{
    struct sink *const sink = sink_open(format, NULL, output, error);
    if (!sink)
        return false;
    add_columns(sink, format);
    bool printed = true;
    for (size_t i = 0; printed && i < scan->jobs.count; i++)
        printed = add_job(sink, format, &scan->jobs.items[i], error);
    return sink_close(sink, printed, error);
}
