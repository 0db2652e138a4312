#include "h5tools/site/totals.h"

#include "h5tools/analysis/notes.h"

#include <search.h>
#include <string.h>

#define GIB 1073741824.0
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* In the order of the query's columns. The first three are those of `enum grouping`. */
enum column {
    KEY = BY_JOB,
    ID,
    ARRAY_JOB,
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

static const char query[] =
    "SELECT user, account, partition, job_key, job, array_job, flags, notes, cpu_hours_at_stake,"
    " complete, start_time, end_time, elapsed_seconds, duration_seconds, cpus_held,"
    " cpu_seconds_held, cpu_seconds_used, gpus_held,"
    " gpu_utilization, coalesce(nodes_held, nodes), requested_node_memory_bytes,"
    " peak_node_memory_bytes FROM chosen";

/* What one job adds. */
struct contribution {
    struct ranked rank;
    bool is_shown;
    double start, end;
    double held[RESOURCE_COUNT], used[RESOURCE_COUNT];
};

const char *grouping_name(enum grouping by)
{
    static const char *const names[] = {"user", "account", "partition", "job"};
    return names[by];
}

struct flag_names flag_names(uint32_t flags)
{
    struct flag_names names = {""};
    char *end = names.text;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flags >> flag & 1)
            end = stpcpy(stpcpy(end, end > names.text ? " " : ""), flag_name(flag));
    return names;
}

