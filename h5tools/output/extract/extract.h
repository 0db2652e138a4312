/*
 * A series as CSV, in the columns and number format of `sh5util -E`. A look at one table of each
 * node settles the columns. Forked workers then format the rows, a node or a stretch of a long
 * table at a time, and the pieces are written in order.
 */
#ifndef H5TOOLS_OUTPUT_EXTRACT_EXTRACT_H
#define H5TOOLS_OUTPUT_EXTRACT_EXTRACT_H

#include "h5tools/job/table.h"

struct extract_options {
    const char *series; /* As the user wrote it. */
    bool totals;        /* Node:Totals, a row per table, instead of Node:TimeSeries. */
    bool exact;         /* Doubles with the digits that read back to the same value. */
    const char *output; /* NULL means standard output. */
    /* Told of fields that are left out because some tables lack them. May be NULL. */
    void (*warn)(const char *format, ...) PRINTF_LIKE(1);
};

/* Finding nothing is an error that says what the job holds. No failure leaves a file. */
bool extract_series(struct job *job, const struct extract_options *options, struct error *error);

/*
 * Ignores `options->series`. The output "out.csv" gives "out_Tasks.csv", "out_Network.csv" and so
 * on. Each is announced as it is begun, and none appears until all are written.
 */
bool extract_all_series(struct job *job, const struct extract_options *options,
                        void (*announce)(void *context, const char *path), void *context,
                        struct error *error);

#endif
