/*
 * Darshan writes a log for each program that a job runs. They are added up, and join the job's
 * profile. Ids come round again, so time decides too.
 */
#include "h5tools/commands/scan/scan.h"

#include "h5tools/job/catalog.h"

#include <math.h>
#include <string.h>

static double start_of(const struct scanned_job *job)
{
    if (job->origin == ORIGIN_DARSHAN)
        return job->log.start;
    return isnan(job->record.summary.start) ? 0 : job->record.summary.start;
}

static double end_of(const struct scanned_job *job)
{
    if (job->origin == ORIGIN_DARSHAN)
        return job->log.end;
    return isnan(job->record.summary.start)
               ? 0
               : job->record.summary.start + job->record.summary.duration;
}

static int compare_ids_then_times(const void *left, const void *right)
{
    const struct scanned_job *const a = left, *const b = right;
    if (a->record.id != b->record.id)
        return a->record.id < b->record.id ? -1 : 1;
    if (start_of(a) != start_of(b))
        return start_of(a) < start_of(b) ? -1 : 1;
    if (end_of(a) != end_of(b))
        return end_of(a) < end_of(b) ? -1 : 1;
    if (a->log.io.bytes != b->log.io.bytes)
        return a->log.io.bytes < b->log.io.bytes ? -1 : 1;
    return strcmp(a->record.path, b->record.path);
}

/* A record that has been freed has no path. */
static void close_gaps(struct scan *scan)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->jobs.count; i++)
        if (scan->jobs.items[i].record.path)
            scan->jobs.items[kept++] = scan->jobs.items[i];
    scan->jobs.count = kept;
}

static bool is_same_log(const struct darshan_log *a, const struct darshan_log *b)
{
    return a->start == b->start && a->end == b->end && a->processes == b->processes &&
           a->io.bytes == b->io.bytes && a->io.seconds == b->io.seconds &&
           a->io.files == b->io.files;
}

/* Darshan sees files alone, where Slurm counts pipes and terminals too, so its bytes prevail. */
static void take_darshan_figures(struct scanned_job *job, const struct darshan_job *runs,
                                 double start, double end)
{
    struct job_summary *const summary = &job->record.summary;
    if (job->origin == ORIGIN_DARSHAN) {
        *summary = job_summary_unknown();
        summary->start = start;
        summary->duration = summary->elapsed = end - start;
        summary->tasks = (size_t)runs->processes;
        summary->cpu_seconds_held = runs->process_seconds;
    }
    job->record.summary.read_bytes = runs->io.read_bytes;
    job->record.summary.write_bytes = runs->io.write_bytes;
    job->record.total_bytes = runs->io.bytes;
    job->has_incomplete_log = runs->io.is_incomplete;
    job->record.io_fraction = darshan_io_fraction(runs);
}

/* Folds the logs among one job's records into its profile, or else into the first of them. */
static bool fold_logs(struct scanned_job *first, const struct scanned_job *end,
                      const struct scan_request *request, struct error *error)
{
    struct scanned_job *host = first;
    struct darshan_job runs = {0};
    const struct darshan_log *previous = NULL;
    double last_end = 0;
    for (struct scanned_job *job = first; job < end; job++) {
        last_end = fmax(last_end, end_of(job));
        if (job->origin != ORIGIN_DARSHAN) {
            host = host->origin == ORIGIN_DARSHAN ? job : host;
        } else if (!previous || !is_same_log(previous, &job->log)) {
            darshan_job_add(&runs, &job->log);
            previous = &job->log;
        }
    }
    if (!previous)
        return true;
    const bool is_recent = last_end >= request->since;
    take_darshan_figures(host, &runs, start_of(first), last_end);
    for (struct scanned_job *job = first; job < end; job++)
        if (job->origin == ORIGIN_DARSHAN && (job != host || !is_recent))
            scanned_job_free(job);
    return !is_recent || judge_darshan(&runs, &request->thresholds, &host->record.findings, error);
}

static size_t count_records_of_job(const struct scanned_job *first, size_t most)
{
    double end = end_of(first);
    size_t count = 1;
    for (; count < most && first->record.id != 0 && first[count].record.id == first->record.id;
         count++) {
        if (start_of(&first[count]) > end + (double)LONGEST_PAUSE_SECONDS)
            break;
        end = fmax(end, end_of(&first[count]));
    }
    return count;
}

bool scan_combine(struct scan *scan, const struct scan_request *request, struct error *error)
{
    struct scanned_job *const jobs = scan->jobs.items;
    qsort(jobs, scan->jobs.count, sizeof *jobs, compare_ids_then_times);
    for (size_t first = 0, count; first < scan->jobs.count; first += count) {
        count = count_records_of_job(jobs + first, scan->jobs.count - first);
        if (!fold_logs(jobs + first, jobs + first + count, request, error))
            return false;
    }
    close_gaps(scan);
    return true;
}
