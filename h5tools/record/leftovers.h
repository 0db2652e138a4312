/*
 * The processes that were still there when their command ended. The recording ends with the
 * command, so it lacks their further work, unless they are helpers that end at once, as Python's
 * do.
 */
#ifndef H5TOOLS_RECORD_LEFTOVERS_H
#define H5TOOLS_RECORD_LEFTOVERS_H

#include "h5tools/record/tree.h"

struct leftover {
    pid_t pid;
    int64_t started, deadline;
};

/* Start from {0}. */
struct leftovers {
    ARRAY(struct leftover) undecided;
    bool has_survivor;
};

/* Takes the members that descend from that wrapper. */
bool leftovers_add(struct leftovers *leftovers, const struct tree *tree, size_t wrapper,
                   struct error *error);
/* Decides on those that have ended or are overdue. */
void leftovers_check(struct leftovers *leftovers);
/* Waits up to a second for the rest, and frees them. Returns whether any process lived on. */
bool leftovers_finish(struct leftovers *leftovers);

#endif
