#include "h5tools/analysis/reading.h"

#include <string.h>

/* Far more than one user's files of one job id should ever cause. */
#define MOST_COMPLAINTS 100000U

bool reading_complain(struct reading *reading, const struct error *cause, struct error *error)
{
    reading->may_pass |= cause->kind != ERROR_DAMAGED && cause->kind != ERROR_PAST_LIMIT;
    if (reading->complaints.count >= MOST_COMPLAINTS)
        return true;
    char *const line = copy_text(cause->message, error);
    if (line && array_push(&reading->complaints, line, error))
        return true;
    free(line);
    return false;
}

const char *reading_last_complaint(const struct reading *reading)
{
    const size_t count = reading->complaints.count;
    return count > 0 ? reading->complaints.items[count - 1]
                     : "a worker process sent a damaged reply";
}

void reading_free(struct reading *reading)
{
    for (size_t i = 0; i < reading->jobs.count; i++)
        record_free(&reading->jobs.items[i].record);
    for (size_t i = 0; i < reading->complaints.count; i++)
        free(reading->complaints.items[i]);
    array_free(&reading->jobs);
    array_free(&reading->complaints);
    *reading = (struct reading){0};
}

void reading_put(struct packet *packet, const struct reading *reading)
{
    packet_put_number(packet, reading->lost_jobs);
    packet_put_number(packet, reading->may_pass);
    for (size_t i = 0; i < reading->complaints.count; i++)
        packet_put_text(packet, reading->complaints.items[i]);
    packet_put_text(packet, NULL);
    for (const struct read_job *job = reading->jobs.items;
         job && job < reading->jobs.items + reading->jobs.count; job++) {
        packet_put_number(packet, true);
        packet_put_number(packet, job->node_steps);
        packet_put_number(packet, job->place);
        packet_put_number(packet, job->owner);
        packet_put_number(packet, job->has_live_journal);
        record_put(packet, &job->record);
    }
    packet_put_number(packet, false);
}

/*
 * Thousands of readings can be in memory at once, and nearly all have one job, so allocate room for
 * just one at first.
 */
static struct read_job *add_job(struct reading *reading, struct error *error)
{
    if (!reading->jobs.items &&
        (reading->jobs.items = allocate(1, sizeof *reading->jobs.items, error)))
        reading->jobs.capacity = 1;
    return array_push(&reading->jobs, (struct read_job){0}, error)
               ? &reading->jobs.items[reading->jobs.count - 1]
               : NULL;
}

static void drop_jobs_from(struct reading *reading, size_t first)
{
    while (reading->jobs.count > first)
        record_free(&reading->jobs.items[--reading->jobs.count].record);
}

bool reading_take(struct packet *packet, struct reading *reading, struct error *error)
{
    reading->lost_jobs += (uint32_t)packet_take_number(packet);
    reading->may_pass |= packet_take_number(packet) != 0;
    for (const char *line; (line = packet_take_text(packet));) {
        struct error cause;
        error_set(&cause, "%s", line);
        if (!reading_complain(reading, &cause, error))
            return false;
    }
    while (packet_take_number(packet)) {
        struct read_job *const job = add_job(reading, error);
        if (!job)
            return false;
        job->node_steps = (uint32_t)packet_take_number(packet);
        job->place = packet_take_number(packet);
        job->owner = (uid_t)packet_take_number(packet);
        job->has_live_journal = packet_take_number(packet);
        if (!record_take(packet, &job->record, error))
            return false;
    }
    return !packet->failed || fail(error, "a worker process sent a damaged reply");
}

/* The side that reads the files */

struct assignment {
    const struct reading_options *options;
    struct catalog_entry part;
    struct accounting accounting;
    struct reading reading;
};

static bool name_unread(struct assignment *assignment, const struct job *job, struct error *error)
{
    for (size_t i = 0; i < job_unread_count(job); i++) {
        const struct unread_node *const node = job_unread(job, i);
        struct error cause;
        if (!node->complaint)
            continue;
        error_set_as(node->kind, &cause, "%s", node->complaint);
        if (assignment->options->expects_running_steps)
            assignment->reading.may_pass |= node->kind != ERROR_DAMAGED;
        else if (!reading_complain(&assignment->reading, &cause, error))
            return false;
    }
    return true;
}

