#include "h5tools/runs/print.h"

#include "h5tools/base/parse.h"
#include "h5tools/runs/statistics.h"

#include <math.h>
#include <string.h>

enum {
    TABLE_DIGITS = 6,
    DATA_DIGITS = 12,
    MOST_DECIMALS = 15,
};

/* Rounds to `digits` significant digits, but keeps every digit before the point. */
static void add_measure(struct sink *sink, double value, double digits)
{
    const double decimals = digits - 1 - floor(log10(fabs(value)));
    sink_rounded(sink, value, (int)fmin(fmax(decimals, 0), MOST_DECIMALS));
}

static void add_job(struct sink *sink, const char *job)
{
    struct error ignored;
    uint64_t number;
    if (job && parse_unsigned(job, 0, UINT32_MAX, &number, &ignored))
        sink_unsigned(sink, number);
    else
        sink_text(sink, job);
}

/*
 * The start as job.cfg has it, but with ISO 8601's T. It is not converted, since the cluster's time
 * zone need not be this machine's.
 */
static void add_start(struct sink *sink, const struct run *run)
{
    if (isnan(run->start)) {
        sink_null(sink);
        return;
    }
    char text[64];
    snprintf(text, sizeof text, "%s", run->config.values[KEY_START]);
    char *const separator = strpbrk(text, "Tt_ ");
    if (separator)
        *separator = 'T';
    sink_text(sink, text);
}

static void add_runs(struct sink *sink, const struct run_set *set, int digits)
{
    sink_add_column(sink, SINK_UNSIGNED, "job");
    sink_add_column(sink, SINK_TEXT, "start");
    sink_add_column(sink, SINK_TEXT, "nodes");
    sink_add_column(sink, SINK_REAL, "node_count");
    sink_add_column(sink, SINK_TEXT, "mpi_version");
    for (size_t i = 0; i < set->measure_count; i++)
        sink_add_column(sink, SINK_REAL, "%s", set->measures[i]);
    sink_add_column(sink, SINK_TEXT, "folder");

    for (const struct run *run = set->runs.items; run < set->runs.items + set->runs.count; run++) {
        add_job(sink, run->config.values[KEY_JOB]);
        add_start(sink, run);
        sink_text(sink, run->config.values[KEY_NODES]);
        sink_rounded(sink, run->node_count, 0);
        sink_text(sink, run->config.values[KEY_MPI]);
        for (size_t i = 0; i < set->measure_count; i++)
            add_measure(sink, run_measure(run, set->measures[i]), digits);
        sink_text(sink, run->folder);
    }
}

struct group {
    const struct run_set *set;
    const struct run *runs;
    size_t count;
    struct sample_statistics statistics[MEASURE_LIMIT];
};

static bool describe_group(struct group *group, struct error *error)
{
    double *const values = allocate(group->count, sizeof *values, error);
    if (!values)
        return false;
    for (size_t measure = 0; measure < group->set->measure_count; measure++) {
        for (size_t i = 0; i < group->count; i++)
            values[i] = run_measure(&group->runs[i], group->set->measures[measure]);
        group->statistics[measure] = sample_describe(values, group->count);
    }
    free(values);
    return true;
}

/* Names each outlier once, or else gives each of its values beside the median. */
static void write_outliers(const struct group *group, bool as_evidence, FILE *text)
{
    for (const struct run *run = group->runs; run < group->runs + group->count; run++) {
        const char *const job = run->config.values[KEY_JOB];
        const char *const name = job ? job : run->folder;
        for (size_t measure = 0; measure < group->set->measure_count; measure++) {
            const double value = run_measure(run, group->set->measures[measure]);
            if (!sample_is_outlier(&group->statistics[measure], value))
                continue;
            if (!as_evidence) {
                fprintf(text, "%s%s", ftell(text) ? " " : "", name);
                break;
            }
            fprintf(text, "%s%s: %s %g (median %g)", ftell(text) ? "; " : "", name,
                    group->set->measures[measure], value, group->statistics[measure].median);
        }
    }
}

static bool add_outliers(struct sink *sink, const struct group *group, bool as_evidence,
                         struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *const stream = open_memstream(&text, &length);
    if (stream)
        write_outliers(group, as_evidence, stream);
    const bool written = stream && fclose(stream) == 0;
    if (written)
        sink_text(sink, length ? text : NULL);
    free(text);
    return written || fail_memory(error);
}

static bool add_groups(struct sink *sink, const struct run_set *set, const struct config_keys *keys,
                       int digits, struct error *error)
{
    for (size_t key = KEY_FIRST_GROUP; key < keys->count; key++)
        sink_add_column(sink, SINK_TEXT, "%s", keys->names[key]);
    sink_add_column(sink, SINK_UNSIGNED, "count");
    for (size_t i = 0; i < set->measure_count; i++) {
        sink_add_column(sink, SINK_REAL, "%s_mean", set->measures[i]);
        sink_add_column(sink, SINK_REAL, "%s_stddev", set->measures[i]);
    }
    sink_add_column(sink, SINK_TEXT, "outliers");
    sink_add_column(sink, SINK_TEXT, "evidence");

    struct group group = {.set = set};
    for (size_t first = 0; first < set->runs.count; first += group.count) {
        group.runs = &set->runs.items[first];
        group.count = run_set_group_size(set, first);
        if (!describe_group(&group, error))
            return false;
        for (size_t key = KEY_FIRST_GROUP; key < keys->count; key++)
            sink_text(sink, group.runs->config.values[key]);
        sink_unsigned(sink, group.count);
        for (size_t i = 0; i < set->measure_count; i++) {
            add_measure(sink, group.statistics[i].mean, digits);
            add_measure(sink, group.statistics[i].standard_deviation, digits);
        }
        if (!add_outliers(sink, &group, false, error) || !add_outliers(sink, &group, true, error))
            return false;
    }
    return true;
}

bool runs_print(struct run_set *set, const struct config_keys *keys, enum sink_format format,
                const struct output *output, struct error *error)
{
    /* A table is read by people. CSV and JSON keep even the columns that no run has a value for. */
    if (format == SINK_TABLE)
        run_set_drop_empty_measures(set);
    const int digits = format == SINK_TABLE ? TABLE_DIGITS : DATA_DIGITS;
    struct sink *const sink =
        sink_open(format == SINK_JSON ? SINK_JSON_INDENTED : format, NULL, output, error);
    if (!sink)
        return false;
    if (keys->count > KEY_FIRST_GROUP)
        return sink_close(sink, add_groups(sink, set, keys, digits, error), error);
    add_runs(sink, set, digits);
    return sink_close(sink, true, error);
}
