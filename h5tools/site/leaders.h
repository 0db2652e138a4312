/* The few costliest of many things, found in one pass. */
#ifndef H5TOOLS_SITE_LEADERS_H
#define H5TOOLS_SITE_LEADERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_LEADERS 10U

struct leader {
    int64_t key;
    double cost;
    double size; /* It decides between equal costs. */
};

/* Start from {0}. The costliest comes first, and of equals, the one that was offered first. */
struct leaders {
    size_t count;
    struct leader items[MOST_LEADERS];
};

static inline bool leader_precedes(struct leader a, struct leader b)
{
    return a.cost > b.cost || (a.cost == b.cost && a.size > b.size);
}

static inline void leaders_offer(struct leaders *leaders, struct leader offer)
{
    size_t at = leaders->count;
    for (; at > 0 && leader_precedes(offer, leaders->items[at - 1]); at--)
        if (at < MOST_LEADERS)
            leaders->items[at] = leaders->items[at - 1];
    if (at < MOST_LEADERS)
        leaders->items[at] = offer;
    leaders->count += leaders->count < MOST_LEADERS;
}

#endif
