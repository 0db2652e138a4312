#include "h5tools/merge/metrics.h"

#include "h5tools/base/lines.h"
#include "h5tools/base/output.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define PREFIX "h5prof_merge_"
#define LAST_SUCCESS "last_success_timestamp_seconds"

void metrics_count_job(struct merge_metrics *metrics, const struct merge_result *result,
                       bool has_failed)
{
    if (has_failed || result->is_refused || (result->unreadable > 0 && !result->has_output))
        metrics->jobs_failed++;
    else if (result->merged > 0)
        metrics->jobs_merged++;
    metrics->files_unreadable += result->unreadable;
    metrics->saved_bytes += result->saved_bytes;
}

/* 0 if the file does not tell, so that an alert on the time since then goes off. */
static double read_last_success(const char *path)
{
    static const char name[] = PREFIX LAST_SUCCESS " ";
    struct line_reader lines = {.stream = output_is_file(path) ? fopen(path, "re") : NULL,
                                .name = path};
    if (!lines.stream)
        return 0;
    double seconds = 0;
    struct error ignored;
    for (const char *line; (line = line_reader_next(&lines, &ignored));)
        if (strncmp(line, name, strlen(name)) == 0)
            seconds = strtod(line + strlen(name), NULL);
    fclose(lines.stream);
    return isfinite(seconds) ? seconds : 0;
}

/* NaN if a folder cannot be listed, which the merge has reported already. */
static double count_waiting_files(struct folder_search search)
{
    struct node_step_files found;
    struct error ignored;
    search.on_unreadable = NULL;
    const double count =
        node_step_files_find(&search, &found, &ignored) ? (double)found.count : (double)NAN;
    node_step_files_free(&found);
    return count;
}

static void write_gauge(FILE *stream, const char *name, const char *help, double value)
{
    if (!isnan(value))
        fprintf(stream, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n" PREFIX "%s %.0f\n",
                name, help, name, name, value);
}

bool metrics_write(const struct merge_metrics *metrics, const struct folder_search *search,
                   bool succeeded, const char *path, struct error *error)
{
    const double waiting = count_waiting_files(*search), now = (double)time(NULL);
    const double last_success = succeeded ? now : read_last_success(path);
    struct output output;
    if (!output_open_text(&output, path, error))
        return false;
    write_gauge(output.stream, "last_run_timestamp_seconds", "When the last run ended.", now);
    write_gauge(output.stream, LAST_SUCCESS, "When a run last ended with status 0, or 0 for never.",
                last_success);
    write_gauge(output.stream, "jobs_merged", "Jobs of which the last run merged files.",
                (double)metrics->jobs_merged);
    write_gauge(output.stream, "jobs_failed", "Jobs that the last run could not merge.",
                (double)metrics->jobs_failed);
    write_gauge(output.stream, "files_unreadable", "Files that the last run named and left out.",
                (double)metrics->files_unreadable);
    write_gauge(output.stream, "files_waiting", "Files left in the profile folder.", waiting);
    write_gauge(output.stream, "saved_bytes",
                "Size of the merged files that the last run removed, less the archive's growth.",
                metrics->saved_bytes);
    return output_commit(&output, error);
}
