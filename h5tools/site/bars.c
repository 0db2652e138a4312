#include "h5tools/site/bars.h"

#include <time.h>

#define SECONDS_PER_DAY 86400.0

enum unit {
    HOUR,
    DAY,
    WEEK,
    MONTH,
    YEAR,
};

/* A unit is offered for a period of more than `least_days`, and up to `most_days`. */
static const struct {
    const char *name;
    double least_days, most_days;
} units[] = {
    [HOUR] = {"hour", 0, 3},
    [DAY] = {"day", 3, 200},
    [WEEK] = {"week", 8, 2 * 366},
    [MONTH] = {"month", 63, 15 * 366},
    [YEAR] = {"year", 2 * 366, (double)INFINITY},
};

/* Where the unit that holds `time` ends, in the local zone. A week starts on Monday. */
static double end_of_unit(enum unit unit, double time)
{
    const time_t moment = (time_t)time;
    struct tm date;
    localtime_r(&moment, &date);
    if (unit == HOUR)
        return time + SECONDS_PER_HOUR - date.tm_min * 60 - date.tm_sec;
    struct tm next = {
        .tm_year = date.tm_year + (unit == YEAR),
        .tm_mon = unit == YEAR ? 0 : date.tm_mon + (unit == MONTH),
        .tm_mday = unit == DAY    ? date.tm_mday + 1
                   : unit == WEEK ? date.tm_mday + 7 - (date.tm_wday + 6) % 7
                                  : 1,
        .tm_isdst = -1,
    };
    /* Where the clocks skip midnight, mktime() may choose a time before the gap. */
    const double end = (double)mktime(&next);
    return end > time ? end : time + SECONDS_PER_HOUR;
}

bool bars_lay_out(struct bars *bars, struct period span, struct error *error)
{
    const double days = (span.until - span.since) / SECONDS_PER_DAY;
    for (enum unit unit = HOUR; unit <= YEAR; unit++) {
        if (!(days > units[unit].least_days && days <= units[unit].most_days))
            continue;
        struct bar_series series = {units[unit].name, bars->all.count, 0};
        for (struct period period = {.until = span.since}; period.until < span.until;
             series.count++) {
            period =
                (struct period){period.until, fmin(end_of_unit(unit, period.until), span.until)};
            if (!array_push(&bars->all, (struct bar){.period = period}, error))
                return false;
        }
        if (!array_push(&bars->series, series, error))
            return false;
    }
    return true;
}

static size_t bar_at(const struct bars *bars, const struct bar_series *series, double time)
{
    size_t first = series->first;
    for (size_t last = first + series->count - 1; first < last;) {
        const size_t middle = first + (last - first) / 2;
        if (bars->all.items[middle].period.until <= time)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

static void add_to_bar(struct bar *bar, const struct contribution *job, struct users_bar *user)
{
    const double within = fmin(job->end, bar->period.until) - fmax(job->start, bar->period.since);
    const double share = job->end > job->start ? within / (job->end - job->start) : 1;
    for (enum resource resource = 0; resource < RANKED_RESOURCES; resource++) {
        struct bar_hours *const hours = &bar->of[resource];
        const double held = job->held[resource] * share, used = job->used[resource] * share;
        const double unused = contribution_unused(job, resource) * share;
        if (isnan(held))
            continue;
        hours->held += held;
        if (isnan(used))
            hours->unmeasured += held;
        else
            hours->used += used;
        if (unused > 0) {
            user->unused[resource] += (float)unused;
            leaders_offer(&hours->jobs, (struct leader){job->key, unused, held});
        }
    }
}

void bars_add(struct bars *bars, const struct contribution *job, struct users_bar *users)
{
    for (size_t i = 0; i < bars->series.count && !isnan(job->end); i++) {
        const struct bar_series *const series = &bars->series.items[i];
        size_t at = bar_at(bars, series, job->start);
        do
            add_to_bar(&bars->all.items[at], job, &users[at]);
        while (++at < series->first + series->count && bars->all.items[at].period.since < job->end);
    }
}

void bars_free(struct bars *bars)
{
    array_free(&bars->all);
    array_free(&bars->series);
}
