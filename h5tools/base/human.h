/*
 * Sizes, durations and dates for people to read, rounded to what a reader needs. Each comes back by
 * value in a small struct, so there is nothing to free: printf("%s", human_size(bytes).text).
 */
#ifndef H5TOOLS_BASE_HUMAN_H
#define H5TOOLS_BASE_HUMAN_H

#include <stdint.h>

struct human {
    char text[40];
};

/* "512 B", "1.50 KiB", "23.4 MiB", "455 GiB". */
struct human human_size(double bytes);
/* "45s", "4m 05s", "2h 03m", "3d 04h". */
struct human human_duration(double seconds);
/* ISO 8601 in the local zone: "2024-03-01T14:30:00+01:00". "unknown" past the year 9999. */
struct human human_date(int64_t epoch);

#endif
