/* What Slurm's series and fields are called, and what their values mean. */
#ifndef H5TOOLS_SLURM_SERIES_H
#define H5TOOLS_SLURM_SERIES_H

#include "h5tools/base/limits.h"

#include <stdbool.h>

#define SERIES_TASKS "Tasks"
#define SERIES_ENERGY "Energy"
#define SERIES_NETWORK "Network"
#define SERIES_FILESYSTEM "Filesystem"

/* Every table starts with these two fields, in seconds. */
#define ELAPSED_TIME_NAME "ElapsedTime"
#define EPOCH_TIME_NAME "EpochTime"
enum {
    FIELD_ELAPSED_TIME = 0,
    FIELD_EPOCH_TIME = 1,
    TIME_FIELD_COUNT = 2,
};

/* The tables that a user's -s names. */
struct series_choice {
    char series[MAX_NAME_BYTES + 1]; /* As files spell it. Empty for all series. */
    char task[12];                   /* Empty for all tasks. */
    bool first_task_only;            /* Of each node. */
};

/*
 * Takes Task, Tasks, Task_3, Task-3, Energy, Network, Filesystem and Lustre, in any case. Another
 * name stands for itself, since a site's plugin may add a series.
 */
struct series_choice series_choose(const char *text);
bool series_choice_names(const struct series_choice *choice, const char *series);
/* `task` is NULL for a table that belongs to the whole node. */
bool series_choice_matches(const struct series_choice *choice, const char *series,
                           const char *task);

enum field_role {
    ROLE_TIME,
    ROLE_LEVEL,         /* Holds until the next sample. Unknown fields count as levels. */
    ROLE_AMOUNT,        /* Accrued since the sample before. */
    ROLE_RUNNING_TOTAL, /* Accrued since the start. */
    /* Amounts up to Slurm 25.05, then running totals: `total_detector` tells which. */
    ROLE_AMOUNT_OR_TOTAL,
};

struct field_meaning {
    enum field_role role;
    const char *unit; /* "s", "%", "KiB", "MiB", "W", "J", "kHz", or "" for a count. */
    double highest;   /* Larger values are garbage. */
};

struct field_meaning field_meaning(const char *series, const char *field);

/* False for NaN, infinities, negative values (wrapped or not) and the GPU fields' garbage. */
static inline bool value_is_plausible(const struct field_meaning *meaning, double value)
{
    return value >= 0 && value <= meaning->highest;
}

/*
 * How well a user's item names a field: 0 not at all, and more for a closer match. It knows the man
 * page's names (CPU_Time, Megabytes_Read, power) and ignores case.
 */
int item_match(const char *item, const char *field);

/* Tells running totals from amounts. Start from {0} and add one field's values in order. */
struct total_detector {
    double last;
    uint64_t nonzero;
    uint64_t rises;
    bool has_fallen;
};

void total_detector_add(struct total_detector *detector, double value);
bool total_detector_saw_totals(const struct total_detector *detector);

struct network_traffic {
    double bytes;
    double packets;
};

/*
 * True traffic from one direction's Packets and MB values, or their sums. The sysfs plugin puts
 * bytes in Packets and packets / 65536 in MB, which shows as impossibly short packets.
 */
struct network_traffic network_traffic(double packets_field, double megabytes_field);

#endif
