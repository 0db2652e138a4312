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
    bool has_scanned; /* Otherwise the answer is of all stored jobs. */
};

/* The flagged jobs and their users, for people. */
bool scan_print_table(const struct printing *printing, const struct totals *totals,
                      struct error *error);
/* A row for each user, account or partition, and the total. */
bool scan_print_groups(const struct printing *printing, const struct totals *totals,
                       struct error *error);
bool scan_print_page(const struct printing *printing, const struct totals *totals,
                     struct error *error);

#endif
