/* Clock times for a page or a mail. Its reader may be anywhere, so each names its zone. */
#ifndef H5TOOLS_OUTPUT_CLOCK_H
#define H5TOOLS_OUTPUT_CLOCK_H

#include "h5tools/base/human.h"

struct zone {
    char name[16]; /* "UTC" or "UTC+01:00" */
    int offset;    /* Seconds ahead of UTC. */
};

/* The local zone, as it was at that time. */
struct zone zone_at(int64_t epoch);
/* "2024-03-01 14:30:00 UTC+01:00", as clockText() in page/data.js has it. */
struct human human_clock(int64_t epoch);

#endif
