#include "h5tools/commands/scan/scan.h"

#include "h5tools/commands/scan/survey.h"
#include "h5tools/job/layout.h"

#include <math.h>
#include <string.h>

struct scanner {
    const struct scan_request *request;
    struct scan *scan;
    const struct find *find;   /* The first file of what is being read. */
    struct progress *progress; /* Within that, if it is the only job. */
};

void scanned_job_free(struct scanned_job *job)
{
    free(job->user);
    free(job->path);
    record_free(&job->record);
    *job = (struct scanned_job){0};
}

/* Takes over what the job owns. Its user or path is NULL after a failure. */
static bool add_job(struct scan *scan, struct scanned_job *job, struct error *error)
{
    if (job->user && job->path && array_push(&scan->jobs, *job, error))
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
        .user = log->uid < 0 ? copy_text(scanner->find->user, error)
                             : user_name((uid_t)log->uid, error),
        .path = copy_text(scanner->find->path, error),
        .origin = ORIGIN_DARSHAN,
        .log = *log,
    };
    if (!job.user || wants_user(scanner->request, job.user))
        return add_job(scanner->scan, &job, error);
    scanned_job_free(&job);
    return true;
}

static bool scan_darshan(struct scanner *scanner, struct error *error)
{
    const char *const path = scanner->find->path;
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

static char *copy_folder_of(const char *path, struct error *error)
{
    const int length = (int)(basename(path) - path);
    return length == 0 ? copy_text(".", error)
                       : format_text(error, "%.*s", length > 1 ? length - 1 : length, path);
}

static bool add_profile(const struct scanner *scanner, struct job *job, const struct usage *usage,
                        struct error *error)
{
    const struct find *const find = scanner->find;
    const bool is_merged = find->kind != FIND_NODE_STEP;
    struct scanned_job scanned = {
        .origin = !is_merged                   ? ORIGIN_NODE_STEPS
                  : is_backup_name(find->path) ? ORIGIN_BACKUP
                                               : ORIGIN_JOB_FILE,
        .id_in_name = find->job ? find->job : job_id(job),
        .node_steps = job_node_count(job),
    };
    if (record_from_usage(job, usage, !is_merged && find->is_named, &scanner->request->thresholds,
                          &scanned.record, error)) {
        scanned.user = copy_text(find->user, error);
        scanned.path = is_merged ? copy_text(find->path, error) : copy_folder_of(find->path, error);
    }
    return add_job(scanner->scan, &scanned, error);
}

static bool scan_open_profile(const struct scanner *scanner, struct job *job, struct error *error)
{
    if (!wants_job(scanner->request, job_id(job)))
        return true;
    const struct usage_options options = {.progress = scanner->progress};
    struct usage usage = {0};
    const bool scanned =
        outline_read(job, &usage.outline, scanner->progress, error) &&
        ((double)usage.outline.span.end < scanner->request->since ||
         (usage_measure(job, &options, &usage, error) && add_profile(scanner, job, &usage, error)));
    usage_free(&usage);
    return scanned;
}

static bool describe_node_step(const struct find *find, struct node_step_file *file,
                               struct error *error)
{
    struct node_step_name name = {0};
    node_step_name_parse(find->path, &name);
    /* As in the reader's own lists, the path's allocation holds the node too. */
    char *const path =
        format_text(error, "%s%c%.*s", find->path, '\0', (int)name.node_length, name.node);
    if (path)
        *file = (struct node_step_file){path, "", path + strlen(path) + 1, name.job, name.step};
    return path;
}

/* Users keep other HDF5 files beside their profiles. A damaged one may be a profile. */
static bool is_other_hdf5(const char *path)
{
    struct error ignored;
    hid_t file;
    enum file_kind kind;
    if (!profile_file_open(path, &file, &ignored))
        return false;
    const bool is_other = file_identify(file, &kind, &ignored) && kind == FILE_KIND_OTHER;
    H5Fclose(file);
    return is_other;
}

static bool scan_profile(const struct scanner *scanner, size_t count, struct error *error)
{
    const struct find *const first = scanner->find, *const end = first + count;
    if (!wants_user(scanner->request, first->user) ||
        (first->job && !wants_job(scanner->request, first->job)) ||
        (first->kind == FIND_HDF5 && !first->is_named && is_other_hdf5(first->path)))
        return true;
    const bool is_merged = first->kind != FIND_NODE_STEP;
    struct node_step_files unmerged = {.files = allocate(count, sizeof *unmerged.files, error)};
    bool scanned = unmerged.files != NULL;
    for (const struct find *find = first + is_merged; scanned && find < end; find++)
        scanned = describe_node_step(find, &unmerged.files[unmerged.count++], error);
    const struct job_request request = {
        .path = is_merged ? first->path : NULL,
        .files = unmerged.files,
        .file_count = unmerged.count,
    };
    struct job *job = NULL;
    scanned = scanned && job_open(&request, &job, error);
    for (size_t i = 0; i < job_unread_count(job); i++)
        if (job_unread(job, i)->complaint) {
            struct error cause;
            error_set(&cause, "%s", job_unread(job, i)->complaint);
            scanner->request->on_unreadable(scanner->request->context, &cause);
        }
    scanned = scanned && scan_open_profile(scanner, job, error);
    job_close(job);
    node_step_files_free(&unmerged);
    return scanned;
}

static void scan_finds(const struct survey *survey, struct scanner *scanner)
{
    const struct scan_request *const request = scanner->request;
    for (size_t next = 0; next < survey->finds.count;) {
        const struct find *const find = scanner->find = &survey->finds.items[next];
        size_t count = survey_count_job(survey, next);
        scanner->progress = count == survey->finds.count ? request->progress : NULL;
        struct error cause;
        if (!(find->kind == FIND_DARSHAN ? scan_darshan(scanner, &cause)
                                         : scan_profile(scanner, count, &cause))) {
            request->on_unreadable(request->context, &cause);
            /* The node-step files beside a damaged job file get their own turn. */
            if (find->kind == FIND_JOB_FILE)
                count = 1;
        }
        next += count;
        progress_update(request->progress, next, survey->finds.count);
    }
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
    return strcmp(a->path, b->path);
}

bool scan_run(const struct scan_request *request, struct scan *scan, struct error *error)
{
    *scan = (struct scan){0};
    struct survey survey;
    const bool surveyed =
        survey_paths(request->paths, request->on_unreadable, request->context, &survey, error);
    if (surveyed)
        scan_finds(&survey, &(struct scanner){.request = request, .scan = scan});
    survey_free(&survey);
    if (!surveyed || !scan->jobs.items)
        return surveyed;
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
