/*
 * The page's chart: the hours of each day, week or other unit of the site's own calendar, and the
 * users and jobs that left most of them unused. A job is spread evenly over its run.
 */
#ifndef H5TOOLS_SITE_BARS_H
#define H5TOOLS_SITE_BARS_H

#include "h5tools/site/contribution.h"
#include "h5tools/site/leaders.h"

struct bar_hours {
    double held, used;
    double unmeasured;   /* The part of `held` whose use is unknown. */
    struct leaders jobs; /* Their cost is their unused hours within the bar. */
};

struct bar {
    struct period period;
    struct bar_hours of[RANKED_RESOURCES];
};

/* The bars of one unit, which are `count` of all the bars from `first` on. */
struct bar_series {
    const char *unit; /* "hour", "day", "week", "month" or "year". */
    size_t first, count;
};

/* Start from {0}. */
struct bars {
    ARRAY(struct bar) all;
    ARRAY(struct bar_series) series; /* Each unit that suits the span, the shortest first. */
};

/* A user's unused hours in one bar. Each user has one for every bar, so they are kept small. */
struct users_bar {
    float unused[RANKED_RESOURCES];
};

bool bars_lay_out(struct bars *bars, struct period span, struct error *error);
/* The job lies within the span. `users` has its user's part of each bar. */
void bars_add(struct bars *bars, const struct contribution *job, struct users_bar *users);
void bars_free(struct bars *bars);

#endif
