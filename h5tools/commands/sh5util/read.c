/* sh5util's -E, -I and -L. */
#include "h5tools/base/output.h"
#include "h5tools/commands/extract/columns.h"
#include "h5tools/commands/extract/extract_all.h"
#include "h5tools/commands/item/item_paired.h"
#include "h5tools/commands/sh5util/sh5util.h"

#include <inttypes.h>
#include <unistd.h>

struct reading {
    const struct sh5util_request *request;
    struct profile *profile;
    uint32_t job;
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

static bool narrow(void *columns, const struct table *table, struct error *error)
{
    return columns_narrow(columns, table, error);
}

static bool list_items(const struct reading *reading, struct error *error)
{
    cli_say("Listing items from %s", profile_name(reading->profile));
    struct series_choice series = series_choose(reading->request->series);
    series.first_task_only = true;
    struct columns columns = {0};
    bool done = profile_visit(reading->profile, &series, narrow, &columns, error);
    if (done && columns.list.count == 0) {
        profile_explain_missing_series(reading->profile, &series, error);
        done = false;
    }
    done = done && print_names(&columns, error);
    columns_free(&columns);
    return done;
}

static void announce_extract(void *profile, const char *output)
{
    cli_say("Extracting job data from %s into %s", profile_name(profile), output);
}

static bool extract(const struct reading *reading, const char *output, struct error *error)
{
    const struct extract_options options = {.series = reading->request->series,
                                            .totals = !reading->request->time_series,
                                            .output = output,
                                            .warn = cli_say};
    if (!options.series)
        return extract_all_series(reading->profile, &options, announce_extract, reading->profile,
                                  error);
    announce_extract(reading->profile, output);
    return extract_series(reading->profile, &options, error);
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

static bool extract_item(const struct reading *reading, const char *output, struct error *error)
{
    const struct sh5util_request *const request = reading->request;
    cli_say("Extracting '%s' from '%s' data from %s into %s", request->item, request->series,
            profile_name(reading->profile), output);
    paired_peaks peaks = {0};
    const bool done = item_export_paired(reading->profile, request->series, request->item, output,
                                         &peaks, error) &&
                      print_peaks(&peaks, request->item, error);
    array_free(&peaks);
    return done;
}

static char *name_output(const struct reading *reading, struct error *error)
{
    const struct sh5util_request *const request = reading->request;
    if (request->output)
        return copy_text(request->output, error);
    if (request->mode == SH5UTIL_EXTRACT)
        return format_text(error, "./extract_%" PRIu32 ".csv", reading->job);
    return format_text(error, "./%s_%s_%" PRIu32 ".csv", request->series, request->item,
                       reading->job);
}

static bool write_csv(const struct reading *reading, struct error *error)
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
    /* A job file is read alone, as Slurm does. Without one, the node-step files stand in. */
    const struct sh5util_job_path usual = sh5util_job_path(job);
    const char *const merged = access(usual.text, F_OK) == 0 ? usual.text : NULL;
    const struct profile_request source = {.path = request->input ? request->input : merged,
                                           .job = job,
                                           .folder = request->folder,
                                           .user = request->user,
                                           .nodes = request->nodes,
                                           .jobs = request->jobs.count ? &request->jobs : NULL,
                                           .on_unreadable = cli_say_left_out};
    struct reading reading = {.request = request};
    if (!profile_open(&source, &reading.profile, error))
        return false;
    reading.job = job ? job : profile_job(reading.profile);
    const bool done =
        request->mode == SH5UTIL_LIST ? list_items(&reading, error) : write_csv(&reading, error);
    profile_close(reading.profile);
    return done;
}
