/* The scan's answers. Each is made from the database's view of the chosen jobs. */
#ifndef H5TOOLS_SITE_PRINT_H
#define H5TOOLS_SITE_PRINT_H

#include "h5tools/output/sink.h"
#include "h5tools/site/totals.h"

struct printing {
    struct database *database;
    const struct output *output;
    enum sink_format format;
    enum grouping by;
    size_t top; /* The most entries to show. */
    const struct scan_filter *filter;
};

/* The flagged jobs and their users, for people. */
bool scan_print_table(const struct printing *printing, const struct totals *totals,
                      struct error *error);
/* A row for each user, account or partition, and the total. */
bool scan_print_groups(const struct printing *printing, const struct totals *totals,
                       struct error *error);
bool scan_print_page(const struct printing *printing, const struct totals *totals,
                     struct error *error);

/* The figures of a group, which the page shows under the same names. */
enum {
    GROUP_FIGURES = 1 + 3 * RESOURCE_COUNT
};

struct group_figure {
    const char *name;
    const char *heading; /* A short one, for a table. */
    double value;
};

void group_figures(const struct tally *tally, struct group_figure figures[GROUP_FIGURES]);

#endif
