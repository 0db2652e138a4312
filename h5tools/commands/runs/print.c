#include "h5tools/commands/runs/print.h"

#include "h5tools/base/parse.h"
#include "h5tools/commands/runs/statistics.h"

#include <math.h>
#include <string.h>

enum {
    TABLE_DIGITS = 6,
    DATA_DIGITS = 12,
    MOST_DECIMALS = 15,
};

/* A listing that owns the names of its columns. */
struct sheet {
    ARRAY(char *) columns;
    struct listing listing;
    enum listing_format format;
};

static bool add_column(struct sheet *sheet, const char *name, const char *suffix,
                       struct error *error)
{
    char *const column = format_text(error, "%s%s", name, suffix);
    if (column && array_push(&sheet->columns, column, error))
        return true;
    free(column);
    return false;
}

/* Keeps a number of significant digits, and all those before the point. */
static void add_measure(struct sheet *sheet, double value)
{
    const double digits = sheet->format == LISTING_TABLE ? TABLE_DIGITS : DATA_DIGITS;
    const double decimals = digits - 1 - floor(log10(fabs(value)));
    listing_add_number(&sheet->listing, value, (int)fmin(fmax(decimals, 0), MOST_DECIMALS));
}

/* Prints the sheet if it is `complete`, and frees it. */
static bool finish_sheet(struct sheet *sheet, bool complete, FILE *stream, struct error *error)
{
    sheet->listing.columns = (const char *const *)sheet->columns.items;
    sheet->listing.column_count = sheet->columns.count;
    const bool printed = complete && listing_print(&sheet->listing, sheet->format, stream, error);
    listing_free(&sheet->listing);
    for (size_t i = 0; i < sheet->columns.count; i++)
        free(sheet->columns.items[i]);
    array_free(&sheet->columns);
    return printed;
}

static void add_job(struct listing *listing, const char *job)
{
    struct error ignored;
    uint64_t number;
    if (job && parse_unsigned(job, 0, UINT32_MAX, &number, &ignored))
        listing_add_integer(listing, (int64_t)number);
    else
        listing_add_text(listing, job);
}

/* As it was written, but with ISO 8601's T: the cluster's time zone need not be this machine's. */
static void add_start(struct listing *listing, const struct run *run)
{
    if (isnan(run->start)) {
        listing_add_empty(listing);
        return;
    }
    char text[64];
    snprintf(text, sizeof text, "%s", run->config.values[KEY_START]);
    char *const separator = strpbrk(text, "Tt_ ");
    if (separator)
        *separator = 'T';
    listing_add_text(listing, text);
}

static void add_run(struct sheet *sheet, const struct run_set *set, const struct run *run)
{
    add_job(&sheet->listing, run->config.values[KEY_JOB]);
    add_start(&sheet->listing, run);
    listing_add_text(&sheet->listing, run->config.values[KEY_NODES]);
    listing_add_number(&sheet->listing, run->node_count, 0);
    listing_add_text(&sheet->listing, run->config.values[KEY_MPI]);
    for (size_t i = 0; i < set->measure_count; i++)
        add_measure(sheet, run_measure(run, set->measures[i]));
    listing_add_text(&sheet->listing, run->folder);
}

bool runs_print_each(const struct run_set *set, enum listing_format format, FILE *stream,
                     struct error *error)
{
    static const char *const first[] = {"job", "start", "nodes", "node_count", "mpi_version"};
    struct sheet sheet = {.format = format};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(first); i++)
        ok = add_column(&sheet, first[i], "", error);
    for (size_t i = 0; ok && i < set->measure_count; i++)
        ok = add_column(&sheet, set->measures[i], "", error);
    ok = ok && add_column(&sheet, "folder", "", error);
    for (size_t i = 0; ok && i < set->runs.count; i++)
        add_run(&sheet, set, &set->runs.items[i]);
    return finish_sheet(&sheet, ok, stream, error);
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

static bool add_outliers(struct listing *listing, const struct group *group, bool as_evidence,
                         struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *const stream = open_memstream(&text, &length);
    if (stream)
        write_outliers(group, as_evidence, stream);
    const bool written = stream && fclose(stream) == 0;
    if (written)
        listing_add_text(listing, length ? text : NULL);
    free(text);
    return written || fail(error, "out of memory");
}

static bool add_group(struct sheet *sheet, const struct config_keys *keys, struct group *group,
                      struct error *error)
{
    if (!describe_group(group, error))
        return false;
    for (size_t key = KEY_FIRST_GROUP; key < keys->count; key++)
        listing_add_text(&sheet->listing, group->runs->config.values[key]);
    listing_add_integer(&sheet->listing, (int64_t)group->count);
    for (size_t measure = 0; measure < group->set->measure_count; measure++) {
        add_measure(sheet, group->statistics[measure].mean);
        add_measure(sheet, group->statistics[measure].standard_deviation);
    }
    return add_outliers(&sheet->listing, group, false, error) &&
           add_outliers(&sheet->listing, group, true, error);
}

bool runs_print_groups(const struct run_set *set, const struct config_keys *keys,
                       enum listing_format format, FILE *stream, struct error *error)
{
    struct sheet sheet = {.format = format};
    bool ok = true;
    for (size_t key = KEY_FIRST_GROUP; ok && key < keys->count; key++)
        ok = add_column(&sheet, keys->names[key], "", error);
    ok = ok && add_column(&sheet, "count", "", error);
    for (size_t i = 0; ok && i < set->measure_count; i++)
        ok = add_column(&sheet, set->measures[i], "_mean", error) &&
             add_column(&sheet, set->measures[i], "_stddev", error);
    ok = ok && add_column(&sheet, "outliers", "", error) &&
         add_column(&sheet, "evidence", "", error);

    struct group group = {.set = set};
    for (size_t first = 0; ok && first < set->runs.count; first += group.count) {
        group.runs = &set->runs.items[first];
        group.count = run_set_group_size(set, first);
        ok = add_group(&sheet, keys, &group, error);
    }
    return finish_sheet(&sheet, ok, stream, error);
}
