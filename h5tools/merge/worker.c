/*
 * What a worker does with a task about one node: it opens the input or the job file, has the node
 * read, and compares an input with the version that the old job file holds.
 */
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/compare.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/conventions.h"
#include "h5tools/job/files.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/walk.h"
#include "h5tools/merge/node_reader.h"

struct worker {
    struct node_reader reader;
    struct pool_reply *reply;
    /* Stays open, since many tasks in a row name the same one. */
    hid_t job_file;
    uint64_t job_file_version;
};

/* It keeps its buffers, and the kinds of table that it has learnt, as long as the process lives. */
static struct worker this_worker;

struct node_path {
    char text[2 * MAX_NAME_BYTES + 32];
};

static struct node_path path_in_job_file(const struct task *task)
{
    struct node_path path;
    snprintf(path.text, sizeof path.text, "/" STEPS_GROUP "/%s/" NODES_GROUP "/%s", task->step,
             task->node);
    return path;
}

static bool open_merged_node(struct worker *worker, const struct task *task, hid_t *node,
                             struct error *error)
{
    if (worker->job_file <= 0 || worker->job_file_version != task->job_file_version) {
        handle_close(&worker->job_file);
        worker->job_file_version = task->job_file_version;
        if (!file_open_guarded(task->job_file, task->follows_links, &worker->job_file, error))
            return false;
    }
    return group_open(worker->job_file, path_in_job_file(task).text, node, error) ||
           fail_within(error, "%s", task->job_file);
}

static bool read_merged_node(struct worker *worker, const struct task *task, struct error *error)
{
    SCOPED hid_t node = H5I_INVALID_HID;
    return open_merged_node(worker, task, &node, error) &&
           (node_reader_read(&worker->reader, task, worker->job_file, node, H5I_INVALID_HID,
                             worker->reply, error) ||
            fail_within(error, "%s: %s", task->job_file, path_in_job_file(task).text));
}

/*
 * False if the older version is damaged, or has a link that leads out of its file. `holds_more`
 * tells whether it has any table, or a group that the input lacks: only then can data be lost.
 */
static bool walk_older_node(hid_t older, hid_t input, bool *holds_more)
{
    struct error ignored;
    const struct member *member;
    struct walk *const walk = walk_create(&ignored);
    if (!walk)
        return false;
    enum read_status status;
    walk_use_file(walk, H5I_INVALID_HID, WALK_AS_WRITTEN);
    walk_start(walk, older, NULL);
    while ((status = walk_next(walk, &member, &ignored)) == READ_OK)
        *holds_more |=
            !member->names || (*member->path && H5Lexists(input, member->path, H5P_DEFAULT) <= 0);
    walk_destroy(walk);
    return status == READ_END;
}

/* A lossy older version is the same data if it lies within its own bounds of the input. */
static bool is_merged_already(const struct task *task, hid_t older, hid_t input)
{
    struct error ignored;
    struct comparison comparison = {.copy = {older, task->job_file, ""},
                                    .original = {input, task->input, ""},
                                    .conventions = &profile_conventions,
                                    .allows_added_attributes = true};
    const bool same = compare_groups(&comparison, &ignored);
    comparison_free(&comparison);
    return same;
}

static bool add_file_attribute(void *reply, struct attribute *attribute, struct error *error)
{
    packet_put_number(reply, RECORD_FILE_ATTRIBUTE);
    return attribute_put(reply, attribute, error);
}

static bool read_open_input(struct worker *worker, const struct task *task, hid_t file,
                            struct error *error)
{
    struct node_reader *const reader = &worker->reader;
    char *name = NULL;
    SCOPED hid_t node = H5I_INVALID_HID;
    const bool opened =
        node_step_file_node(file, &name, error) && group_open(file, name, &node, error);
    free(name);
    if (!opened)
        return false;
    struct error ignored;
    bool holds_more = false;
    SCOPED hid_t older = H5I_INVALID_HID;
    if (task->job_file && !(open_merged_node(worker, task, &older, &ignored) &&
                            walk_older_node(older, node, &holds_more)))
        handle_close(&older);
    if (!node_reader_read(reader, task, file, node, older, worker->reply, error) ||
        (task->kind == TASK_ENCODE &&
         !attributes_visit(file, H5_INDEX_NAME, add_file_attribute, &worker->reply->packet, error)))
        return false;
    if (!(reader->findings & FOUND_NO_TABLES) && file_is_unclosed(file))
        return fail(error, "has not been closed: its step is running, or its node died");
    /* An empty node only held the place of a step that was running. */
    if (task->job_file && (older < 0 || (holds_more && !is_merged_already(task, older, node))))
        reader->findings |= FOUND_CONFLICT;
    return true;
}

