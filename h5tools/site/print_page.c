/* scan --format html: the data of the page for management. The scripts in page/ lay it out. */
#include "h5tools/base/human.h"
#include "h5tools/output/html.h"
#include "h5tools/site/print.h"
#include "h5tools/site/unprofiled.h"
#include "h5tools/slurm/configuration.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

extern const unsigned char scan_styles[], scan_scripts[];

/* At most this many users get a paragraph on their CPU-hours. */
#define MOST_CONVERSATIONS 5U
/* A bar names at most this many users, and this many jobs. */
#define MOST_NAMES_OF_A_BAR 5U
/* If a table has very many rows, each lists fewer jobs, so that all together stay within this. */
#define MOST_JOBS_OF_A_TABLE 5000U

static const char *const resource_names[RESOURCE_COUNT] = {"cpu", "gpu", "memory"};
static const char *const kind_names[JOB_KIND_COUNT] = {
    [JOBS_FAILED] = "failed",
    [JOBS_TIMED_OUT] = "timedOut",
    [JOBS_WITHOUT_STATE] = "withoutState",
    [JOBS_WITHOUT_PROFILE] = "withoutProfile",
    [JOBS_WITHOUT_ALLOCATION] = "withoutAllocation",
    [JOBS_INCOMPLETE] = "incomplete",
    [JOBS_PARTLY_OUTSIDE] = "partlyOutside",
};

struct page {
    const struct printing *printing;
    const struct totals *totals;
    json_t *jobs; /* Each job that the page names stands here once, under its key. */
};

static json_t *text_or_null(const char *text)
{
    return text ? json_from_text(text) : json_null();
}

static json_t *date_or_null(double time)
{
    return isfinite(time) ? json_string(human_date((int64_t)time).text) : json_null();
}

/* The page words a period by its first and its last second. */
static json_t *describe_period(struct period period)
{
    if (!(period.since < period.until))
        return json_null();
    return json_pack("{s:o, s:o}", "first", date_or_null(period.since), "last",
                     date_or_null(period.until - 1));
}

/* Jobs */

static json_t *describe_findings(struct database *database, int64_t key)
{
    json_t *findings = json_array();
    sqlite3_stmt *const row = database_query(database,
                                             "SELECT name, evidence FROM flags WHERE job_key = ?"
                                             " ORDER BY cpu_hours_at_stake DESC, position",
                                             "i", key);
    while (database_next(database, row))
        json_push(&findings, json_pack("{s:o, s:o}", "flag", text_or_null(row_text(row, 0)),
                                       "evidence", text_or_null(row_text(row, 1))));
    return findings;
}

static json_t *describe_job(const struct printing *printing, int64_t key)
{
    struct database *const database = printing->database;
    sqlite3_stmt *const figures = contribution_query(database, key);
    sqlite3_stmt *const row = database_query(
        database, "SELECT name, state, array_task, elapsed_seconds FROM jobs WHERE job_key = ?",
        "i", key);
    if (!database_next(database, figures) || !database_next(database, row))
        return NULL;
    struct contribution part = contribution_read(figures);
    contribution_fit(&part, printing->filter->period);
    const struct job_facts facts = {.array_job = isnan(row_real(row, 2)) ? 0 : part.array_job,
                                    .array_task = sqlite3_column_int64(row, 2)};
    json_t *job = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o}", "id", job_label(part.id, &facts).text,
        "user", text_or_null(part.groups[BY_USER]), "name", text_or_null(row_text(row, 0)), "state",
        text_or_null(row_text(row, 1)), "seconds", json_from_number(row_real(row, 3)), "share",
        json_from_number(part.share), "stake", json_from_number(part.cpu_hours_at_stake),
        "hasProfile", !(part.kinds >> JOBS_WITHOUT_PROFILE & 1), "findings",
        describe_findings(database, key));
    for (enum resource resource = 0; resource < RANKED_RESOURCES; resource++)
        json_put(&job, resource_names[resource],
                 json_pack("{s:o, s:o, s:b}", "held", json_from_number(part.held[resource]), "used",
                           json_from_number(part.used[resource]), "mayHoldMore",
                           part.may_hold_more[resource]));
    return job;
}

static json_t *refer_to_job(struct page *page, int64_t key)
{
    char name[24];
    snprintf(name, sizeof name, "%" PRId64, key);
    if (!json_object_get(page->jobs, name))
        json_put(&page->jobs, name, describe_job(page->printing, key));
    return json_integer(key);
}

