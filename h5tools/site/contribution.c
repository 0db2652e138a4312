#include "h5tools/site/contribution.h"

#include "h5tools/analysis/notes.h"

#include <string.h>

#define GIB 1073741824.0
/* The samples of one busy GPU can average a little over 100%. */
#define GPU_LOAD_SLACK 0.02

/* In the order of the query's columns. The first three are those of `enum grouping`. */
enum column {
    KEY = BY_JOB,
    ID,
    ARRAY_JOB,
    CLUSTER,
    STATE,
    PROFILED,
    FLAGS,
    NOTES,
    STAKE,
    COMPLETE,
    START,
    END,
    ELAPSED,
    DURATION,
    CPUS,
    CPU_SECONDS_HELD,
    CPU_SECONDS_USED,
    GPUS,
    GPU_UTILIZATION,
    NODES,
    MEMORY_REQUESTED,
    MEMORY_USED,
};

/* Version 1 of the database did not store `profiled`. */
#define QUERY                                                                                \
    "SELECT user, account, partition, job_key, job, array_job, cluster, state,"              \
    " coalesce(profiled, node_steps > 0), flags, notes, cpu_hours_at_stake, complete,"       \
    " start_time, end_time, elapsed_seconds, duration_seconds, cpus_held, cpu_seconds_held," \
    " cpu_seconds_used, gpus_held, gpu_utilization, coalesce(nodes_held, nodes),"            \
    " requested_node_memory_bytes, peak_node_memory_bytes FROM chosen"

sqlite3_stmt *contributions_query(struct database *database)
{
    return database_query(database, QUERY, "");
}

sqlite3_stmt *contribution_query(struct database *database, int64_t key)
{
    return database_query(database, QUERY " WHERE job_key = ?", "i", key);
}

static bool lists_word(const char *list, const char *word)
{
    for (const char *at = list; (at = strstr(at, word)); at++) {
        const char after = at[strlen(word)];
        if ((at == list || at[-1] == ' ') && (after == ' ' || !after))
            return true;
    }
    return false;
}

static uint32_t read_kinds(sqlite3_stmt *row)
{
    const char *const stored = row_text(row, STATE), *const state = stored ? stored : "";
    const bool is[JOB_KIND_COUNT] = {
        [JOBS_FAILED] = *state && lists_word("FAILED OUT_OF_MEMORY NODE_FAIL BOOT_FAIL", state),
        [JOBS_TIMED_OUT] = *state && lists_word("TIMEOUT DEADLINE", state),
        [JOBS_WITHOUT_STATE] = !*state,
        [JOBS_WITHOUT_PROFILE] = row_real(row, PROFILED) == 0,
        [JOBS_WITHOUT_ALLOCATION] = isnan(row_real(row, CPUS)),
        [JOBS_INCOMPLETE] = row_real(row, COMPLETE) == 0,
    };
    uint32_t kinds = 0;
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        kinds |= (uint32_t)is[kind] << kind;
    return kinds;
}

struct contribution contribution_read(sqlite3_stmt *row)
{
    struct contribution job = {.key = sqlite3_column_int64(row, KEY),
                               .id = (uint32_t)sqlite3_column_int64(row, ID),
                               .array_job = (uint32_t)sqlite3_column_int64(row, ARRAY_JOB),
                               .cluster = row_text(row, CLUSTER),
                               .kinds = read_kinds(row),
                               .start = row_real(row, START),
                               .end = row_real(row, END),
                               .share = 1,
                               .cpu_hours_at_stake = sqlite3_column_double(row, STAKE)};
    for (enum grouping by = 0; by < BY_JOB; by++)
        job.groups[by] = row_text(row, (int)by);
    const char *const flags = row_text(row, FLAGS), *const notes = row_text(row, NOTES);
    for (enum flag flag = 0; flags && flag < FLAG_COUNT; flag++)
        job.flags |= (uint32_t)lists_word(flags, flag_name(flag)) << flag;
    job.is_shown = job.flags != 0;
    for (enum note_kind kind = 0; notes && !job.is_shown && kind < NOTE_FIRST_MINOR; kind++)
        job.is_shown = lists_word(notes, note_name(kind));

    const double hours = row_real(row, ELAPSED) / SECONDS_PER_HOUR;
    const double node_hours = row_real(row, NODES) * hours;
    job.held[RESOURCE_CPU] = row_real(row, CPU_SECONDS_HELD) / SECONDS_PER_HOUR;
    job.used[RESOURCE_CPU] = row_real(row, CPU_SECONDS_USED) / SECONDS_PER_HOUR;
    job.held[RESOURCE_GPU] = row_real(row, GPUS) * hours;
    job.used[RESOURCE_GPU] =
        row_real(row, GPU_UTILIZATION) * row_real(row, DURATION) / SECONDS_PER_HOUR;
    job.held[RESOURCE_MEMORY] = row_real(row, MEMORY_REQUESTED) / GIB * node_hours;
    job.used[RESOURCE_MEMORY] = row_real(row, MEMORY_USED) / GIB * node_hours;
    job.may_hold_more[RESOURCE_CPU] = job.may_hold_more[RESOURCE_GPU] =
        job.kinds >> JOBS_WITHOUT_ALLOCATION & 1;
    return job;
}

/* If nothing states what a job held, it held at least what it used. */
static void pair_held_and_used(struct contribution *job)
{
    double *const held = job->held, *const used = job->used;
    if (isnan(held[RESOURCE_CPU])) {
        held[RESOURCE_CPU] = used[RESOURCE_CPU];
        job->may_hold_more[RESOURCE_CPU] = true;
    }
    if (isnan(held[RESOURCE_GPU]) && !isnan(used[RESOURCE_GPU])) {
        const double hours = (job->end - job->start) / SECONDS_PER_HOUR;
        const double gpus = fmax(ceil(used[RESOURCE_GPU] / hours - GPU_LOAD_SLACK), 1);
        held[RESOURCE_GPU] = fmax(gpus * hours, used[RESOURCE_GPU]);
        job->may_hold_more[RESOURCE_GPU] = true;
    }
    /* Memory has no such bound, since many sites let a job use more than it requested. */
    if (isnan(held[RESOURCE_MEMORY])) {
        used[RESOURCE_MEMORY] = NAN;
        job->may_hold_more[RESOURCE_MEMORY] = true;
    }
}

void contribution_fit(struct contribution *job, struct period period)
{
    pair_held_and_used(job);
    if (!(job->start < job->end)) {
        job->start = job->end;
        return;
    }
    const double seconds = job->end - job->start;
    job->start = fmax(job->start, period.since);
    job->end = fmin(job->end, period.until);
    job->share = (job->end - job->start) / seconds;
    job->kinds |= (uint32_t)(job->share < 1) << JOBS_PARTLY_OUTSIDE;
    job->cpu_hours_at_stake *= job->share;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        job->held[resource] *= job->share;
        job->used[resource] *= job->share;
    }
}
