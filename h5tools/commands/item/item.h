/*
 * One item of every node or task, side by side and aligned by time. Nodes sample at moments of
 * their own, so their values are put on one grid of times before they are compared or added up.
 * docs/item.md has the rules.
 */
#ifndef H5TOOLS_COMMANDS_ITEM_ITEM_H
#define H5TOOLS_COMMANDS_ITEM_ITEM_H

#include "h5tools/base/progress.h"
#include "h5tools/job/table.h"

enum item_breakdown {
    ITEM_BY_NODE,
    ITEM_BY_TASK,
    ITEM_BY_NONE, /* The figures of ITEM_BY_NODE, without its columns. */
};

struct item_options {
    const char *series, *item; /* As the user wrote them. */
    uint64_t interval;         /* In seconds; 0 means the series' own. */
    enum item_breakdown by;
    const char *output;        /* NULL means standard output. */
    struct progress *progress; /* May be NULL. */
};

/* The first row with the highest sum. Its texts last as long as the job. */
struct item_peak {
    const char *step; /* NULL if no row has a value. */
    uint64_t elapsed_time, epoch_time;
    double sum, highest;
    char highest_at[2 * MAX_NAME_BYTES + 2];
};

struct item_result {
    char field[MAX_NAME_BYTES + 1];
    const char *unit;
    bool is_amount;
    uint64_t interval;
    uint64_t garbage_count; /* Samples that were left out. */
    struct item_peak peak;
};

/* No failure leaves a file. */
bool item_export(struct job *job, const struct item_options *options, struct item_result *result,
                 struct error *error);

#endif