static json_t *describe_ranking(struct page *page)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(page->totals->ranking.count, page->printing->top); i++) {
        const struct ranked *const entry = &page->totals->ranking.items[i];
        if (entry->flags)
            json_push(&list,
                      json_pack("{s:o, s:I, s:I, s:o}", "job", refer_to_job(page, entry->key),
                                "array", (json_int_t)(entry->array ? entry->id : 0), "flagged",
                                (json_int_t)(entry->array ? entry->array->flagged : 1), "stake",
                                json_from_number(entry->cpu_hours_at_stake)));
    }
    return list;
}

/* Users, accounts and partitions */

static json_t *describe_use(const struct resource_use *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:b, s:b}", "held", json_from_number(use->held),
                     "measured", json_from_number(use->measured_held), "used",
                     json_from_number(use->measured_used), "unused", json_from_number(use->unused),
                     "mayHoldMore", use->may_hold_more, "measuredMayHoldMore",
                     use->measured_may_hold_more);
}

static json_t *describe_group(struct page *page, const struct tally *tally, size_t most_jobs)
{
    const struct sums *const sums = tally->sums;
    json_t *group = json_pack("{s:o, s:I, s:I, s:o}", "name", text_or_null(tally->name), "jobs",
                              (json_int_t)tally->jobs, "flagged", (json_int_t)tally->flagged,
                              "stake", json_from_number(tally->cpu_hours_at_stake));
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        json_put(&group, resource_names[resource], describe_use(&sums->of[resource]));
    json_t *kinds = json_object(), *flags = json_object(), *worst = json_object();
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        if (sums->kinds[kind].jobs > 0)
            json_put(&kinds, kind_names[kind],
                     json_pack("{s:I, s:o, s:o}", "jobs", (json_int_t)sums->kinds[kind].jobs, "cpu",
                               json_from_number(sums->kinds[kind].held[RESOURCE_CPU]), "gpu",
                               json_from_number(sums->kinds[kind].held[RESOURCE_GPU])));
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (sums->jobs_with[flag] > 0)
            json_put(&flags, flag_name(flag), json_integer((json_int_t)sums->jobs_with[flag]));
    for (enum resource resource = 0; resource < RANKED_RESOURCES; resource++) {
        json_t *jobs = json_array();
        for (size_t i = 0; i < MIN(sums->worst[resource].count, most_jobs); i++)
            json_push(&jobs, refer_to_job(page, sums->worst[resource].items[i].key));
        json_put(&worst, resource_names[resource], jobs);
    }
    json_put(&group, "kinds", kinds);
    json_put(&group, "flags", flags);
    json_put(&group, "worst", worst);
    return group;
}

static json_t *describe_flag_costs(struct database *database, const struct tally *user)
{
    double costs[FLAG_COUNT];
    totals_flag_costs(database, user, costs);
    json_t *object = json_object();
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (user->flags >> flag & 1)
            json_put(&object, flag_name(flag), json_from_number(costs[flag]));
    return object;
}

static json_t *describe_groups(struct page *page, enum grouping by)
{
    const struct tallies *const tallies = &page->totals->by[by];
    json_t *groups = json_array();
    for (size_t i = 0; i < tallies->all.count; i++) {
        const struct tally *const tally = tallies->all.items[i];
        json_t *group =
            describe_group(page, tally, MAX(MOST_JOBS_OF_A_TABLE / tallies->all.count, 1));
        if (by == BY_USER && i < MOST_CONVERSATIONS && tally->flagged > 0)
            json_put(&group, "flagCosts", describe_flag_costs(page->printing->database, tally));
        json_push(&groups, group);
    }
    return groups;
}

static json_t *describe_flags(void)
{
    json_t *flags = json_object();
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        json_put(&flags, flag_name(flag),
                 json_pack("{s:s, s:s}", "title", flag_title(flag), "advice", flag_advice(flag)));
    return flags;
}

/* The chart */

static json_t *describe_bar_hours(struct page *page, size_t bar, enum resource resource)
{
    const struct bar_hours *const hours = &page->totals->bars.all.items[bar].of[resource];
    const struct tallies *const all_users = &page->totals->by[BY_USER];
    struct leaders worst_users = {0};
    for (size_t i = 0; i < all_users->all.count; i++) {
        const double unused = (double)all_users->all.items[i]->sums->bars[bar].unused[resource];
        if (unused > 0)
            leaders_offer(&worst_users, (struct leader){(int64_t)i, .cost = unused});
    }
    json_t *users = json_array(), *jobs = json_array();
    for (size_t i = 0; i < MIN(worst_users.count, MOST_NAMES_OF_A_BAR); i++)
        json_push(&users, json_pack("{s:I, s:o}", "user", (json_int_t)worst_users.items[i].key,
                                    "unused", json_from_number(worst_users.items[i].cost)));
    for (size_t i = 0; i < MIN(hours->jobs.count, MOST_NAMES_OF_A_BAR); i++)
        json_push(&jobs,
                  json_pack("{s:o, s:o}", "job", refer_to_job(page, hours->jobs.items[i].key),
                            "unused", json_from_number(hours->jobs.items[i].cost)));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "held", json_from_number(hours->held), "used",
                     json_from_number(hours->used), "unmeasured",
                     json_from_number(hours->unmeasured), "users", users, "jobs", jobs);
}

