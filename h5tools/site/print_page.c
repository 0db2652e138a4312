/* scan --format html: the data of the page for management. page/page.js lays it out. */
#include "h5tools/base/human.h"
#include "h5tools/output/html.h"
#include "h5tools/site/print.h"

#include <string.h>
#include <sys/param.h>

extern const unsigned char scan_styles[], scan_scripts[];

/* So many users get a paragraph. */
#define MOST_CONVERSATIONS 5U

static json_t *text_or_null(const char *text)
{
    return text ? json_from_text(text) : json_null();
}

static json_t *describe_group(const struct tally *tally)
{
    json_t *group = json_pack("{s:o, s:I, s:I}", "name", text_or_null(tally->name), "jobs",
                              (json_int_t)tally->jobs, "flagged", (json_int_t)tally->flagged);
    struct group_figure figures[GROUP_FIGURES];
    group_figures(tally, figures);
    for (size_t i = 0; i < GROUP_FIGURES; i++)
        json_put(&group, figures[i].name, json_from_number(figures[i].value));
    return group;
}

static json_t *describe_flags(const struct tally *tally)
{
    json_t *flags = json_array();
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (tally->sums->jobs_with[flag] > 0)
            json_push(&flags, json_pack("{s:s, s:s, s:s, s:I}", "name", flag_name(flag), "title",
                                        flag_title(flag), "advice", flag_advice(flag), "jobs",
                                        (json_int_t)tally->sums->jobs_with[flag]));
    return flags;
}

static json_t *describe_job(struct database *database, const struct ranked *entry)
{
    sqlite3_stmt *row = database_query(
        database, "SELECT user, name, duration_seconds, job FROM jobs WHERE job_key = ?", "i",
        entry->key);
    if (!database_next(database, row))
        return NULL;
    json_t *job = json_pack(
        "{s:I, s:o, s:o, s:o, s:I, s:I, s:o}", "job", (json_int_t)entry->id, "user",
        text_or_null(row_text(row, 0)), "name", text_or_null(row_text(row, 1)), "duration_seconds",
        json_from_number(row_real(row, 2)), "worst_job", (json_int_t)sqlite3_column_int64(row, 3),
        "jobs", (json_int_t)(entry->array ? entry->array->jobs : 1), "cpu_hours_at_stake",
        json_from_number(entry->cpu_hours_at_stake));
    json_put(&job, "flags", json_string(flag_names(entry->flags).text));
    json_t *findings = json_array();
    for (row = database_flags(database, entry->key); database_next(database, row);)
        json_push(&findings, json_pack("{s:o, s:o}", "evidence",
                                       text_or_null(row_text(row, FLAG_COLUMN_EVIDENCE)), "advice",
                                       text_or_null(row_text(row, FLAG_COLUMN_ADVICE))));
    json_put(&job, "findings", findings);
    return job;
}

static json_t *describe_conversations(struct database *database, const struct tallies *users)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(users->all.count, MOST_CONVERSATIONS); i++) {
        const struct tally *const tally = users->all.items[i];
        if (tally->flagged == 0)
            break;
        json_t *user = describe_group(tally);
        json_put(&user, "flags", describe_flags(tally));
        json_put(&user, "worst", describe_job(database, &tally->worst));
        json_push(&list, user);
    }
    return list;
}

/* The period of the chart, as hours counted from the totals' first. */
struct chart_span {
    size_t first, end;
};

static struct chart_span span_of(const struct totals *totals, const struct scan_filter *filter)
{
    /* The last hour only closes the sums. */
    const double count = fmax((double)totals->hours.count - 1, 0);
    const double first = floor(filter->since / SECONDS_PER_HOUR) - (double)totals->first_hour;
    const double end = ceil(filter->until / SECONDS_PER_HOUR) - (double)totals->first_hour;
    return (struct chart_span){(size_t)fmin(fmax(first, 0), count),
                               (size_t)fmax(fmin(end, count), 0)};
}