static bool lists_word(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = list; at && (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static struct contribution read_job(sqlite3_stmt *row)
{
    struct contribution job = {.rank = {.key = sqlite3_column_int64(row, KEY),
                                        .cpu_hours_at_stake = sqlite3_column_double(row, STAKE),
                                        .id = (uint32_t)sqlite3_column_int64(row, ID)},
                               .start = row_real(row, START),
                               .end = row_real(row, END)};
    const char *const flags = row_text(row, FLAGS), *const notes = row_text(row, NOTES);
    for (enum flag flag = 0; flags && flag < FLAG_COUNT; flag++)
        job.rank.flags |= (uint32_t)lists_word(flags, flag_name(flag)) << flag;
    job.is_shown = job.rank.flags != 0;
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
    return job;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *const a = left, *const b = right;
    int order = COMPARE(b->cpu_hours_at_stake, a->cpu_hours_at_stake);
    order = order ? order : __builtin_popcount(b->flags) - __builtin_popcount(a->flags);
    order = order ? order : COMPARE(a->id, b->id);
    return order ? order : COMPARE(a->key, b->key);
}

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static void count_job(struct tally *tally, const struct contribution *job)
{
    tally->jobs++;
    tally->flagged += job->rank.flags != 0;
    tally->flags |= job->rank.flags;
    tally->cpu_hours_at_stake += job->rank.cpu_hours_at_stake;
    if (job->is_shown && (!tally->worst.key || compare_ranks(&job->rank, &tally->worst) < 0))
        tally->worst = job->rank;
    if (!tally->sums)
        return;
    for (uint32_t flags = job->rank.flags; flags; flags &= flags - 1)
        tally->sums->jobs_with[__builtin_ctz(flags)]++;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        struct resource_use *const use = &tally->sums->of[resource];
        const double held = job->held[resource], used = job->used[resource];
        add_known(&use->held, held);
        add_known(&use->used, used);
        if (!isnan(held + used)) {
            add_known(&use->measured_held, held);
            add_known(&use->measured_used, used);
        }
    }
}

static bool start_sums(struct tally *tally, struct error *error)
{
    tally->sums = allocate(1, sizeof *tally->sums, error);
    for (enum resource resource = 0; tally->sums && resource < RESOURCE_COUNT; resource++)
        tally->sums->of[resource] = (struct resource_use){NAN, NAN, NAN, NAN};
    return tally->sums;
}

static int compare_names(const void *left, const void *right)
{
    const struct tally *const a = left, *const b = right;
    if (a->array_job != b->array_job)
        return COMPARE(a->array_job, b->array_job);
    return a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
}

/* An array borrows its name from its user's tally. */
static struct tally *find_tally(struct tallies *tallies, const char *name, uint32_t array_job,
                                struct error *error)
{
    // NOLINTNEXTLINE(*-no-int-to-ptr): only a key, which is not written to.
    const struct tally wanted = {.name = (char *)(uintptr_t)name, .array_job = array_job};
    struct tally *const *const known = tfind(&wanted, &tallies->index, compare_names);
    if (known)
        return *known;
    struct tally *const tally = allocate(1, sizeof *tally, error);
    if (!tally || !array_push(&tallies->all, tally, error)) {
        free(tally);
        return NULL;
    }
    tally->array_job = array_job;
    if (array_job)
        tally->name = wanted.name;
    else if ((name && !(tally->name = copy_text(name, error))) || !start_sums(tally, error))
        return NULL;
    return tsearch(tally, &tallies->index, compare_names) || fail_memory(error) ? tally : NULL;
}

static bool start_hours(struct database *database, struct totals *totals, struct error *error)
{
    sqlite3_stmt *const row =
        database_query(database, "SELECT min(start_time), max(end_time) FROM chosen", "");
    if (!database_next(database, row) || isnan(row_real(row, 0) + row_real(row, 1)))
        return true;
    totals->first_hour = sqlite3_column_int64(row, 0) / 3600;
    const int64_t count = sqlite3_column_int64(row, 1) / 3600 - totals->first_hour + 2;
    if (totals->first_hour < 0 || count < 2 || count > INT64_C(400) * 366 * 24)
        return fail(error, "%s: its jobs' times are impossible", database->name);
    if (!array_reserve(&totals->hours, (size_t)count, error))
        return false;
    totals->hours.count = (size_t)count;
    return true;
}

void hour_add(struct hour *hour, const struct hour *rates, double share)
{
    hour->cpu_hours_used += rates->cpu_hours_used * share;
    hour->cpu_hours_unused += rates->cpu_hours_unused * share;
    hour->cpu_hours_unmeasured += rates->cpu_hours_unmeasured * share;
}

/* Until the pass ends, an hour holds its difference from the one before. A long job costs no more.
 */
static void change_rates(struct totals *totals, double time, const struct hour *rates, double sign)
{
    const double position = time / SECONDS_PER_HOUR - (double)totals->first_hour;
    const double part = position - floor(position);
    struct hour *const hour = &totals->hours.items[(size_t)position];
    hour_add(hour, rates, sign * (1 - part));
    hour_add(hour + 1, rates, sign * part);
}

static void spread_job(struct totals *totals, const struct contribution *job)
{
    const double held = job->held[RESOURCE_CPU], used = job->used[RESOURCE_CPU];
    const double hours = (job->end - job->start) / SECONDS_PER_HOUR;
    if (!(hours > 0))
        return;
    const struct hour rates = {fmax(used, 0) / hours, fmax(held - used, 0) / hours,
                               isnan(used) ? fmax(held, 0) / hours : 0};
    change_rates(totals, job->start, &rates, 1);
    change_rates(totals, job->end, &rates, -1);
}

static bool add_job(struct totals *totals, sqlite3_stmt *row, struct error *error)
{
    const struct contribution job = read_job(row);
    count_job(&totals->total, &job);
    totals->incomplete += row_real(row, COMPLETE) == 0;
    totals->without_allocation += isnan(row_real(row, CPUS)) != 0;
    if (totals->hours.count > 0)
        spread_job(totals, &job);
    struct tally *tallies[BY_JOB];
    for (enum grouping by = 0; by < BY_JOB; by++) {
        if (!(tallies[by] = find_tally(&totals->by[by], row_text(row, (int)by), 0, error)))
            return false;
        count_job(tallies[by], &job);
    }
    const uint32_t array_job = (uint32_t)sqlite3_column_int64(row, ARRAY_JOB);
    if (!array_job)
        return !job.is_shown || array_push(&totals->ranking, job.rank, error);
    struct tally *const array =
        find_tally(&totals->arrays, tallies[BY_USER]->name, array_job, error);
    if (array)
        count_job(array, &job);
    return array;
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct tally *const a = *(struct tally *const *)left, *const b =
                                                                    *(struct tally *const *)right;
    int order = COMPARE(b->cpu_hours_at_stake, a->cpu_hours_at_stake);
    order = order ? order : COMPARE(b->flagged > 0, a->flagged > 0);
    order = order ? order
                  : COMPARE(fmax(b->sums->of[RESOURCE_CPU].held, 0),
                            fmax(a->sums->of[RESOURCE_CPU].held, 0));
    return order ? order : compare_names(a, b);
}

static bool finish(struct totals *totals, struct error *error)
{
    for (size_t i = 0; i < totals->arrays.all.count; i++) {
        const struct tally *const array = totals->arrays.all.items[i];
        const struct ranked folded = {array->worst.key, array->cpu_hours_at_stake, array,
                                      array->array_job, array->flags};
        if (folded.key &&
            !array_push(&totals->ranking, array->jobs > 1 ? folded : array->worst, error))
            return false;
    }
    if (totals->ranking.count > 0)
        qsort(totals->ranking.items, totals->ranking.count, sizeof(struct ranked), compare_ranks);
    for (enum grouping by = 0; by < BY_JOB && totals->total.jobs > 0; by++)
        qsort(totals->by[by].all.items, totals->by[by].all.count, sizeof(struct tally *),
              compare_worst_first);
    for (size_t i = 1; i < totals->hours.count; i++)
        hour_add(&totals->hours.items[i], &totals->hours.items[i - 1], 1);
    return true;
}

bool totals_add_up(struct database *database, bool over_time, struct totals *totals,
                   struct error *error)
{
    *totals = (struct totals){0};
    if (!start_sums(&totals->total, error) || (over_time && !start_hours(database, totals, error)))
        return false;
    sqlite3_stmt *const row = database_query(database, query, "");
    while (database_next(database, row))
        if (!add_job(totals, row, error))
            return false;
    return database_check(database, error) && finish(totals, error);
}

static void keep_tally(void *tally)
{
    (void)tally;
}

static void free_tallies(struct tallies *tallies)
{
    tdestroy(tallies->index, keep_tally);
    for (size_t i = 0; i < tallies->all.count; i++) {
        if (!tallies->all.items[i]->array_job)
            free(tallies->all.items[i]->name);
        free(tallies->all.items[i]->sums);
        free(tallies->all.items[i]);
    }
    array_free(&tallies->all);
}

void totals_free(struct totals *totals)
{
    for (enum grouping by = 0; by < BY_JOB; by++)
        free_tallies(&totals->by[by]);
    free_tallies(&totals->arrays);
    free(totals->total.sums);
    array_free(&totals->ranking);
    array_free(&totals->hours);
}
