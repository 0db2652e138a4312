/* Slurm flushes a file only when its step ends, so an unclosed one is of a running or dead step. */
#include "h5tools/job/inspection.h"

#include "h5tools/base/writers.h"
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/superblock.h"
#include "h5tools/job/files.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/snapshot.h"
#include "h5tools/job/walk.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* Slurm's default, for a table of one row, which does not show its own. */
#define USUAL_INTERVAL_SECONDS 30.0
/* Times are stored in whole seconds, and a sample can be late. */
#define ROUNDING_SECONDS 2.0
/* Slurm has four. */
#define MOST_SERIES_TIMED 8U

/* The state to report for this file if HDF5 then fails to open it. */
static enum file_state read_superblock_state(int descriptor)
{
    const struct superblock found = superblock_read(descriptor);
    return found.is_unclosed ? FILE_UNCLOSED : found.is_truncated ? FILE_UNOPENABLE : FILE_DAMAGED;
}

struct output_state inspect_output(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct output_state){0};
    const struct superblock found = superblock_read(descriptor);
    const bool has_writer = file_has_writer(descriptor) || found.is_marked_as_open;
    close(descriptor);
    return (struct output_state){found.is_hdf5, has_writer};
}

bool file_is_unclosed(hid_t file)
{
    const int descriptor = file_descriptor(file);
    return descriptor >= 0 && read_superblock_state(descriptor) == FILE_UNCLOSED;
}

bool node_step_file_require_closed(hid_t file, const char *path, struct error *error)
{
    struct error ignored;
    enum file_kind kind;
    return !file_is_unclosed(file) || !file_identify(file, &kind, &ignored) ||
           kind != FILE_KIND_NODE_STEP ||
           fail(error, "%s: has not been closed: its step is running, or its node died", path);
}

enum holder holder_of_name(const char *path)
{
    return is_journal_name(path) ? HOLDER_JOURNAL
           : is_saved_name(path) ? HOLDER_SAVED_FILE
                                 : HOLDER_SLURMS_FILE;
}

struct inspection inspection_of_nothing(enum holder holder, enum file_state state)
{
    return (struct inspection){.holder = holder,
                               .state = state,
                               .trace = {false, UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME,
                                         UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME, false},
                               .rows = -1};
}

static bool read_times(struct walk *walk, const struct member *table, uint64_t row, double *elapsed,
                       double *origin)
{
    struct error ignored;
    struct row_block block;
    if (!walk_read_cells(walk, row, &block, &ignored))
        return false;
    *elapsed = cell_number(block.cells[FIELD_ELAPSED_TIME], table->fields[FIELD_ELAPSED_TIME].type);
    *origin =
        cell_number(block.cells[FIELD_EPOCH_TIME], table->fields[FIELD_EPOCH_TIME].type) - *elapsed;
    return true;
}

bool trace_add_table(struct step_trace *trace, struct walk *walk, const struct member *table)
{
    const uint64_t rows = table->shape.rows;
    double first, last, origin, origin_by_last;
    if (rows == 0)
        return true;
    if (!read_times(walk, table, rows - 1, &last, &origin_by_last) ||
        !read_times(walk, table, 0, &first, &origin))
        return false;
    if (!(origin >= 1 && origin + last < LATEST_EPOCH &&
          fabs(origin - origin_by_last) < LARGEST_CLOCK_CHANGE && first >= 0 && last >= first))
        return true;
    const double interval = rows > 1 ? (last - first) / (double)(rows - 1) : USUAL_INTERVAL_SECONDS;
    trace->lasted = fmax(trace->lasted, last + interval + ROUNDING_SECONDS);
    trace->sampled = fmax(trace->sampled, last);
    trace->began_at = origin;
    return true;
}

