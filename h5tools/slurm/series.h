/* What Slurm's series and items are called, in its files, in its manual and by users. */
#ifndef H5TOOLS_SLURM_SERIES_H
#define H5TOOLS_SLURM_SERIES_H

#include "h5tools/base/limits.h"
#include "h5tools/base/name_list.h"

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

/* Adds a name to a job's series. This is where the limit on their number is enforced. */
bool series_list_add(struct name_list *series, const char *name, struct error *error);

/*
 * How well a user's item names a field: 0 not at all, and more for a closer match. It knows the man
 * page's names (CPU_Time, Megabytes_Read, power) and ignores case.
 */
int item_match(const char *item, const char *field);

#endif
