/*
 * What a Filesystem table holds. That depends on Slurm's release, which the file does not name:
 *
 *     before 18.08.6    amounts                     0, 10, 7, 12, ...
 *     up to 25.05       counters since the mount    0, 5000010, 5000017, 5000029, ...
 *     from 25.11        totals of the step          0, 10, 17, 29, ...
 *
 * Amounts fall often. The other two differ only in their first value, which is a baseline if the
 * step cannot have moved so much: to judge by its later rises, and by its tasks' own I/O.
 */
#ifndef H5TOOLS_JOB_LUSTRE_H
#define H5TOOLS_JOB_LUSTRE_H

#include "h5tools/job/table.h"
#include "h5tools/slurm/fields.h"

struct lustre_form {
    bool has_totals;
    uint64_t baseline_row; /* This row's counts predate the step. UINT64_MAX if no row's do. */
};

/* Reads the whole table, and if that leaves doubt, also the tables of the node's tasks. */
bool lustre_find_form(struct table *table, struct lustre_form *form, struct error *error);
/* The most that one node can add to a field in this many seconds. */
double lustre_most_rise(const struct field_meaning *meaning, int64_t seconds);

#endif
