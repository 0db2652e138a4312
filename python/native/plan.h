/*
 * The columns of one series over many tables. Nodes and jobs differ in their fields, by Slurm's
 * release and the number of their GPUs, so the plan has every field that any of them has.
 */
#ifndef PYTHON_NATIVE_PLAN_H
#define PYTHON_NATIVE_PLAN_H

#include "h5tools/base/memory.h"
#include "h5tools/job/table.h"
#include "h5tools/output/json.h"

/* Start from {0}. */
struct plan {
    char *series; /* As the files spell it. NULL until a table has been seen. */
    bool has_tasks;
    /* The two times, then the rest as they first appear. One that has two types is real. */
    ARRAY(struct field) fields;
};

/* Adds the fields of the job's chosen tables, and counts their rows. */
bool plan_widen(struct plan *plan, struct job *job, const struct series_choice *choice,
                uint64_t *rows, struct error *error);
/* Keeps the times and the fields that these items name, in their order. NULL keeps all. */
bool plan_narrow(struct plan *plan, char *const *items, struct error *error);
/* -1 if it has no such field. */
int plan_find(const struct plan *plan, const char *name);

json_t *plan_to_json(const struct plan *plan);
bool plan_from_json(struct plan *plan, const char *text, struct error *error);
/* Leaves it as new. */
void plan_free(struct plan *plan);

#endif
