/*
 * One item of every node or task, side by side and aligned by time. Nodes sample at moments of
 * their own, so their values are put on one grid of times before they are compared or added up.
 * docs/reference/item.md has the rules.
 */
#ifndef H5TOOLS_ANALYSIS_ITEM_VIEW_H
#define H5TOOLS_ANALYSIS_ITEM_VIEW_H

#include "h5tools/job/table.h"

enum item_breakdown {
    ITEM_BY_NODE,
    ITEM_BY_TASK,
    ITEM_BY_NONE, /* The figures of ITEM_BY_NODE, without its columns. */
};

/* Takes "node", "task" or "none" into an `enum item_breakdown`. It is an `option_parser`. */
bool item_parse_breakdown(const char *text, void *by, struct error *error);

struct item_options {
    const char *series, *item; /* As the user wrote them. */
    uint64_t interval;         /* In seconds; 0 means the series' own. */
    enum item_breakdown by;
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

/* The figures are NaN, and their places NULL, if every cell is empty. */
struct item_row {
    const char *step;
    uint64_t elapsed_time, epoch_time;
    double min, max, sum, mean;
    const char *min_at, *max_at;
    size_t count;        /* Of the cells that are not empty. */
    const double *cells; /* One for each column, until the next row. NaN if empty. */
};

struct item_view;

/* Reads the item's tables once, to settle the times and columns. NULL means failure. */
struct item_view *item_view_open(struct job *job, const struct item_options *options,
                                 struct error *error);
/* Accepts NULL. */
void item_view_close(struct item_view *view);

uint64_t item_view_row_count(const struct item_view *view);
/* Of the nodes or tasks; 0 for ITEM_BY_NONE. */
size_t item_view_column_count(const struct item_view *view);
const char *item_view_label(const struct item_view *view, size_t column);

/* Gives the rows by step, in natural order, and then by time. */
enum read_status item_view_next(struct item_view *view, struct item_row *row, struct error *error);
/* The peak is that of the rows given so far. */
void item_view_describe(const struct item_view *view, struct item_result *result);

#endif
