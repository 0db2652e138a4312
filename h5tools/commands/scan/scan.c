#include "h5tools/commands/scan/scan.h"

#include "h5tools/job/catalog.h"
#include "h5tools/job/owner.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

struct scanner {
    const struct scan_request *request;
    struct scan *scan;
    const struct catalog_file *log_file; /* While it is being read. */
    struct progress *progress;           /* Within a job, if it is the only one. */
};

void scanned_job_free(struct scanned_job *job)
{
    record_free(&job->record);
    *job = (struct scanned_job){0};
}

/* Takes over what the job owns. Its user or path is NULL after a failure. */
static bool add_job(struct scan *scan, struct scanned_job *job, struct error *error)
{
    if (job->record.user && job->record.path && array_push(&scan->jobs, *job, error))
        return true;
    scanned_job_free(job);
    return false;
}

static bool wants_job(const struct scan_request *request, uint32_t job)
{
    return !request->jobs || job_selection_contains(request->jobs, job, NULL);
}

static bool wants_user(const struct scan_request *request, const char *user)
{
    return !request->user || strcmp(request->user, user) == 0;
}

static bool add_log(void *context, const struct darshan_log *log, struct error *error)
{
    const struct scanner *const scanner = context;
    if (!wants_job(scanner->request, log->job))
        return true;
    struct scanned_job job = {
        .record.id = log->job,
        .record.user = log->uid < 0 ? copy_text(scanner->log_file->user, error)
                                    : user_name((uid_t)log->uid, error),
        .record.path = copy_text(scanner->log_file->path, error),
        .origin = ORIGIN_DARSHAN,
        .log = *log,
    };
    if (!job.record.user || wants_user(scanner->request, job.record.user))
        return add_job(scanner->scan, &job, error);
    scanned_job_free(&job);
    return true;
}

static bool scan_darshan(struct scanner *scanner, struct error *error)
{
    const char *const path = scanner->log_file->path;
    FILE *const stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!stream)
        return fail_errno(error, "%s", path);
    struct scan *const scan = scanner->scan;
    const size_t before = scan->jobs.count;
    const bool read =
        darshan_read(stream, stream == stdin ? "standard input" : path, add_log, scanner, error);
    if (stream != stdin)
        fclose(stream);
    while (!read && scan->jobs.count > before)
        scanned_job_free(&scan->jobs.items[--scan->jobs.count]);
    return read;
}

/* A file that is no profile may be Darshan's. Any other is passed over, unless it was named. */
static bool scan_other(struct scanner *scanner, const struct catalog_file *file,
                       struct error *error)
{
    const char *const path = file->path;
    scanner->log_file = file;
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return scan_darshan(scanner, error);
    char start[4096];
    FILE *const stream = fopen(path, "re");
    if (!stream)
        return fail_errno(error, "%s", path);
    const size_t size = fread(start, 1, sizeof start, stream);
    const bool was_read = !ferror(stream) || fail_errno(error, "%s", path);
    fclose(stream);
    if (!was_read)
        return false;
    if (darshan_text_recognize(start, size))
        return scan_darshan(scanner, error);
    if (darshan_binary_recognize(start, size))
        return fail(error, "%s: a binary Darshan log, which '" DARSHAN_COMMAND "' turns to text",
                    path);
    return !file->is_named ||
           fail(error, "%s: neither a profile nor the text of darshan-parser", path);
}

static bool note_earlier_run(const char *backup, struct job_record *record, struct error *error)
{
    return !backup ||
           notes_add(&record->notes, NOTE_REQUEUED,
                     format_text(
                         error, "The figures are of the job's latest run. %s holds an earlier one.",
                         backup),
                     error);
}

static bool add_profile(const struct scanner *scanner, const struct catalog_job *found,
                        struct job *job, const struct usage *usage, struct error *error)
{
    struct scanned_job scanned = {.origin = ORIGIN_PROFILE};
    if (record_from_usage(job, usage, found->is_hand_picked, &scanner->request->thresholds,
                          &scanned.record, error) &&
        note_earlier_run(found->earlier_run, &scanned.record, error)) {
        scanned.record.user = copy_text(found->user, error);
        scanned.record.path = catalog_job_path(found, error);
    }
    return add_job(scanner->scan, &scanned, error);
}

