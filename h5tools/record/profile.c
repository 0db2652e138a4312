#include "h5tools/record/profile.h"

#include "h5tools/base/memory.h"
#include "h5tools/slurm/series.h"
#include "plugins/slurm/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define KIB 1024
#define MIB (1024.0 * 1024.0)
#define FIRST_GPU_FIELD 5
#define GPU_FIELD_COUNT 2

static const struct journal_field fields[] = {
    {"ElapsedTime", JOURNAL_UINT64},    {"EpochTime", JOURNAL_UINT64},
    {"CPUFrequency", JOURNAL_UINT64},   {"CPUTime", JOURNAL_DOUBLE},
    {"CPUUtilization", JOURNAL_DOUBLE}, {"GPUMemMB", JOURNAL_UINT64},
    {"GPUUtilization", JOURNAL_DOUBLE}, {"RSS", JOURNAL_UINT64},
    {"VMSize", JOURNAL_UINT64},         {"Pages", JOURNAL_UINT64},
    {"ReadMB", JOURNAL_DOUBLE},         {"WriteMB", JOURNAL_DOUBLE},
};

/* The journal's writer gives its complaints no context. A process has one sampler. */
static const struct record_order *complaints_order;

static void complain(const char *what, int cause)
{
    static atomic_flag has_complained = ATOMIC_FLAG_INIT;
    struct error error;
    error_set(&error, "%s%s%s", what, cause ? ": " : "", cause ? strerror(cause) : "");
    if (!atomic_flag_test_and_set(&has_complained))
        complaints_order->warn(&error);
}

char *order_folder(const struct record_order *order, struct error *error)
{
    const int length = (int)(basename(order->output) - order->output);
    return length > 0 ? format_text(error, "%.*s", length, order->output) : copy_text("./", error);
}

/* The step's previous command may have begun in the same second, and so have the journal's name. */
static bool create(const struct record_order *order, const char *file_name,
                   struct journal_place *place, struct error *error)
{
    char *const folder = order_folder(order, error);
    if (!folder)
        return false;
    place->owner = (struct identity){geteuid(), getegid()};
    place->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    place->file = -1;
    for (int64_t start = order->launch.start; place->folder >= 0; start++) {
        journal_name_format(file_name, start, place->name);
        place->file = openat(place->folder, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             DEFFILEMODE);
        if (place->file >= 0 || errno != EEXIST)
            break;
    }
    if (place->file < 0)
        error_set_errno(error, "recording nothing, since no journal can be created in %s", folder);
    free(folder);
    return place->file >= 0;
}

bool profile_start(struct profile *profile, struct error *error)
{
    const struct launch *const launch = &profile->order->launch;
    char file_name[JOURNAL_NAME_SIZE];
    snprintf(file_name, sizeof file_name, "%" PRIu32 "_%" PRIu32 "_%s.h5", launch->job,
             launch->step, launch->node);
    struct journal_place place;
    if (!create(profile->order, file_name, &place, error))
        return false;
    const struct pid_scope scope = own_pid_scope();
    const struct journal_step step = {file_name, launch->start, .pid = (uint32_t)getpid(),
                                      .pid_namespace = scope.pid_namespace,
                                      .boot_id = scope.boot_id};
    complaints_order = profile->order;
    profile->writer =
        journal_writer_start(&place, &step, launch->attributes, launch->attribute_count, complain);
    return profile->writer || fail(error, "the command runs on unrecorded");
}

/* Closes up a row, or the list of its fields, where there are no GPUs. Returns how many are left.
 */
static size_t fit_to_gpus(const struct profile *profile, void *items, size_t item_size)
{
    if (profile->has_gpus)
        return COUNT_OF(fields);
    char *const gap = (char *)items + FIRST_GPU_FIELD * item_size;
    memmove(gap, gap + GPU_FIELD_COUNT * item_size,
            (COUNT_OF(fields) - FIRST_GPU_FIELD - GPU_FIELD_COUNT) * item_size);
    return COUNT_OF(fields) - GPU_FIELD_COUNT;
}

void profile_add_table(const struct profile *profile, struct rank_table *table)
{
    char path[32];
    snprintf(path, sizeof path, SERIES_TASKS "/%" PRIu32, table->rank);
    struct journal_field own[COUNT_OF(fields)];
    memcpy(own, fields, sizeof own);
    const size_t count = fit_to_gpus(profile, own, sizeof *own);
    journal_writer_add_table(profile->writer, &(struct journal_table){path, own, count, 0},
                             &table->encoded);
}

void profile_add_row(const struct profile *profile, struct rank_table *table, int64_t time)
{
    const int64_t *const used = table->used.of;
    const double cpu_seconds = (double)used[COUNTER_CPU] / 1e6;
    const int64_t seconds = table->last_time ? time - table->last_time : 0;
    table->major_faults += used[COUNTER_MAJOR_FAULTS];
    union {
        int64_t count;
        double real;
    } row[COUNT_OF(fields)] = {
        {.count = time - profile->order->launch.start},
        {.count = time},
        {.count = 0},
        {.real = cpu_seconds},
        {.real = seconds > 0 ? 100 * cpu_seconds / (double)seconds : 0},
        {.count = (int64_t)(table->gpu_bytes / KIB / KIB)},
        {.real = round(table->gpu_percent)},
        {.count = table->memory / KIB},
        {.count = table->virtual_size / KIB},
        {.count = table->major_faults},
        {.real = (double)used[COUNTER_READ] / MIB},
        {.real = (double)used[COUNTER_WRITE] / MIB},
    };
    fit_to_gpus(profile, row, sizeof *row);
    journal_writer_add_row(profile->writer, table->encoded.field_count ? &table->encoded : NULL,
                           row);
    *table = (struct rank_table){table->rank, .encoded = table->encoded, .last_time = time,
                                 .major_faults = table->major_faults};
}

void profile_add_number(const struct profile *profile, const char *name, int64_t number)
{
    journal_writer_add_attribute(profile->writer,
                                 &(struct journal_attribute){name, JOURNAL_INT64, number, NULL});
}

void profile_add_text(const struct profile *profile, const char *name, const char *text)
{
    journal_writer_add_attribute(profile->writer,
                                 &(struct journal_attribute){name, JOURNAL_TEXT, 0, text});
}

void profile_add_interim_text(const struct profile *profile, const char *name, const char *text)
{
    journal_writer_add_interim(profile->writer,
                               &(struct journal_attribute){name, JOURNAL_TEXT, 0, text});
}
