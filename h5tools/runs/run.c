#include "h5tools/runs/run.h"

#include "h5tools/analysis/reading.h"
#include "h5tools/base/parse.h"
#include "h5tools/job/finder.h"
#include "h5tools/runs/results.h"
#include "h5tools/slurm/node_list.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* The state of reading one run. */
struct folder_reading {
    const struct run_request *request;
    struct run *run;
    char path[PATH_MAX]; /* Of the file in hand. */
    struct line_reader lines;
    bool has_hpcg_report;
};

static void warn(const struct folder_reading *reading, const struct error *cause)
{
    reading->request->on_unreadable(reading->request->context, cause);
}

/* Opening a pipe would wait for ever. */
static bool choose_regular_file(struct folder_reading *reading, const char *name,
                                struct error *error)
{
    const char *const folder = reading->run->folder;
    if (snprintf(reading->path, sizeof reading->path, "%s/%s", folder, name) >= PATH_MAX)
        return fail(error, "the path of %s is too long, in %s", name, folder);
    struct stat status;
    if (stat(reading->path, &status) != 0)
        return fail_errno(error, "cannot read %s", reading->path);
    return S_ISREG(status.st_mode) || fail(error, "%s is not a regular file", reading->path);
}

static bool read_text_file(struct folder_reading *reading, const char *name,
                           bool (*parse)(struct folder_reading *, struct error *),
                           struct error *error)
{
    if (!choose_regular_file(reading, name, error))
        return false;
    FILE *const stream = fopen(reading->path, "re");
    if (!stream)
        return fail_errno(error, "cannot read %s", reading->path);
    reading->lines = (struct line_reader){.stream = stream, .name = reading->path};
    const bool parsed = parse(reading, error);
    fclose(stream);
    return parsed;
}

static void warn_of_value(const struct folder_reading *reading, enum config_key key,
                          struct error *cause)
{
    error_add_context(cause, "%s: %s", reading->path, reading->request->keys.names[key]);
    warn(reading, cause);
}

static void convert_values(const struct folder_reading *reading)
{
    struct run *const run = reading->run;
    char *const *const values = run->config.values;
    struct error cause;
    int64_t start;
    if (values[KEY_START] && parse_date(values[KEY_START], &start, &cause))
        run->start = (double)start;
    else if (values[KEY_START])
        warn_of_value(reading, KEY_START, &cause);

    if (values[KEY_WALL_CLOCK] &&
        !config_parse_wall_clock(values[KEY_WALL_CLOCK], &run->wall_time, &cause))
        warn_of_value(reading, KEY_WALL_CLOCK, &cause);

    /* A node list that cannot be parsed is still shown. Only its count stays unknown. */
    uint64_t node_count;
    if (values[KEY_NODES] && node_list_check(values[KEY_NODES], &node_count, &cause))
        run->node_count = (double)node_count;
}

static bool parse_config(struct folder_reading *reading, struct error *error)
{
    if (!config_read(&reading->lines, &reading->request->keys, &reading->run->config, error))
        return false;
    convert_values(reading);
    return true;
}

static bool parse_osu(struct folder_reading *reading, struct error *error)
{
    const struct run *const run = reading->run;
    return osu_read_mean(&reading->lines, reading->request->max_message_size,
                         &run->osu.items[run->osu.count - 1].mean, error);
}

static bool read_osu(struct folder_reading *reading, const char *name, struct error *error)
{
    const int stem_length = (int)(strlen(name) - strlen(".out"));
    const struct osu_result result = {format_text(error, "%.*s", stem_length, name), NAN};
    if (!result.name || !array_push(&reading->run->osu, result, error)) {
        free(result.name);
        return false;
    }
    return read_text_file(reading, name, parse_osu, error);
}

static bool parse_hpcg(struct folder_reading *reading, struct error *error)
{
    return hpcg_read_rating(&reading->lines, &reading->run->hpcg, &reading->has_hpcg_report, error);
}

static uint32_t job_of(const struct run *run)
{
    const char *const text = run->config.values[KEY_JOB];
    struct error ignored;
    uint64_t job;
    return text && parse_unsigned(text, 0, UINT32_MAX, &job, &ignored) ? (uint32_t)job : 0;
}

static bool is_profile(const struct run *run, const char *name)
{
    return job_of(run) && strcmp(name, job_file_name(job_of(run)).text) == 0;
}

static void take_record(const struct folder_reading *reading, const struct job_record *record)
{
    reading->run->cpu_efficiency = record->summary.cpu_efficiency;
    reading->run->peak_memory = record->summary.peak_memory;
    reading->run->energy = record->summary.energy;
    /* These notes have no column, yet the figures would mislead without them, so pass them on. */
    for (size_t i = 0; i < record->notes.count; i++)
        if (record->notes.items[i].kind <= NOTE_MISSING ||
            record->notes.items[i].kind == NOTE_ENERGY)
            reading->request->on_note(reading->request->context, reading->path,
                                      record->notes.items[i].text);
}

