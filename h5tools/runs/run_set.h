/*
 * All the runs under a folder, sorted so that those of a group stand together. Runs differ in which
 * benchmarks they hold, so the set also lists the measures that any may have: these become the
 * columns.
 */
#ifndef H5TOOLS_RUNS_RUN_SET_H
#define H5TOOLS_RUNS_RUN_SET_H

#include "h5tools/base/progress.h"
#include "h5tools/runs/run.h"

enum {
    OSU_NAME_LIMIT = 256,
    MEASURE_LIMIT = OSU_NAME_LIMIT + 5,
};

struct run_set {
    ARRAY(struct run) runs; /* By their group keys, then by start, then by folder. */
    const char *measures[MEASURE_LIMIT];
    size_t measure_count;
};

/*
 * Fails if no run can be read, or if none sets one of the group keys. Links to folders inside the
 * tree are not followed. `set` needs run_set_free in either case.
 */
bool run_set_read(const char *tree, const struct run_request *request, struct progress *progress,
                  struct run_set *set, struct error *error);
void run_set_free(struct run_set *set);

/* Forgets the measures that no run has. */
void run_set_drop_empty_measures(struct run_set *set);

/* How many runs, from this one on, share its values of the group keys. */
size_t run_set_group_size(const struct run_set *set, size_t first);

#endif
