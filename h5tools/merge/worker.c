/*
 * What a worker does with an errand about one node: it opens the input or the job file, has the
 * node read, and compares an input with the version that the old job file holds.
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
    /* Stays open, since many errands in a row name the same one. */
    hid_t job_file;
    uint64_t job_file_version;
};

/* It keeps its buffers, and the kinds of table that it has learnt, as long as the process lives. */
static struct worker this_worker;

struct node_path {
    char text[2 * MAX_NAME_BYTES + 32];
};

static struct node_path path_in_job_file(const struct errand *errand)
{
    struct node_path path;
    snprintf(path.text, sizeof path.text, "/" STEPS_GROUP "/%s/" NODES_GROUP "/%s", errand->step,
             errand->node);
    return path;
}

static bool open_merged_node(struct worker *worker, const struct errand *errand, hid_t *node,
                             struct error *error)
{
    if (worker->job_file <= 0 || worker->job_file_version != errand->job_file_version) {
        handle_close(&worker->job_file);
        worker->job_file_version = errand->job_file_version;
        if (!file_open_guarded(errand->job_file, errand->follows_links, &worker->job_file, error))
            return false;
    }
    return group_open(worker->job_file, path_in_job_file(errand).text, node, error) ||
           fail_within(error, "%s", errand->job_file);
}

static bool read_merged_node(struct worker *worker, const struct errand *errand,
                             struct error *error)
{
    SCOPED hid_t node = H5I_INVALID_HID;
    return open_merged_node(worker, errand, &node, error) &&
           (node_reader_read(&worker->reader, errand, worker->job_file, node, H5I_INVALID_HID,
                             worker->reply, error) ||
            fail_within(error, "%s: %s", errand->job_file, path_in_job_file(errand).text));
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
static bool is_merged_already(const struct errand *errand, hid_t older, hid_t input)
{
    struct error ignored;
    struct comparison comparison = {.copy = {older, errand->job_file, ""},
                                    .original = {input, errand->input, ""},
                                    .conventions = &profile_conventions,
                                    .allows_added_attributes = true};
    const bool same = compare_groups(&comparison, &ignored);
    comparison_free(&comparison);
    return same;
}

static bool add_file_attribute(void *reply, struct attribute *attribute, struct error *error)
{
    packet_put_number(reply, PIECE_FILE_ATTRIBUTE);
    return attribute_put(reply, attribute, error);
}

static bool read_open_input(struct worker *worker, const struct errand *errand, hid_t file,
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
    if (errand->job_file && !(open_merged_node(worker, errand, &older, &ignored) &&
                              walk_older_node(older, node, &holds_more)))
        handle_close(&older);
    if (!node_reader_read(reader, errand, file, node, older, worker->reply, error) ||
        (errand->kind == ERRAND_ENCODE &&
         !attributes_visit(file, H5_INDEX_NAME, add_file_attribute, &worker->reply->packet, error)))
        return false;
    if (!(reader->observations & FOUND_NO_TABLES) && file_is_unclosed(file))
        return fail(error, "has not been closed: its step is running, or its node died");
    /* An empty node only held the place of a step that was running. */
    if (errand->job_file && (older < 0 || (holds_more && !is_merged_already(errand, older, node))))
        reader->observations |= FOUND_CONFLICT;
    return true;
}

static bool read_input(struct worker *worker, const struct errand *errand, struct error *error)
{
    struct stat before;
    if (!file_look(errand->input, errand->follows_links, &before))
        return fail_errno(error, "%s", errand->input);
    SCOPED hid_t file = H5I_INVALID_HID;
    if (!file_open_guarded(errand->input, errand->follows_links, &file, error))
        return false;
    if (!read_open_input(worker, errand, file, error))
        return fail_within(error, "%s", errand->input);
    const struct file_stamp stamp = file_stamp_of(&before);
    return file_is_unchanged(errand->input, errand->follows_links, &stamp) ||
           fail(error, "%s: changed while it was read", errand->input);
}

static void put_result(const struct node_reader *reader, enum errand_kind kind,
                       struct packet *reply)
{
    if (kind == ERRAND_PREVIEW) {
        packet_put_number(reply, reader->observations);
        for (size_t i = 0; i < reader->asked.entries.count; i++)
            packet_put_number(reply, reader->asked.entries.items[i].match);
        return;
    }
    for (size_t i = 0; i < reader->fields.count; i++) {
        packet_put_number(reply, PIECE_FIELD);
        packet_put_text(reply, reader->fields.names[i]);
    }
    if (kind == ERRAND_ENCODE)
        packet_put_number(reply, PIECE_END);
    packet_put_number(reply, reader->digest);
    if (kind == ERRAND_ENCODE) {
        const struct sighting seen = inspection_sighting(&reader->seen, "");
        packet_put_number(reply, (uint64_t)seen.start);
        packet_put_number(reply, (uint64_t)seen.end);
    }
}

static bool inspect(struct worker *worker, const struct errand *errand, struct packet *reply,
                    struct error *error)
{
    struct error ignored;
    struct inspection found = inspection_of_nothing(HOLDER_JOB_FILE, FILE_DAMAGED);
    const bool counts_rows = errand->kind == ERRAND_WEIGH;
    SCOPED hid_t opened = H5I_INVALID_HID;
    if (errand->input && is_journal_name(errand->input)) {
        if (!inspect_journal(errand->input, errand->follows_links, &found, error))
            return false;
    } else if (errand->input) {
        found = inspect_input(errand->input, errand->follows_links);
        if (counts_rows)
            inspection_count_input_rows(&found, errand->input, errand->follows_links,
                                        errand->most_bytes);
    } else if (open_merged_node(worker, errand, &opened, &ignored)) {
        found = inspect_merged_node(opened, errand->job_file);
        if (counts_rows)
            inspection_count_rows(&found, worker->job_file, opened, errand->most_bytes);
    }
    packet_put_bytes(reply, &found, sizeof found);
    return true;
}

static bool date_job_file(const struct errand *errand, struct packet *reply, struct error *error)
{
    struct stat status;
    struct job *job = NULL;
    const bool opened =
        ((file_look(errand->job_file, errand->follows_links, &status) && S_ISREG(status.st_mode)) ||
         fail(error, "%s: not a regular file", errand->job_file)) &&
        job_open(&(struct job_request){.path = errand->job_file}, &job, error);
    if (opened) {
        const struct sighting seen = job_sighting(job);
        packet_put_number(reply, job_id(job));
        packet_put_bytes(reply, &seen, sizeof seen);
    }
    job_close(job);
    return opened;
}

bool errand_work(void *context, struct packet *packet, struct pool_reply *reply,
                 struct error *error)
{
    (void)context;
    struct node_reader *const reader = &this_worker.reader;
    struct errand errand;
    if (!errand_take(packet, &errand))
        return fail(error, "a worker process received a damaged request");
    if (errand.kind == ERRAND_INSPECT || errand.kind == ERRAND_WEIGH)
        return inspect(&this_worker, &errand, &reply->packet, error);
    if (errand.kind == ERRAND_DATE)
        return date_job_file(&errand, &reply->packet, error);
    this_worker.reply = reply;
    reader->observations = 0;
    reader->decoded_bytes = 0;
    const bool done = (errand.input ? read_input : read_merged_node)(&this_worker, &errand, error);
    if (done)
        put_result(reader, errand.kind, &reply->packet);
    else
        reply->packet.bytes.count = 0;
    packet_put_number(&reply->packet, reader->observations);
    packet_put_number(&reply->packet, reader->decoded_bytes);
    return done;
}

void errand_close_job_file(void)
{
    handle_close(&this_worker.job_file);
}
