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
#include <time.h>
#include <unistd.h>

/* An unclosed file no larger than this has only headers. */
#define HEADER_BYTES 4096
/* Slurm's default, for a table of one row, which does not show its own. */
#define USUAL_INTERVAL_SECONDS 30.0
/* Times are stored in whole seconds, and a sample can be late. */
#define ROUNDING_SECONDS 2.0
/* Slurm has four. */
#define MOST_SERIES_TIMED 8U
#define DAMAGED_END "its end is damaged, and may hide more rows"

/* The state that the file has if HDF5 then fails on it. */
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

struct inspection inspection_of_nothing(enum file_state state)
{
    return (struct inspection){.state = state,
                               .trace = {false, UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME,
                                         UNKNOWN_TIME, UNKNOWN_TIME, false},
                               .rows = -1};
}

static bool time_table(struct walk *walk, const struct member *table, struct step_trace *trace)
{
    struct error ignored;
    struct row_block block;
    const uint64_t rows = table->shape.rows;
    const enum cell_type type = table->fields[FIELD_ELAPSED_TIME].type;
    if (rows == 0)
        return true;
    if (!walk_read_cells(walk, 0, &block, &ignored))
        return false;
    const double first = cell_number(block.cells[FIELD_ELAPSED_TIME], type);
    if (!walk_read_cells(walk, rows - 1, &block, &ignored))
        return false;
    const double last = cell_number(block.cells[FIELD_ELAPSED_TIME], type);
    const double interval = rows > 1 ? (last - first) / (double)(rows - 1) : USUAL_INTERVAL_SECONDS;
    trace->lasted = fmax(trace->lasted, last + interval + ROUNDING_SECONDS);
    trace->began_at =
        cell_number(block.cells[FIELD_EPOCH_TIME], table->fields[FIELD_EPOCH_TIME].type) - last;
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
    struct walk *const walk = walk_create(&ignored);
    if (!walk)
        return;
    const struct member *member;
    enum read_status status;
    unsigned tables = 0;
    walk_start(walk, node, &(struct series_choice){.first_task_only = true});
    while ((status = walk_next(walk, &member, &ignored)) == READ_OK &&
           (member->names || tables++ >= MOST_SERIES_TIMED ||
            time_table(walk, member, &inspection->trace)))
        continue;
    walk_destroy(walk);
    if (inspection->state == FILE_UNCLOSED || status != READ_END)
        return;
    inspection->state = tables > 0 ? FILE_WITH_TABLES : FILE_NO_TABLES;
    inspection->trace.is_closed =
        tables > 0 && !inspection->has_writer && !inspection->is_cut_short;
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

bool inspect_journal(const char *path, bool follows_links, struct inspection *inspection,
                     struct error *error)
{
    *inspection = inspection_of_nothing(FILE_UNOPENABLE);
    struct stat status;
    if (file_look(path, follows_links, &status))
        inspection->trace.written = inspection->trace.closed_by = (double)status.st_mtime;
    struct snapshot snapshot;
    const enum snapshot_status taken = snapshot_take(path, follows_links, &snapshot, error);
    if (taken != SNAPSHOT_TAKEN)
        return taken != SNAPSHOT_FAILED;
    inspection->state = FILE_DAMAGED;
    inspect_only_node(snapshot.file, inspection);
    handle_close(&snapshot.file);
    inspection->trace.recorder_has_ended = snapshot.is_final;
    inspection->has_damaged_end = snapshot.is_damaged;
    inspection->rows = (int64_t)snapshot.rows;
    return true;
}

struct inspection inspect_input(const char *path, bool follows_links)
{
    struct inspection inspection = inspection_of_nothing(FILE_UNOPENABLE);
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
    struct inspection inspection = inspection_of_nothing(FILE_DAMAGED);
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

bool is_run_of_journal(const struct inspection *other, const struct inspection *journal)
{
    return isnan(other->trace.started)
               ? other->trace.written < journal->trace.written + SAME_RUN_SECONDS
               : other->trace.started == journal->trace.started;
}

/*
 * A journal without an end stops early on a full disk, or after a long interval. Slurm's file may
 * have gone on if Slurm got as far as closing it, or wrote to it well after the journal.
 */
static bool may_hold_more(const struct inspection *file, off_t file_bytes,
                          const struct inspection *journal)
{
    if (journal->lost_rows > 0)
        return file_bytes > HEADER_BYTES;
    if (journal->trace.is_closed)
        return false;
    return file->rows > 0 || (file_bytes > HEADER_BYTES && file->state != FILE_NO_TABLES &&
                              (file->state != FILE_UNCLOSED ||
                               file->trace.written >= journal->trace.written + SAME_RUN_SECONDS));
}

const char *reason_to_keep_journal(const struct inspection *journal, const struct inspection *file,
                                   off_t file_bytes)
{
    if (journal->has_damaged_end)
        return DAMAGED_END;
    if (!file)
        return NULL;
    if (!is_run_of_journal(file, journal))
        return "Slurm's file beside it may be of a later run";
    return may_hold_more(file, file_bytes, journal)
               ? "Slurm's file beside it may hold rows that it lacks"
               : NULL;
}

/* A full disk costs both of them rows, and not the same ones. */
const char *reason_to_keep_lesser_journal(const struct inspection *journal,
                                          const struct inspection *file)
{
    if (journal->has_damaged_end)
        return DAMAGED_END;
    return file->rows - journal->rows < journal->lost_rows
               ? "it may hold rows that Slurm's file lacks"
               : NULL;
}
