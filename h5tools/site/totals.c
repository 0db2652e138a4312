#include "h5tools/site/totals.h"

#include <search.h>
#include <string.h>

#define SECONDS_PER_YEAR (366 * 86400.0)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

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

static struct ranked rank_of(const struct contribution *job)
{
    return (struct ranked){job->key, job->cpu_hours_at_stake, NULL, job->id, job->flags};
}

static void add_use(struct resource_use *use, const struct contribution *job,
                    enum resource resource)
{
    const double held = job->held[resource], used = job->used[resource];
    add_known(&use->held, held);
    add_known(&use->used, used);
    use->may_hold_more |= job->may_hold_more[resource];
    if (isnan(held + used))
        return;
    add_known(&use->measured_held, held);
    add_known(&use->measured_used, used);
    add_known(&use->unused, contribution_unused(job, resource));
    use->measured_may_hold_more |= job->may_hold_more[resource];
}

static void add_to_sums(struct sums *sums, const struct contribution *job)
{
    for (uint32_t flags = job->flags; flags; flags &= flags - 1)
        sums->jobs_with[__builtin_ctz(flags)]++;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        add_use(&sums->of[resource], job, resource);
    for (uint32_t kinds = job->kinds; kinds; kinds &= kinds - 1) {
        struct kind_sums *const kind = &sums->kinds[__builtin_ctz(kinds)];
        kind->jobs++;
        for (enum resource resource = 0; resource < RANKED_RESOURCES; resource++)
            add_known(&kind->held[resource], job->held[resource]);
    }
    const double cpu_hours = or_zero(job->held[RESOURCE_CPU]);
    const double idle_gpu_hours = contribution_unused(job, RESOURCE_GPU);
    leaders_offer(&sums->worst[RESOURCE_CPU],
                  (struct leader){job->key, job->cpu_hours_at_stake, cpu_hours});
    if (idle_gpu_hours > 0)
        leaders_offer(&sums->worst[RESOURCE_GPU],
                      (struct leader){job->key, idle_gpu_hours, cpu_hours});
}

static void count_job(struct tally *tally, const struct contribution *job)
{
    const struct ranked rank = rank_of(job);
    tally->jobs++;
    tally->flagged += job->flags != 0;
    tally->flags |= job->flags;
    tally->cpu_hours_at_stake += job->cpu_hours_at_stake;
    if (job->is_shown && (!tally->worst.key || compare_ranks(&rank, &tally->worst) < 0))
        tally->worst = rank;
    if (tally->sums)
        add_to_sums(tally->sums, job);
}

static bool start_sums(struct tally *tally, struct error *error)
{
    tally->sums = allocate(1, sizeof *tally->sums, error);
    for (enum resource resource = 0; tally->sums && resource < RESOURCE_COUNT; resource++)
        tally->sums->of[resource] = (struct resource_use){NAN, NAN, NAN, NAN, .unused = NAN};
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

/* A period of up to a year is drawn whole, and a longer one only where it has jobs. */
static bool start_chart(struct database *database, struct period period, struct totals *totals,
                        struct error *error)
{
    if (period.until - period.since > SECONDS_PER_YEAR) {
        sqlite3_stmt *const row = database_query(
            database, "SELECT min(coalesce(start_time, end_time)), max(end_time) FROM chosen", "");
        if (!database_next(database, row) || isnan(row_real(row, 1)))
            return true;
        const double first = row_real(row, 0), last = fmax(row_real(row, 1), first + 1);
        if (first < 0 || last > 1000 * SECONDS_PER_YEAR)
            return fail(error, "%s: its jobs' times are impossible", database->name);
        period = (struct period){fmax(period.since, first), fmin(period.until, last)};
    }
    totals->span = period;
    return bars_lay_out(&totals->bars, period, error);
}

static bool add_for_page(struct totals *totals, const struct contribution *job, struct sums *user,
                         struct error *error)
{
    if (!user->bars && !(user->bars = allocate(totals->bars.all.count, sizeof *user->bars, error)))
        return false;
    bars_add(&totals->bars, job, user->bars);
    /* If a job has only one flag, all its hours at stake are that flag's, which saves a query. */
    const int flags = __builtin_popcount(job->flags);
    if (flags == 1)
        user->cost_of_lone_flags[__builtin_ctz(job->flags)] += job->cpu_hours_at_stake;
    if (job->cluster) {
        struct tally *const cluster = find_tally(&totals->clusters, job->cluster, 0, error);
        if (!cluster)
            return false;
        cluster->jobs++;
    }
    return flags < 2 || array_push(&user->with_several_flags,
                                   ((struct counted_part){job->key, job->share}), error);
}

static bool add_job(struct totals *totals, const struct scan_filter *filter, sqlite3_stmt *row,
                    struct error *error)
{
    struct contribution job = contribution_read(row);
    if (filter->is_for_page)
        contribution_fit(&job, filter->period);
    count_job(&totals->total, &job);
    struct tally *tallies[BY_JOB];
    for (enum grouping by = 0; by < BY_JOB; by++) {
        if (!(tallies[by] = find_tally(&totals->by[by], job.groups[by], 0, error)))
            return false;
        count_job(tallies[by], &job);
    }
    if (filter->is_for_page && !add_for_page(totals, &job, tallies[BY_USER]->sums, error))
        return false;
    if (!job.array_job)
        return !job.is_shown || array_push(&totals->ranking, rank_of(&job), error);
    struct tally *const array =
        find_tally(&totals->arrays, tallies[BY_USER]->name, job.array_job, error);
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
    return true;
}

bool totals_add_up(struct database *database, const struct scan_filter *filter,
                   struct totals *totals, struct error *error)
{
    *totals = (struct totals){0};
    if (!start_sums(&totals->total, error) ||
        (filter->is_for_page && !start_chart(database, filter->period, totals, error)))
        return false;
    sqlite3_stmt *const row = contributions_query(database);
    while (database_next(database, row))
        if (!add_job(totals, filter, row, error))
            return false;
    return database_check(database, error) && finish(totals, error);
}

void totals_flag_costs(struct database *database, const struct tally *user,
                       double costs[FLAG_COUNT])
{
    const struct sums *const sums = user->sums;
    memcpy(costs, sums->cost_of_lone_flags, sizeof sums->cost_of_lone_flags);
    for (size_t i = 0; i < sums->with_several_flags.count; i++) {
        const struct counted_part job = sums->with_several_flags.items[i];
        sqlite3_stmt *const row = database_query(
            database, "SELECT name, cpu_hours_at_stake FROM flags WHERE job_key = ?", "i", job.key);
        while (database_next(database, row)) {
            const char *const name = row_text(row, 0);
            for (enum flag flag = 0; name && flag < FLAG_COUNT; flag++)
                if (strcmp(name, flag_name(flag)) == 0)
                    costs[flag] += job.share * sqlite3_column_double(row, 1);
        }
    }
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
        struct sums *const sums = tallies->all.items[i]->sums;
        if (sums) {
            free(sums->bars);
            array_free(&sums->with_several_flags);
        }
        free(sums);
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
    free_tallies(&totals->clusters);
    bars_free(&totals->bars);
}
