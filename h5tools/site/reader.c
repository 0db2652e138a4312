#include "h5tools/site/reader.h"

#include "h5tools/site/logs.h"

#include <string.h>

/* Tasks and replies as packets */

void stored_logs_free(stored_logs *logs)
{
    for (size_t i = 0; i < logs->count; i++) {
        free(logs->items[i].user);
        free(logs->items[i].path);
    }
    array_free(logs);
}

void scan_task_free(struct scan_task *task)
{
    catalog_entry_free(&task->entry);
    stored_logs_free(&task->logs);
    accounting_free(&task->accounting);
}

void scan_task_put(struct packet *packet, const struct scan_task *task)
{
    packet_put_number(packet, task->entry.id);
    packet_put_number(packet, task->entry.files.count);
    for (size_t i = 0; i < task->entry.files.count; i++) {
        const struct catalog_file *const file = &task->entry.files.items[i];
        packet_put_number(packet, file->role);
        packet_put_number(packet, file->is_named);
        packet_put_number(packet, file->is_user_by_folder);
        packet_put_text(packet, file->path);
        packet_put_text(packet, file->user);
        packet_put_text(packet, file->real_folder);
    }
    packet_put_number(packet, task->logs.count);
    for (size_t i = 0; i < task->logs.count; i++) {
        packet_put_bytes(packet, &task->logs.items[i].log, sizeof(struct darshan_log));
        packet_put_text(packet, task->logs.items[i].user);
        packet_put_text(packet, task->logs.items[i].path);
    }
    accounting_put(packet, &task->accounting, task->entry.id);
}

static bool take_copy(struct packet *packet, char **copy, struct error *error)
{
    const char *const text = packet_take_text(packet);
    if (packet->failed)
        return fail(error, "a message between the scan's processes arrived incomplete");
    return !text || (*copy = copy_text(text, error));
}

static bool take_task(struct packet *packet, struct scan_task *task, struct error *error)
{
    task->entry.id = (uint32_t)packet_take_number(packet);
    for (uint64_t left = packet_take_number(packet); left > 0; left--) {
        if (!array_push(&task->entry.files, (struct catalog_file){0}, error))
            return false;
        struct catalog_file *const file = &task->entry.files.items[task->entry.files.count - 1];
        file->role = (enum file_role)packet_take_number(packet);
        file->is_named = packet_take_number(packet);
        file->is_user_by_folder = packet_take_number(packet);
        if (!take_copy(packet, &file->path, error) || !take_copy(packet, &file->user, error) ||
            !take_copy(packet, &file->real_folder, error))
            return false;
    }
    for (uint64_t left = packet_take_number(packet); left > 0; left--) {
        if (!array_push(&task->logs, (struct stored_log){0}, error))
            return false;
        struct stored_log *const log = &task->logs.items[task->logs.count - 1];
        packet_take_copy(packet, &log->log, sizeof log->log);
        if (!take_copy(packet, &log->user, error) || !take_copy(packet, &log->path, error))
            return false;
    }
    return accounting_take(packet, &task->accounting, error);
}

static void put_reply(struct packet *packet, const struct scan_reply *reply)
{
    packet_put_text(packet, reply->complaints);
    packet_put_number(packet, reply->jobs.count);
    for (size_t i = 0; i < reply->jobs.count; i++) {
        packet_put_number(packet, reply->jobs.items[i].node_steps);
        packet_put_number(packet, reply->jobs.items[i].place);
        record_put(packet, &reply->jobs.items[i].record);
    }
}

bool scan_reply_take(struct packet *packet, struct scan_reply *reply, struct error *error)
{
    if (!take_copy(packet, &reply->complaints, error))
        return false;
    const size_t count = packet_take_number(packet);
    /* Replies wait in their thousands, and nearly all have one job. */
    if (!(reply->jobs.items = allocate(count, sizeof *reply->jobs.items, error)))
        return false;
    for (reply->jobs.capacity = count; reply->jobs.count < count;) {
        struct scanned_job *const job = &reply->jobs.items[reply->jobs.count++];
        job->node_steps = packet_take_number(packet);
        job->place = packet_take_number(packet);
        if (!record_take(packet, &job->record, error))
            return false;
    }
    return true;
}

void scan_reply_free(struct scan_reply *reply)
{
    for (size_t i = 0; i < reply->jobs.count; i++)
        record_free(&reply->jobs.items[i].record);
    array_free(&reply->jobs);
    free(reply->complaints);
    reply->complaints = NULL;
}