static json_t *describe_chart(struct page *page)
{
    const struct bars *const bars = &page->totals->bars;
    json_t *units = json_object();
    for (size_t i = 0; i < bars->series.count; i++) {
        const struct bar_series *const series = &bars->series.items[i];
        json_t *list = json_array();
        for (size_t at = series->first; at < series->first + series->count; at++) {
            json_t *bar = describe_period(bars->all.items[at].period);
            for (enum resource resource = 0; resource < RANKED_RESOURCES; resource++)
                json_put(&bar, resource_names[resource], describe_bar_hours(page, at, resource));
            json_push(&list, bar);
        }
        json_put(&units, series->unit, list);
    }
    return units;
}

/* The whole page */

/* "March 2024" if all of the span lies in that month. */
static struct human name_span(struct period span)
{
    struct human months[2], dates[2], name;
    for (int i = 0; i < 2; i++) {
        const time_t moment = (time_t)(i ? span.until - 1 : span.since);
        struct tm date = {0};
        localtime_r(&moment, &date);
        strftime(months[i].text, sizeof months[i].text, "%B %Y", &date);
        dates[i] = human_date(moment);
    }
    if (strcmp(months[0].text, months[1].text) == 0)
        snprintf(name.text, sizeof name.text, " in %.30s", months[0].text);
    else
        snprintf(name.text, sizeof name.text, " from %.10s to %.10s", dates[0].text, dates[1].text);
    return span.since < span.until ? name : (struct human){""};
}

/*
 * If no job names its cluster, a report from the database alone is titled with this host's cluster.
 * Files under a PATH may be from anywhere.
 */
static char *make_title(const struct page *page, struct error *error)
{
    const struct tallies *const named = &page->totals->clusters;
    struct cluster here = {0};
    if (named->all.count == 0 && !page->printing->has_scanned)
        cluster_read(&here);
    const char *name = *here.name ? here.name : "the cluster";
    for (size_t i = 0, most = 0; i < named->all.count; i++)
        if (named->all.items[i]->jobs > most) {
            most = named->all.items[i]->jobs;
            name = named->all.items[i]->name;
        }
    const char *const others = named->all.count > 2   ? " and other clusters"
                               : named->all.count > 1 ? " and another cluster"
                                                      : "";
    return format_text(error, "Use of %s%s%s", name, others, name_span(page->totals->span).text);
}

static json_t *describe_all(struct page *page, const char *title)
{
    const struct printing *const printing = page->printing;
    const struct scan_filter *const filter = printing->filter;
    const struct period span = page->totals->span;
    const struct period past = {span.since, fmin(span.until, (double)time(NULL))};
    json_t *data = json_pack(
        "{s:o, s:o, s:o, s:o, s:b, s:s, s:o}", "title", json_from_text(title), "span",
        describe_period(span), "unlisted",
        describe_period(unprofiled_first_gap(printing->database, past, printing->has_scanned)),
        "user", text_or_null(filter->user), "hasChosenJobs", filter->jobs != NULL, "by",
        grouping_name(printing->by), "flags", describe_flags());
    json_put(&data, "total", describe_group(page, &page->totals->total, MOST_LEADERS));
    json_put(&data, "chart", describe_chart(page));
    json_put(&data, "ranking", describe_ranking(page));
    json_t *groups = json_object();
    for (enum grouping by = 0; by < BY_JOB; by++)
        json_put(&groups, grouping_name(by), describe_groups(page, by));
    json_put(&data, "groups", groups);
    json_put(&data, "jobs", page->jobs);
    return data;
}

bool scan_print_page(const struct printing *printing, const struct totals *totals,
                     struct error *error)
{
    FILE *const stream = printing->output->stream;
    struct page page = {printing, totals, NULL};
    char *const title = make_title(&page, error);
    if (!title)
        return false;
    page.jobs = json_object();
    json_t *const data = describe_all(&page, title);
    const struct html_page frame = {title, scan_styles, scan_scripts, false};
    bool printed = database_check(printing->database, error);
    if (printed) {
        html_begin(&frame, stream);
        fputs("<main></main>\n<noscript>This page needs JavaScript.</noscript>\n", stream);
        printed = html_data(json_incref(data), 10, stream, error);
    }
    if (printed)
        html_end(&frame, stream);
    json_decref(data);
    free(title);
    return printed;
}