static void inspect_node(hid_t node, struct inspection *inspection)
{
    struct error ignored;
    struct node_attributes attributes;
    if (node_read_attributes(node, &attributes, &ignored)) {
        inspection->trace.started =
            attributes.local_start != -1 ? (double)attributes.local_start : UNKNOWN_TIME;
        inspection->is_cut_short = attributes.is_cut_short;
        inspection->lost_rows = attributes.lost_rows;
    }
    const int64_t recorded_start = node_read_fact(node, STEP_START_ATTRIBUTE);
    if (recorded_start > 0 && (double)recorded_start < LATEST_EPOCH)
        inspection->trace.began_at = (double)recorded_start;
    struct walk *const walk = walk_create(&ignored);
    if (!walk)
        return;
    const struct member *member;
    enum read_status status;
    unsigned tables = 0;
    walk_start(walk, node, &(struct series_choice){.first_task_only = true});
    while ((status = walk_next(walk, &member, &ignored)) == READ_OK &&
           (member->names || tables++ >= MOST_SERIES_TIMED ||
            trace_add_table(&inspection->trace, walk, member)))
        continue;
    walk_destroy(walk);
    if (inspection->state == FILE_UNCLOSED || status != READ_END)
        return;
    inspection->state = tables > 0 ? FILE_WITH_TABLES : FILE_NO_TABLES;
    inspection->trace.is_closed =
        tables > 0 && !inspection->has_writer && !inspection->is_cut_short;
    /* The recorder adds its attributes to Slurm's file only as the step ends. */
    inspection->trace.recorder_has_ended |= recorded_start > 0 && !inspection->is_cut_short;
}

static void inspect_only_node(hid_t file, struct inspection *inspection)
{
    struct error ignored;
    struct name_list names = {0};
    SCOPED hid_t node = H5I_INVALID_HID;
    if (group_list(file, &names, &ignored) && names.count == 1 &&
        group_open(file, names.names[0], &node, &ignored))
        inspect_node(node, inspection);
    name_list_free(&names);
}

struct inspection inspect_snapshot(const char *path, const struct snapshot *snapshot)
{
    struct inspection inspection = inspection_of_nothing(HOLDER_JOURNAL, FILE_DAMAGED);
    struct stat status;
    if (stat(path, &status) == 0)
        inspection.trace.written = inspection.trace.closed_by = (double)status.st_mtime;
    inspection.trace.began_at = fmin((double)journal_start_of(path), LATEST_EPOCH);
    inspect_only_node(snapshot->file, &inspection);
    inspection.trace.recorder_has_ended = snapshot->is_final;
    inspection.has_damaged_end = snapshot->is_damaged;
    inspection.rows = (int64_t)snapshot->rows;
    return inspection;
}

bool inspect_journal(const char *path, bool follows_links, struct inspection *inspection,
                     struct error *error)
{
    struct snapshot snapshot;
    const enum snapshot_status taken = snapshot_take(path, follows_links, &snapshot, error);
    if (taken == SNAPSHOT_TAKEN) {
        *inspection = inspect_snapshot(path, &snapshot);
        handle_close(&snapshot.file);
        return true;
    }
    *inspection = inspection_of_nothing(HOLDER_JOURNAL, FILE_UNOPENABLE);
    struct stat status;
    if (file_look(path, follows_links, &status))
        inspection->trace.written = inspection->trace.closed_by = (double)status.st_mtime;
    return taken != SNAPSHOT_FAILED;
}

struct inspection inspect_input(const char *path, bool follows_links)
{
    struct inspection inspection = inspection_of_nothing(holder_of_name(path), FILE_UNOPENABLE);
    inspection.trace.recorder_has_ended = inspection.holder == HOLDER_SAVED_FILE;
    struct stat status;
    if (!file_look(path, follows_links, &status) || !S_ISREG(status.st_mode))
        return inspection;
    inspection.trace.written = inspection.trace.closed_by = (double)status.st_mtime;
    const int descriptor =
        open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (follows_links ? 0 : O_NOFOLLOW));
    if (descriptor < 0)
        return inspection;
    inspection.state = read_superblock_state(descriptor);
    inspection.has_writer = file_has_writer(descriptor);
    close(descriptor);

    struct error ignored;
    SCOPED hid_t file = H5I_INVALID_HID;
    if (file_open_guarded(path, follows_links, &file, &ignored))
        inspect_only_node(file, &inspection);
    return inspection;
}