/* Reading */

char *place_path(const struct catalog_entry *entry, size_t place, bool as_given,
                 struct error *error)
{
    const struct catalog_file *const file = &entry->files.items[place], *first = file;
    while (!first->real_folder)
        first--;
    if (as_given)
        return file->role == FILE_ROLE_NODE_STEP ? folder_of(file->path, error)
                                                 : copy_text(file->path, error);
    if (file->role == FILE_ROLE_NODE_STEP)
        return copy_text(first->real_folder, error);
    return format_text(error, "%s/%s", first->real_folder + (strcmp(first->real_folder, "/") == 0),
                       basename(file->path));
}

struct reading {
    const struct reader_options *options;
    struct scan_task task;
    struct scan_reply reply;
};

static bool complain(struct scan_reply *reply, const char *line, struct error *error)
{
    char *const longer =
        format_text(error, "%s%s\n", reply->complaints ? reply->complaints : "", line);
    free(reply->complaints);
    return (reply->complaints = longer);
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

static bool add_profile(struct reading *reading, const struct catalog_job *found, struct job *job,
                        const struct usage *usage, struct error *error)
{
    const struct catalog_entry *const entry = &reading->task.entry;
    const char *const first = found->job_file ? found->job_file : found->unmerged.files->path;
    struct scanned_job scanned = {.node_steps = job_node_count(job)};
    while (strcmp(entry->files.items[scanned.place].path, first) != 0)
        scanned.place++;
    struct job_record *const record = &scanned.record;
    const bool added = record_from_usage(job, usage, found->is_hand_picked,
                                         &reading->options->thresholds, record, error) &&
                       note_earlier_run(found->earlier_run, record, error) &&
                       (record->user = copy_text(found->user, error)) &&
                       (record->path = place_path(entry, scanned.place, false, error)) &&
                       array_push(&reading->reply.jobs, scanned, error);
    if (!added)
        record_free(record);
    return added;
}

static bool measure(struct reading *reading, const struct catalog_job *found, struct job *job,
                    struct error *error)
{
    const struct usage_options options = {.accounting = &reading->task.accounting,
                                          .progress = reading->options->progress};
    struct usage usage = {0};
    bool measured = outline_read(job, &usage.outline, options.progress, error);
    /* Accounting can put a job's end later than its last sample. */
    const int64_t end = usage.outline.span.end;
    if (measured && !(end != 0 && (double)(end + LONGEST_PAUSE_SECONDS) < reading->options->since))
        measured = usage_measure(job, &options, &usage, error) &&
                   add_profile(reading, found, job, &usage, error);
    progress_clear(options.progress);
    usage_free(&usage);
    return measured;
}

/* A job that cannot be read is a complaint, and no failure. */
static bool read_profile(struct reading *reading, struct catalog_job found, struct error *error)
{
    struct error cause;
    struct job *job;
    bool is_read = catalog_job_open(&found, &job, &cause), noted = true;
    const bool is_quiet = reading->options->expects_running_steps;
    for (size_t i = 0; noted && !is_quiet && i < job_unread_count(job); i++)
        noted = !job_unread(job, i)->complaint ||
                complain(&reading->reply, job_unread(job, i)->complaint, error);
    const bool is_all_running = is_quiet && !is_read && !found.job_file &&
                                job_unread_count(job) > 0 && job_node_count(job) == 0;
    is_read = is_read && measure(reading, &found, job, &cause);
    job_close(job);
    if (is_read || is_all_running || !noted)
        return noted;
    /* The node-step files beside a damaged job file get their own turn. */
    const bool has_more = found.job_file && found.unmerged.count > 0;
    found.job_file = NULL;
    return complain(&reading->reply, cause.message, error) &&
           (!has_more || read_profile(reading, found, error));
}

bool scan_read(void *options, struct packet *task, struct pool_reply *reply, struct error *error)
{
    struct reading reading = {.options = options};
    catalog_jobs found = {0};
    bool read = take_task(task, &reading.task, error) &&
                catalog_entry_jobs(&reading.task.entry, &found, error);
    for (size_t i = 0; read && i < found.count; i++)
        read = read_profile(&reading, found.items[i], error);
    read = read && logs_fold(&reading.task, &reading.options->thresholds, &reading.reply, error);
    if (read)
        put_reply(&reply->packet, &reading.reply);
    catalog_jobs_free(&found);
    scan_task_free(&reading.task);
    scan_reply_free(&reading.reply);
    return read;
}