static bool read_input(struct worker *worker, const struct task *task, struct error *error)
{
    struct stat before;
    if (!file_look(task->input, task->follows_links, &before))
        return fail_errno(error, "%s", task->input);
    SCOPED hid_t file = H5I_INVALID_HID;
    if (!file_open_guarded(task->input, task->follows_links, &file, error))
        return false;
    if (!read_open_input(worker, task, file, error))
        return fail_within(error, "%s", task->input);
    const struct file_stamp stamp = file_stamp_of(&before);
    return file_is_unchanged(task->input, task->follows_links, &stamp) ||
           fail(error, "%s: changed while it was read", task->input);
}

static void put_result(const struct node_reader *reader, enum task_kind kind, struct packet *reply)
{
    if (kind == TASK_PREVIEW) {
        packet_put_number(reply, reader->findings);
        for (size_t i = 0; i < reader->asked.entries.count; i++)
            packet_put_number(reply, reader->asked.entries.items[i].match);
        return;
    }
    for (size_t i = 0; i < reader->fields.count; i++) {
        packet_put_number(reply, RECORD_FIELD);
        packet_put_text(reply, reader->fields.names[i]);
    }
    if (kind == TASK_ENCODE)
        packet_put_number(reply, RECORD_END);
    packet_put_number(reply, reader->digest);
    if (kind == TASK_ENCODE) {
        const struct sighting seen = inspection_sighting(&reader->seen, "");
        packet_put_number(reply, (uint64_t)seen.start);
        packet_put_number(reply, (uint64_t)seen.end);
    }
}

static bool inspect(struct worker *worker, const struct task *task, struct packet *reply,
                    struct error *error)
{
    struct error ignored;
    struct inspection found = inspection_of_nothing(HOLDER_JOB_FILE, FILE_DAMAGED);
    const bool counts_rows = task->kind == TASK_WEIGH;
    SCOPED hid_t opened = H5I_INVALID_HID;
    if (task->input && is_journal_name(task->input)) {
        if (!inspect_journal(task->input, task->follows_links, &found, error))
            return false;
    } else if (task->input) {
        found = inspect_input(task->input, task->follows_links);
        if (counts_rows)
            inspection_count_input_rows(&found, task->input, task->follows_links, task->most_bytes);
    } else if (open_merged_node(worker, task, &opened, &ignored)) {
        found = inspect_merged_node(opened, task->job_file);
        if (counts_rows)
            inspection_count_rows(&found, worker->job_file, opened, task->most_bytes);
    }
    packet_put_bytes(reply, &found, sizeof found);
    return true;
}

static bool date_job_file(const struct task *task, struct packet *reply, struct error *error)
{
    struct stat status;
    struct job *job = NULL;
    const bool opened =
        ((file_look(task->job_file, task->follows_links, &status) && S_ISREG(status.st_mode)) ||
         fail(error, "%s: not a regular file", task->job_file)) &&
        job_open(&(struct job_request){.path = task->job_file}, &job, error);
    if (opened) {
        const struct sighting seen = job_sighting(job);
        packet_put_number(reply, job_id(job));
        packet_put_bytes(reply, &seen, sizeof seen);
    }
    job_close(job);
    return opened;
}

bool task_work(void *context, struct packet *packet, struct pool_reply *reply, struct error *error)
{
    (void)context;
    struct node_reader *const reader = &this_worker.reader;
    struct task task;
    if (!task_take(packet, &task))
        return fail(error, "a worker's task is damaged");
    if (task.kind == TASK_INSPECT || task.kind == TASK_WEIGH)
        return inspect(&this_worker, &task, &reply->packet, error);
    if (task.kind == TASK_DATE)
        return date_job_file(&task, &reply->packet, error);
    this_worker.reply = reply;
    reader->findings = 0;
    reader->decoded_bytes = 0;
    const bool done = (task.input ? read_input : read_merged_node)(&this_worker, &task, error);
    if (done)
        put_result(reader, task.kind, &reply->packet);
    else
        reply->packet.bytes.count = 0;
    packet_put_number(&reply->packet, reader->findings);
    packet_put_number(&reply->packet, reader->decoded_bytes);
    return done;
}

void task_close_job_file(void)
{
    handle_close(&this_worker.job_file);
}