struct inspection inspect_merged_node(hid_t node, const char *job_file)
{
    struct inspection inspection = inspection_of_nothing(HOLDER_JOB_FILE, FILE_DAMAGED);
    struct step_trace *const trace = &inspection.trace;
    struct stat status;
    if (stat(job_file, &status) != 0)
        return inspection;
    inspect_node(node, &inspection);
    /* The job file's own time is only a bound, and each later merge moves it. */
    if (trace->is_closed) {
        trace->written = (double)status.st_mtime;
        trace->closed_by = fmin(trace->written, trace->began_at + trace->lasted);
    }
    return inspection;
}

static bool read_rows(struct walk *walk, const struct row_shape *shape, uint64_t *bytes_left,
                      struct error *error)
{
    *bytes_left -= MIN(*bytes_left, MAX(shape->rows, shape->block_rows) * shape->row_size);
    struct row_block block;
    for (uint64_t row = 0; *bytes_left > 0 && row < shape->rows; row += block.rows)
        if (!walk_read_cells(walk, row, &block, error))
            return false;
    return true;
}

void inspection_count_rows(struct inspection *inspection, hid_t file, hid_t node,
                           uint64_t most_bytes)
{
    struct error ignored;
    struct walk *const walk = walk_create(&ignored);
    if (!walk)
        return;
    walk_use_file(walk, file, WALK_SAMPLES);
    walk_start(walk, node, NULL);
    int64_t rows = 0;
    uint64_t bytes_left = most_bytes ? most_bytes : UINT64_MAX;
    const struct member *member;
    enum read_status status;
    while ((status = walk_next(walk, &member, &ignored)) == READ_OK &&
           (member->names || read_rows(walk, &member->shape, &bytes_left, &ignored))) {
        rows += member->names ? 0 : (int64_t)member->shape.rows;
        inspection->is_lossy |= member->id >= 0 && H5Aexists(member->id, TOLERANCE_ATTRIBUTE) != 0;
    }
    walk_destroy(walk);
    if (status == READ_END)
        inspection->rows = rows;
    else if (inspection_is_readable(inspection))
        inspection->state = FILE_DAMAGED;
}

void inspection_count_input_rows(struct inspection *inspection, const char *path,
                                 bool follows_links, uint64_t most_bytes)
{
    struct error ignored;
    char *name = NULL;
    SCOPED hid_t file = H5I_INVALID_HID;
    SCOPED hid_t node = H5I_INVALID_HID;
    if (file_open_guarded(path, follows_links, &file, &ignored) &&
        node_step_file_node(file, &name, &ignored) && group_open(file, name, &node, &ignored))
        inspection_count_rows(inspection, file, node, most_bytes);
    else if (inspection_is_readable(inspection))
        inspection->state = FILE_DAMAGED;
    free(name);
}

int64_t inspection_exact_start(const struct inspection *inspection)
{
    return inspection->trace.began_at >= 1 ? (int64_t)inspection->trace.began_at : 0;
}

struct sighting inspection_sighting(const struct inspection *inspection, const char *step)
{
    const struct step_trace *const trace = &inspection->trace;
    const double start =
        inspection_exact_start(inspection) ? trace->began_at : epoch_of_wall_clock(trace->started);
    struct sighting sighting =
        sighting_of_step(step, NULL, start >= 1 ? (int64_t)start : 0,
                         trace->sampled > 0 ? (int64_t)(start + trace->sampled) : 0);
    if (sighting.start == 0 && trace->written >= 1 && trace->written < LATEST_EPOCH)
        sighting.end = (int64_t)trace->written;
    sighting.is_open = !trace->is_closed && !trace->recorder_has_ended;
    return sighting;
}