static bool read_profile(struct folder_reading *reading, const char *name, struct error *error)
{
    const struct reading_options options = {thresholds_default(), .wants_one = true};
    struct accounting runs = {0};
    struct catalog_entry entry = {0};
    struct reading read = {0};
    struct deputy deputy = {0};
    const bool is_read =
        choose_regular_file(reading, name, error) &&
        job_find(&(struct job_search){.request.path = reading->path}, &entry, error) &&
        accounting_copy(&reading->request->sacct->known, job_of(reading->run), &runs, error) &&
        reading_add_part(&read, &entry, 0, &runs, &options, &deputy, error) &&
        (read.jobs.count > 0 || fail(error, "%s", reading_last_complaint(&read)));
    if (is_read)
        take_record(reading, &read.jobs.items->record);
    deputy_free(&deputy);
    reading_free(&read);
    catalog_entry_free(&entry);
    accounting_free(&runs);
    return is_read;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PERIOD) == 0;
}

/*
 * HPCG puts the date in its files' names, so the last report by name is the newest. If it is
 * faulty, no older one is used instead. Any text file may be a report, so an unreadable one is
 * reported only if no rating was found.
 */
static void read_hpcg(struct folder_reading *reading, struct dirent *const *entries, int count)
{
    struct error cause, worst;
    bool failed = false;
    for (int i = count - 1; i >= 0 && !reading->has_hpcg_report; i--) {
        const char *const name = entries[i]->d_name;
        if (!matches("*.yaml", name) && !matches("*.yml", name) && !matches("*.txt", name))
            continue;
        reading->has_hpcg_report = matches(HPCG_REPORT_TITLE "*", name);
        if (read_text_file(reading, name, parse_hpcg, &cause))
            continue;
        if (!failed || reading->has_hpcg_report)
            worst = cause;
        failed = true;
    }
    if (failed && isnan(reading->run->hpcg))
        warn(reading, &worst);
}

static bool read_results(struct folder_reading *reading, struct error *error)
{
    struct dirent **entries;
    const int count = scandir(reading->run->folder, &entries, NULL, versionsort);
    if (count < 0)
        return fail_errno(error, "cannot read %s", reading->run->folder);
    read_hpcg(reading, entries, count);
    for (int i = 0; i < count; i++) {
        const char *const name = entries[i]->d_name;
        struct error cause;
        if ((matches("osu_*.out", name) && !read_osu(reading, name, &cause)) ||
            (is_profile(reading->run, name) && !read_profile(reading, name, &cause)))
            warn(reading, &cause);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool run_read(const char *folder, const struct run_request *request, struct run *run,
              struct error *error)
{
    *run = (struct run){.folder = copy_text(folder, error)};
    run->start = run->node_count = run->wall_time = run->hpcg = NAN;
    run->cpu_efficiency = run->peak_memory = run->energy = NAN;
    struct folder_reading reading = {.request = request, .run = run};
    return run->folder && read_text_file(&reading, RUN_CONFIG_NAME, parse_config, error) &&
           read_results(&reading, error);
}

static void keep_quiet(void *context, const struct error *cause)
{
    (void)context;
    (void)cause;
}

uint32_t run_job_id(const char *folder, const struct run_request *request)
{
    struct error ignored;
    struct run run = {.folder = copy_text(folder, &ignored)};
    const struct run_request quiet = {.keys = request->keys, .on_unreadable = keep_quiet};
    struct folder_reading reading = {.request = &quiet, .run = &run};
    const uint32_t id =
        run.folder && read_text_file(&reading, RUN_CONFIG_NAME, parse_config, &ignored)
            ? job_of(&run)
            : 0;
    run_free(&run);
    return id;
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->osu.count; i++)
        free(run->osu.items[i].name);
    array_free(&run->osu);
    config_free(&run->config);
    free(run->folder);
}

double run_measure(const struct run *run, const char *name)
{
    const struct {
        const char *name;
        double value;
    } fixed[] = {{MEASURE_WALL_TIME, run->wall_time},
                 {MEASURE_HPCG, run->hpcg},
                 {MEASURE_CPU_EFFICIENCY, run->cpu_efficiency},
                 {MEASURE_PEAK_MEMORY, run->peak_memory},
                 {MEASURE_ENERGY, run->energy}};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (strcmp(fixed[i].name, name) == 0)
            return fixed[i].value;
    for (size_t i = 0; i < run->osu.count; i++)
        if (strcmp(run->osu.items[i].name, name) == 0)
            return run->osu.items[i].mean;
    return NAN;
}