static bool scan_open_profile(const struct scanner *scanner, const struct catalog_job *found,
                              struct job *job, struct error *error)
{
    if (!wants_job(scanner->request, job_id(job)))
        return true;
    const struct usage_options options = {.progress = scanner->progress};
    struct usage usage = {0};
    const bool scanned = outline_read(job, &usage.outline, scanner->progress, error) &&
                         ((double)usage.outline.span.end < scanner->request->since ||
                          (usage_measure(job, &options, &usage, error) &&
                           add_profile(scanner, found, job, &usage, error)));
    usage_free(&usage);
    return scanned;
}

static void scan_profile(const struct scanner *scanner, struct catalog_job found)
{
    const struct scan_request *const request = scanner->request;
    struct error cause;
    struct job *job;
    bool scanned = catalog_job_open(&found, &job, &cause);
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (job_unread(job, i)->complaint) {
            struct error complaint;
            error_set(&complaint, "%s", job_unread(job, i)->complaint);
            request->on_unreadable(request->context, &complaint);
        }
    scanned = scanned && scan_open_profile(scanner, &found, job, &cause);
    job_close(job);
    if (!scanned)
        request->on_unreadable(request->context, &cause);
    /* The node-step files beside a damaged job file get their own turn. */
    if (!scanned && found.job_file && found.unmerged.count > 0) {
        found.job_file = NULL;
        scan_profile(scanner, found);
    }
}

static bool scan_entry(struct scanner *scanner, const struct catalog_entry *entry,
                       struct error *error)
{
    const struct scan_request *const request = scanner->request;
    struct error cause;
    if (entry->files.items->role == FILE_ROLE_OTHER &&
        !scan_other(scanner, entry->files.items, &cause))
        request->on_unreadable(request->context, &cause);
    catalog_jobs jobs;
    const bool listed = catalog_entry_jobs(entry, &jobs, error);
    for (size_t i = 0; listed && i < jobs.count; i++)
        if (wants_user(request, jobs.items[i].user))
            scan_profile(scanner, jobs.items[i]);
    catalog_jobs_free(&jobs);
    return listed;
}

static bool scan_catalog(struct catalog *catalog, struct scanner *scanner, struct error *error)
{
    const size_t count = catalog_entry_count(catalog);
    scanner->progress = count == 1 ? scanner->request->progress : NULL;
    bool scanned = true;
    for (size_t i = 0; scanned && i < count; i++) {
        struct catalog_entry entry;
        scanned = catalog_entry(catalog, i, &entry, error) && scan_entry(scanner, &entry, error);
        catalog_entry_free(&entry);
        progress_update(scanner->request->progress, i + 1, count);
    }
    return scanned;
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct scanned_job *const a = left, *const b = right;
    const double stake_a = findings_cpu_seconds_at_stake(&a->record.findings);
    const double stake_b = findings_cpu_seconds_at_stake(&b->record.findings);
    if (stake_a != stake_b)
        return stake_a > stake_b ? -1 : 1;
    if (a->record.findings.count != b->record.findings.count)
        return a->record.findings.count > b->record.findings.count ? -1 : 1;
    if (a->record.id != b->record.id)
        return a->record.id < b->record.id ? -1 : 1;
    return strcmp(a->record.path, b->record.path);
}

bool scan_run(const struct scan_request *request, struct scan *scan, struct error *error)
{
    *scan = (struct scan){0};
    const struct catalog_request wanted = {.paths = request->paths,
                                           .jobs = request->jobs,
                                           .user = request->user,
                                           .on_unreadable = request->on_unreadable,
                                           .context = request->context};
    struct catalog *const catalog = catalog_open(&wanted, error);
    const bool scanned =
        catalog &&
        scan_catalog(catalog, &(struct scanner){.request = request, .scan = scan}, error);
    catalog_close(catalog);
    if (!scanned || !scan->jobs.items)
        return scanned;
    if (!scan_combine(scan, request, error))
        return false;
    qsort(scan->jobs.items, scan->jobs.count, sizeof *scan->jobs.items, compare_worst_first);
    return true;
}

void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->jobs.count; i++)
        scanned_job_free(&scan->jobs.items[i]);
    array_free(&scan->jobs);
}
