/*
 * HDF5 states a file's length in its superblock, which it rewrites only when the file is flushed,
 * and Slurm flushes only when a step ends. Chunks that overflow the cache before then are written
 * past that length. So the superblock tells an unclosed file from a finished one that was damaged,
 * even where HDF5 refuses to open either.
 */
#include "h5tools/commands/merge/inspection.h"

#include "h5tools/commands/merge/files.h"
#include "h5tools/hdf5/attribute.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/source.h"
#include "h5tools/job/layout.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define SIGNATURE "\211HDF\r\n\032\n"
/* The length that a new file states: one block, set aside for its first headers. */
#define NEW_FILE_BYTES 2048U
/* Slurm's default, for a table of one row, which does not show its own. */
#define USUAL_INTERVAL_SECONDS 30.0
/* Times are stored in whole seconds, and a sample can be late. */
#define ROUNDING_SECONDS 2.0
/* Slurm has four. */
#define MOST_SERIES_TIMED 8U

/* Some copying programs fill a file's last block with zeros. */
static bool holds_data_from(int descriptor, uint64_t start, uint64_t size)
{
    static const uint8_t zeros[4096];
    uint8_t block[sizeof zeros];
    if (size - start > (1U << 20))
        return true;
    for (ssize_t got; start < size; start += (uint64_t)got)
        if ((got = pread(descriptor, block, sizeof block, (off_t)start)) <= 0 ||
            memcmp(block, zeros, (size_t)got) != 0)
            return true;
    return false;
}

/* The state that the file has if HDF5 then fails on it. */
static enum file_state judge_superblock(int descriptor)
{
    uint8_t head[52] = {0};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || pread(descriptor, head, sizeof head, 0) <= 0)
        return FILE_UNOPENABLE;
    if (memcmp(head, SIGNATURE, strlen(SIGNATURE)) != 0)
        return FILE_DAMAGED;
    const uint8_t version = head[8];
    uint64_t stated;
    if (head[version < 2 ? 13 : 9] != sizeof stated)
        return FILE_DAMAGED;
    memcpy(&stated, head + (version == 0 ? 40 : version == 1 ? 44 : 28), sizeof stated);
    stated = le64toh(stated);
    const uint64_t size = (uint64_t)status.st_size;
    if (size < stated)
        return stated <= NEW_FILE_BYTES ? FILE_UNCLOSED : FILE_UNOPENABLE;
    if (size > stated && holds_data_from(descriptor, stated, size))
        return FILE_UNCLOSED;
    /* The newer format has a mark for a file that is open for writing. */
    return version >= 3 && head[11] != 0 ? FILE_UNCLOSED : FILE_DAMAGED;
}

bool file_is_unclosed(hid_t file)
{
    void *descriptor = NULL;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) >= 0 &&
           judge_superblock(*(const int *)descriptor) == FILE_UNCLOSED;
}

struct inspection inspection_of_nothing(enum file_state state)
{
    return (struct inspection){
        state,
        false,
        {false, UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME, UNKNOWN_TIME}};
}

struct sample_times {
    double elapsed, epoch;
};

static bool read_times(hid_t table, hsize_t row, struct sample_times *times)
{
    const hsize_t one = 1;
    *times = (struct sample_times){UNKNOWN_TIME, UNKNOWN_TIME};
    SCOPED hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *times);
    SCOPED hid_t memory = H5Screate_simple(1, &one, NULL);
    SCOPED hid_t space = H5Dget_space(table);
    return H5Tinsert(type, ELAPSED_TIME_NAME, offsetof(struct sample_times, elapsed),
                     H5T_NATIVE_DOUBLE) >= 0 &&
           H5Tinsert(type, EPOCH_TIME_NAME, offsetof(struct sample_times, epoch),
                     H5T_NATIVE_DOUBLE) >= 0 &&
           H5Sselect_hyperslab(space, H5S_SELECT_SET, &row, NULL, &one, NULL) >= 0 &&
           H5Dread(table, type, memory, space, H5P_DEFAULT, times) >= 0;
}

struct timing {
    struct step_trace *trace;
    struct source source;
    unsigned tables;
};

static bool time_table(void *context, const struct node_member *member, struct error *error)
{
    struct timing *const timing = context;
    if (member->is_group || timing->tables++ >= MOST_SERIES_TIMED)
        return true;
    if (!source_start_table(&timing->source, member->id, error))
        return false;
    const uint64_t rows = timing->source.shape.count;
    struct sample_times first, last;
    if (rows == 0)
        return true;
    if (!read_times(member->id, 0, &first) || !read_times(member->id, rows - 1, &last))
        return fail_hdf5(error, "cannot read its times");
    const double interval =
        rows > 1 ? (last.elapsed - first.elapsed) / (double)(rows - 1) : USUAL_INTERVAL_SECONDS;
    struct step_trace *const trace = timing->trace;
    trace->lasted = fmax(trace->lasted, last.elapsed + interval + ROUNDING_SECONDS);
    trace->began_at = last.epoch - last.elapsed;
    return true;
}

static double read_start(hid_t node)
{
    struct error ignored;
    struct node_attributes attributes;
    struct tm start = {0};
    return node_read_attributes(node, &attributes, &ignored) &&
                   strptime(attributes.start_time, "%a %b %d %H:%M:%S %Y", &start)
               ? (double)timegm(&start)
               : UNKNOWN_TIME;
}

static void inspect_node(hid_t node, struct inspection *inspection)
{
    static const struct series_choice one_table_of_each = {.first_task_only = true};
    struct error ignored;
    struct timing timing = {.trace = &inspection->trace};
    const bool is_sound =
        node_visit_series(node, &one_table_of_each, time_table, &timing, &ignored);
    source_free(&timing.source);
    inspection->trace.started = read_start(node);
    if (inspection->state == FILE_UNCLOSED || !is_sound)
        return;
    inspection->state = timing.tables > 0 ? FILE_WITH_TABLES : FILE_NO_TABLES;
    inspection->trace.is_closed = timing.tables > 0 && !inspection->is_locked;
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
    inspection.state = judge_superblock(descriptor);
    inspection.is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);

    struct error ignored;
    struct name_list names = {0};
    SCOPED hid_t file = H5I_INVALID_HID;
    SCOPED hid_t node = H5I_INVALID_HID;
    if (file_open_guarded(path, follows_links, &file, &ignored) &&
        group_list(file, &names, &ignored) && names.count == 1 &&
        group_open(file, names.names[0], &node, &ignored))
        inspect_node(node, &inspection);
    name_list_free(&names);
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
