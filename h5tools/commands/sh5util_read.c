/* sh5util's -E, -I and -L. */
#include "h5tools/base/output.h"
#include "h5tools/commands/input.h"
#include "h5tools/commands/sh5util.h"
#include "h5tools/job/finder.h"
#include "h5tools/output/extract/columns.h"
#include "h5tools/output/extract/extract.h"
#include "h5tools/output/item_paired.h"

#include <inttypes.h>
#include <unistd.h>

struct sh5util_reading {
    const struct sh5util_request *request;
    struct job *job;
    uint32_t id;
};

static bool print_names(const struct columns *columns, struct error *error)
{
    struct output screen;
    if (!output_open_text(&screen, NULL, error))
        return false;
    for (size_t i = 0; i < columns->list.count; i++) {
        output_write_name(&screen, columns->list.items[i].name);
        fputc('\n', screen.stream);
    }
    return output_commit(&screen, error);
}

static bool list_items(const struct sh5util_reading *reading, struct error *error)
{
    cli_say("Listing items from %s", job_name(reading->job));
    struct series_choice series = series_choose(reading->request->series);
    series.first_task_only = true;
    struct columns columns = {0};
    struct table *const table = table_create(reading->job, error);
    if (!table)
        return false;
    enum read_status status;
    table_select(table, NULL, &series);
    while ((status = table_next(table, error)) == READ_OK && columns_narrow(&columns, table, error))
        continue;
    table_destroy(table);
    bool done = status == READ_END;
    if (done && columns.list.count == 0) {
        job_explain_missing_series(reading->job, &series, error);
        done = false;
    }
    done = done && print_names(&columns, error);
    columns_free(&columns);
    return done;
}

static void announce_extract(void *job, const char *output)
{
    cli_say("Extracting job data from %s into %s", job_name(job), output);
}

static bool extract(const struct sh5util_reading *reading, const char *output, struct error *error)
{
    const struct extract_options options = {.series = reading->request->series,
                                            .totals = !reading->request->time_series,
                                            .output = output,
                                            .warn = cli_say};
    if (!options.series)
        return extract_all_series(reading->job, &options, announce_extract, reading->job, error);
    announce_extract(reading->job, output);
    return extract_series(reading->job, &options, error);
}

static bool print_peaks(const paired_peaks *peaks, const char *item, struct error *error)
{
    struct output screen;
    if (!output_open_text(&screen, NULL, error))
        return false;
    for (size_t i = 0; i < peaks->count; i++) {
        const struct paired_peak *const peak = &peaks->items[i];
        fputs("    Step ", screen.stream);
        output_write_name(&screen, peak->step);
        fprintf(screen.stream, " Maximum accumulated %s Value (", item);
        if (peak->sum.is_whole)
            fprintf(screen.stream, "%" PRIu64, peak->sum.whole);
        else
            fprintf(screen.stream, "%f", peak->sum.real);
        fprintf(screen.stream, ") occurred at Time=%" PRIu64 ", Ave Node %f\n", peak->elapsed_time,
                peak->mean);
    }
    return output_commit(&screen, error);
}

static bool extract_item(const struct sh5util_reading *reading, const char *output,
                         struct error *error)
{
    const struct sh5util_request *const request = reading->request;
    cli_say("Extracting '%s' from '%s' data from %s into %s", request->item, request->series,
            job_name(reading->job), output);
    paired_peaks peaks = {0};
    const bool done =
        item_export_paired(reading->job, request->series, request->item, output, &peaks, error) &&
        print_peaks(&peaks, request->item, error);
    array_free(&peaks);
    return done;
}

static char *name_output(const struct sh5util_reading *reading, struct error *error)
{
    const struct sh5util_request *const request = reading->request;
    if (request->output)
        return copy_text(request->output, error);
    if (request->mode == SH5UTIL_EXTRACT)
        return format_text(error, "./extract_%" PRIu32 ".csv", reading->id);
    return format_text(error, "./%s_%s_%" PRIu32 ".csv", request->series, request->item,
                       reading->id);
}

static bool write_csv(const struct sh5util_reading *reading, struct error *error)
{
    char *const output = name_output(reading, error);
    const bool done = output && (reading->request->mode == SH5UTIL_EXTRACT
                                     ? extract
                                     : extract_item)(reading, output, error);
    free(output);
    return done;
}

bool sh5util_read(const struct sh5util_request *request, uint32_t job, struct error *error)
{
    /* Like Slurm's sh5util, read only the job file. If there is none, read the node-step files. */
    const struct sh5util_job_path usual = sh5util_job_path(job);
    const char *const merged = access(usual.text, F_OK) == 0 ? usual.text : NULL;
    const char *const path = request->input ? request->input : merged;
    const struct job_search source = {{path, job, .is_by_id = !path, .nodes = request->nodes,
                                       .jobs = request->jobs.count ? &request->jobs : NULL},
                                      request->folder,
                                      request->user,
                                      .prefers_slurms = true};
    struct sh5util_reading reading = {.request = request};
    const bool opened = job_find_and_open(&source, &reading.job, error);
    input_name_unread(reading.job);
    reading.id = job || !opened ? job : job_id(reading.job);
    const bool done =
        opened && (request->mode == SH5UTIL_LIST ? list_items : write_csv)(&reading, error);
    job_close(reading.job);
    return done;
}