/* Bars begin where the site's own days and months do: an hour belongs with those of its label. */
static json_t *describe_time(const struct totals *totals, struct chart_span span)
{
    static const struct {
        size_t most_hours;
        const char *name;
        int label_length; /* Of the start of an ISO date. */
    } units[] = {{72, "hour", 13},
                 {(size_t)200 * 24, "day", 10},
                 {(size_t)15 * 366 * 24, "month", 7},
                 {SIZE_MAX, "year", 4}};
    size_t unit = 0;
    while (span.end > span.first && span.end - span.first > units[unit].most_hours)
        unit++;
    json_t *bars = json_array();
    char label[32] = "", next[32] = "";
    struct hour sum = {0};
    for (size_t i = span.first; i <= span.end; i++) {
        snprintf(next, sizeof next, "%.*s", units[unit].label_length,
                 human_date((totals->first_hour + (int64_t)i) * 3600).text);
        if (i > span.first && (i == span.end || strcmp(label, next) != 0)) {
            json_push(&bars, json_pack("{s:s, s:f, s:f, s:f}", "label", label, "used",
                                       fmax(sum.cpu_hours_used, 0), "unused",
                                       fmax(sum.cpu_hours_unused, 0), "unmeasured",
                                       fmax(sum.cpu_hours_unmeasured, 0)));
            sum = (struct hour){0};
        }
        memcpy(label, next, sizeof label);
        if (i < span.end)
            hour_add(&sum, &totals->hours.items[i], 1);
    }
    return json_pack("{s:s, s:o}", "unit", units[unit].name, "bars", bars);
}

static json_t *date_or_null(double time)
{
    return isfinite(time) ? json_string(human_date((int64_t)time).text) : json_null();
}

static json_t *describe_all(const struct printing *printing, const struct totals *totals)
{
    const struct scan_filter *const filter = printing->filter;
    const struct resource_use *const cpu = &totals->total.sums->of[RESOURCE_CPU];
    json_t *data =
        json_pack("{s:o, s:o, s:o, s:b, s:s, s:I, s:I, s:o}", "since", date_or_null(filter->since),
                  "until", date_or_null(filter->until), "user", text_or_null(filter->user),
                  "hasChosenJobs", filter->jobs != NULL, "by", grouping_name(printing->by), "top",
                  (json_int_t)MIN(printing->top, (size_t)INT32_MAX), "incomplete",
                  (json_int_t)totals->incomplete, "unmeasured",
                  json_from_number(cpu->held - fmax(cpu->measured_held, 0)));
    json_put(&data, "withoutAllocation", json_integer((json_int_t)totals->without_allocation));
    json_put(&data, "total", describe_group(&totals->total));
    json_put(&data, "flags", describe_flags(&totals->total));
    json_put(&data, "time", describe_time(totals, span_of(totals, filter)));
    json_put(&data, "conversations",
             describe_conversations(printing->database, &totals->by[BY_USER]));
    for (enum grouping by = 0; by < BY_JOB; by++) {
        json_t *groups = json_array();
        for (size_t i = 0; i < totals->by[by].all.count; i++)
            json_push(&groups, describe_group(totals->by[by].all.items[i]));
        char key[16];
        snprintf(key, sizeof key, "%ss", grouping_name(by));
        json_put(&data, key, groups);
    }
    json_t *jobs = json_array();
    for (size_t i = 0; i < MIN(totals->ranking.count, printing->top); i++)
        if (totals->ranking.items[i].flags)
            json_push(&jobs, describe_job(printing->database, &totals->ranking.items[i]));
    json_put(&data, "jobs", jobs);
    return data;
}

bool scan_print_page(const struct printing *printing, const struct totals *totals,
                     struct error *error)
{
    FILE *const stream = printing->output->stream;
    json_t *const data = describe_all(printing, totals);
    if (!database_check(printing->database, error)) {
        json_decref(data);
        return false;
    }
    const struct html_page page = {"Cluster use", scan_styles, scan_scripts, false};
    html_begin(&page, stream);
    fputs("<main></main>\n<noscript>This page needs JavaScript.</noscript>\n", stream);
    if (!html_data(data, 10, stream, error))
        return false;
    html_end(&page, stream);
    return true;
}