static bool judge(struct assignment *assignment, const struct catalog_job *found, struct job *job,
                  struct error *cause)
{
    const struct reading_options *const options = assignment->options;
    const struct record_options how = {
        &options->thresholds, .since = options->since,
        .usage = {.accounting = &assignment->accounting, .progress = options->progress}};
    struct read_job *const read = add_job(&assignment->reading, cause);
    if (!read)
        return false;
    read->node_steps = job_node_count(job);
    read->place = (size_t)(found->place - assignment->part.places.items);
    read->has_live_journal = job_is_running(job);
    struct usage usage = {0};
    const enum read_status status = record_make(found, job, &how, &usage, &read->record, cause);
    usage_free(&usage);
    progress_clear(options->progress);
    if (status != READ_OK)
        drop_jobs_from(&assignment->reading, assignment->reading.jobs.count - 1);
    return status != READ_FAILED;
}

static bool read_job(struct assignment *assignment, struct catalog_job found, struct error *error)
{
    const struct reading_options *const options = assignment->options;
    struct error cause;
    struct job *job;
    bool is_read = catalog_job_open(&found, &options->selection, &job, &cause);
    const bool is_all_unread =
        !is_read && !found.job_file && job_unread_count(job) > 0 && job_node_count(job) == 0;
    const size_t earlier_complaints = assignment->reading.complaints.count;
    const bool noted = name_unread(assignment, job, error);
    is_read = noted && is_read && judge(assignment, &found, job, &cause);
    job_close(job);
    if (is_read || (is_all_unread && options->expects_running_steps) || !noted)
        return noted;
    assignment->reading.lost_jobs++;
    /* There has just been a complaint about each of its files, so the job needs none of its own. */
    if (is_all_unread && !options->wants_one &&
        assignment->reading.complaints.count > earlier_complaints)
        return true;
    /* If the job file is damaged, try the node-step files beside it on their own. */
    const bool has_more = found.job_file && found.unmerged.count > 0 && !options->wants_one;
    found.job_file = NULL;
    found.place = found.unmerged_place;
    return reading_complain(&assignment->reading, &cause, error) &&
           (!has_more || read_job(assignment, found, error));
}

static bool read_part(const void *options, struct packet *errand, struct packet *reply,
                      struct error *error)
{
    struct assignment assignment = {.options = options};
    catalog_jobs found = {0};
    bool read = entry_take(errand, &assignment.part, error) &&
                accounting_take(errand, &assignment.accounting, error) &&
                part_jobs(&assignment.part, &found, error);
    for (size_t i = assignment.options->wants_one && read ? found.count - 1 : 0;
         read && i < found.count; i++)
        read = read_job(&assignment, found.items[i], error);
    reading_put(reply, &assignment.reading);
    catalog_jobs_free(&found);
    reading_free(&assignment.reading);
    accounting_free(&assignment.accounting);
    catalog_entry_free(&assignment.part);
    return read;
}

/* The side that asks */

/* A deputy is trusted for the figures of its own user's jobs, and for nothing else. */
static bool vouch_for(struct read_job *job, const struct catalog_entry *part, size_t first_place,
                      struct error *error)
{
    if (job->place >= part->places.count || job->node_steps == 0)
        return fail(error, "a worker process sent a damaged reply");
    const struct place *const place = &part->places.items[job->place];
    job->place += first_place;
    job->owner = part_custody(part)->owner;
    return record_name(&job->record, part_custody(part), job->record.facts.user, place, error);
}

bool reading_add_part(struct reading *reading, const struct catalog_entry *part, size_t first_place,
                      const struct accounting *accounting, const struct reading_options *options,
                      struct deputy *deputy, struct error *error)
{
    struct packet errand = {0}, reply = {0};
    struct mandate mandate = {0};
    struct error cause;
    entry_put(&errand, part);
    accounting_put_all(&errand, accounting);
    const size_t first = reading->jobs.count;
    const enum deputy_outcome outcome =
        entry_add_to_mandate(part, &mandate, &cause)
            ? deputy_run(deputy, &mandate, read_part, options, &errand, &reply, &cause)
            : DEPUTY_FAILED;
    bool is_read = outcome == DEPUTY_DONE && reading_take(&reply, reading, &cause);
    for (size_t i = first; is_read && i < reading->jobs.count; i++)
        is_read = vouch_for(&reading->jobs.items[i], part, first_place, &cause);
    mandate_free(&mandate);
    packet_free(&errand);
    packet_free(&reply);
    if (is_read)
        return true;
    drop_jobs_from(reading, first);
    reading->lost_jobs++;
    if (outcome != DEPUTY_REFUSED)
        part_add_context(part, &cause);
    return reading_complain(reading, &cause, error);
}
